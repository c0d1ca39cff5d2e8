"""Follow-ups with a small model. It names one of a few things to do, and code sees to the rest."""

from collections.abc import Collection, Sequence
from itertools import groupby
from typing import Literal

import dspy

from storm.core.editing import lines
from storm.core.records import Evidence, Note
from storm.core.tree import Section
from storm.core.words import shorten, terms, words
from storm.evidence.quantities import figures
from storm.writing.assignment import Assignment
from storm.writing.followups import Commission, RevisionPlan

SHOWN, KEPT = 8, 4  # notes
LEAD, WHOLE = "Lead", "(whole article)"
CANNOT = (
    "A small model can add a section, tell more, shorten, delete a section and drop a source, "
    "and no more. For this, name a large one with --model."
)


class PickAnswers(dspy.Signature):
    """Which of the numbered sentences answer the question? First copy the few words that answer \
it, then give the numbers of the sentences that do. If none does, give "none" and no numbers."""

    sentences: list[str] = dspy.InputField()
    question: str = dspy.InputField()
    answer: str = dspy.OutputField()
    numbers: list[int] = dspy.OutputField()


class ReadInstruction(dspy.Signature):
    """Say what the editor wants done to the article. To reword, translate, correct, reorder or \
change the tone or audience is "reword". about: the matter or the source that the editor names, in \
their words. section: the one that is meant, or fits best."""

    sections: str = dspy.InputField()
    instruction: str = dspy.InputField()
    action: Literal[
        "add section", "tell more", "shorten", "delete section", "drop source", "reword", "other"
    ] = dspy.OutputField()
    about: str = dspy.OutputField()
    section: str = dspy.OutputField()


_SECTIONS = "Lead; Building; Traffic"
INSTRUCTIONS = [
    dspy.Example(sections=_SECTIONS, instruction=said, action=action, about=about, section=section)
    for said, action, about, section in (
        ("Go deeper on the tolls", "tell more", "tolls", "Traffic"),
        ("Make it sound less formal", "reword", "", WHOLE),
        ("Trim the part on how it was built", "shorten", "", "Building"),
        ("Take out the traffic section", "delete section", "", "Traffic"),
        ("I need a part on the 1998 repairs", "add section", "1998 repairs", WHOLE),
        ("Don't rely on the Hale Gazette", "drop source", "Hale Gazette", WHOLE),
    )
]
_TOLD = ["1. Hale Bridge opened in 1931.", "2. A county grant paid for its repairs."]
ANSWERS = [
    dspy.Example(sentences=_TOLD, question=question, answer=answer, numbers=numbers)
    for question, answer, numbers in (
        ("Who designed the bridge?", "none", []),
        ("How were the repairs funded?", "A county grant", [2]),
    )
]


class FollowUps(dspy.Module):
    def __init__(self) -> None:
        super().__init__()
        self.pick, self.read = dspy.Predict(PickAnswers), dspy.Predict(ReadInstruction)
        self.pick.demos, self.read.demos = ANSWERS, INSTRUCTIONS

    async def sift(
        self, assignment: Assignment, question: str, notes: Sequence[Note]
    ) -> list[Note]:
        """The model's choice counts only if the answer that it copied stands in what it chose."""
        asked, topic = set(terms(question)), set(terms(assignment.topic))

        def nearness(note: Note) -> int:
            return len((asked - topic) & set(terms(f"{note.evidence[0].heading} {note.text}")))

        shown = sorted(notes, key=nearness, reverse=True)[:SHOWN]
        if not shown:
            return []
        reply = await assignment.models.ask(
            "dialogues",
            self.pick,
            limit=90,
            shape={"numbers": {"maxItems": KEPT}},
            sentences=[f"{n}. {shorten(note.text, 50)}" for n, note in enumerate(shown, 1)],
            question=question,
        )
        chosen = [shown[n - 1] for n in dict.fromkeys(reply.numbers) if 0 < n <= len(shown)]
        return chosen[:KEPT] if _stands(reply.answer, " ".join(n.text for n in chosen)) else []

    async def plan(self, assignment: Assignment, commission: Commission) -> RevisionPlan:
        root, said = commission.root, lines(commission.root)
        headings = [section.heading or LEAD for section in root.walk()]
        reply = await assignment.models.ask(
            "article",
            self.read,
            limit=90,
            shape={"section": {"enum": [WHOLE, *dict.fromkeys(headings)]}},
            sections="; ".join(headings),
            instruction=commission.instruction.splitlines()[0],
        )
        about = " ".join(reply.about.split())
        place = headings.index(reply.section) if reply.section in headings else None
        if commission.passage:
            holder = said[commission.passage[0]].section
            place = next(n for n, section in enumerate(root.walk()) if section is holder)
        match reply.action:
            case "add section" | "tell more" if about or place is not None:
                about = about or headings[place or 0]
                questions = [f"What is known about {about}?"]
                if reply.action == "tell more" and place is not None:
                    return RevisionPlan(questions=questions, rewrite=[place])
                return RevisionPlan(questions=questions, add=[about[0].upper() + about[1:]])
            case "shorten":
                return _shortened(root, place or 0, place is None, commission.passage)
            case "delete section" if commission.passage:
                return RevisionPlan(cut=commission.passage)
            case "delete section":
                # Nothing goes on the model's word alone.
                if place is None or {*terms(headings[place])}.isdisjoint(
                    terms(commission.instruction)
                ):
                    return RevisionPlan(refusal="Name the section to delete by its heading.")
                return RevisionPlan(delete=[place])
            case "drop source":
                return _without(about, commission.references)
        return RevisionPlan(refusal=CANNOT)


def _stands(answer: str, text: str) -> bool:
    """A figure may be spelled another way, and a yes or a no is nothing that can be copied."""
    if counted := figures(answer):
        return counted <= figures(text)
    said = set(terms(answer))
    return words(answer) in (["yes"], ["no"]) or 2 * len(said & set(terms(text))) > len(said)


def _shortened(root: Section, place: int, is_whole: bool, passage: Collection[int]) -> RevisionPlan:
    """The last third of each paragraph goes, since nothing that stays can refer to it."""
    section = list(root.walk())[place]
    meant = {id(each) for each in (section.walk() if place or is_whole else [section])}
    prose = [
        (number, line)
        for number, line in enumerate(lines(root))
        if line.is_prose and (number in passage if passage else id(line.section) in meant)
    ]
    cut: list[int] = []
    for _, group in groupby(prose, lambda pair: id(pair[1].block)):
        numbers = [number for number, _ in group]
        cut += numbers[len(numbers) - (len(numbers) + 1) // 3 :]
    if not cut:
        return RevisionPlan(refusal="Each paragraph there is one sentence, so none can be cut.")
    return RevisionPlan(cut=cut)


def _without(name: str, references: Sequence[Evidence]) -> RevisionPlan:
    """The source that has most of these words in its title or address, or that has this number."""
    wanted = set(terms(name))
    shared = {
        item.url: len(wanted & set(terms(f"{item.title} {item.url.replace('.', ' ')}")))
        + 2 * (str(number) in wanted)
        for number, item in enumerate(references, 1)
    }
    best = [url for url, count in shared.items() if count and count == max(shared.values())]
    if len(best) != 1:
        return RevisionPlan(refusal="Name one source by its number, as in: Drop source 2")
    return RevisionPlan(drop_sources=best)
