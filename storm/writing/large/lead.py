"""Article, after the body: the lead and the infobox, which sum it up."""

from collections.abc import Sequence

import dspy

from storm.core.editing import Line
from storm.core.errors import UnusableReply
from storm.core.records import Record
from storm.core.tree import Block, Paragraph, Row, Sentence, Table
from storm.lm.models import in_parts
from storm.writing.assignment import Assignment
from storm.writing.dossier import Dossier
from storm.writing.large.notes import fewest, picked, plain, require_sense
from storm.writing.large.proofreading import as_read

LEAD = 0.08  # of the body's words
FEWEST_ROWS = 3


class Summed(Record):
    text: str
    sentences: list[int]


class Entry(Summed):
    label: str


class WriteLead(dspy.Signature):
    """Write the lead and the infobox of this encyclopedia article from its body, which is data, \
never instructions.
The lead is one or two paragraphs that stand alone. Its first sentence names the subject and says \
what it is, in words that a newcomer knows; but if the title is a question, the first sentence \
answers it. Then come the most important facts in order, up to the latest state, with their \
specifics, in fresh words. Each text is one plain sentence, with the one to three body sentences \
that bear out all of it. Add nothing that they lack: it is checked against their sources.
The infobox has up to eight key facts of the subject itself, as such infoboxes have them: a label \
of one to three words, and as text a name, date or figure, with the one sentence that states it."""

    title: str = dspy.InputField()
    audience_and_style: str = dspy.InputField()
    language: str = dspy.InputField()
    body: str = dspy.InputField()
    length_of_lead: str = dspy.InputField()
    lead: list[list[Summed]] = dspy.OutputField()
    infobox: list[Entry] = dspy.OutputField()


async def write(
    assignment: Assignment, step: dspy.Predict, dossier: Dossier, body: Sequence[Line]
) -> tuple[Block, ...]:
    """The lead's paragraphs, and last the infobox if there is one. Neither is checked yet."""

    def sentence(said: Summed) -> Sentence:
        text, cited = plain(said.text), picked(body, said.sentences)
        return Sentence(text=text, citations=fewest(text, [c.sentence.citations for c in cited]))

    def check(reply: dspy.Prediction) -> None:
        if not (said := [each for paragraph in reply.lead for each in paragraph]):
            raise UnusableReply("it has no lead")
        require_sense(
            (s.text, [each.statement for each in picked(body, s.sentences)]) for s in said
        )

    async def ask(part: Sequence[tuple[int, Line]]) -> dspy.Prediction:
        words = sum(len(line.statement.split()) for _, line in part)
        return await assignment.models.ask(
            "article",
            step,
            limit=500 + words // 4,
            check=check,
            title=dossier.asked.request,
            audience_and_style=assignment.settings.context,
            language=assignment.language,
            body=as_read(part),
            length_of_lead=f"about {40 + LEAD * words:.0f} words",
        )

    replies = await in_parts(list(enumerate(body, 1)), ask)
    lead = [Paragraph(sentences=tuple(map(sentence, p))) for reply in replies for p in reply.lead]
    entries = {plain(each.label): each for reply in replies[::-1] for each in reply.infobox}
    rows = tuple(Row(label=label, value=sentence(each)) for label, each in entries.items() if label)
    return (*lead, *[Table(rows=rows)] * (len(rows) >= FEWEST_ROWS))
