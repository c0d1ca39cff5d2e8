"""Article: the experts' notes under their headings, after a sentence that says what it is about."""

import re
from collections.abc import Sequence
from itertools import groupby

import dspy

from storm.core.editing import remark
from storm.core.plans import Outline, PlannedSection, Synthesis
from storm.core.records import Evidence, Note
from storm.core.together import together
from storm.core.tree import PROBLEM_HEADING, Block, Bullets, Code, Paragraph, Section, Sentence
from storm.core.words import bare_name
from storm.evidence.prose import quotation
from storm.writing.assignment import Assignment
from storm.writing.author import NO_PROBLEM, Manuscript
from storm.writing.dossier import Dossier
from storm.writing.reports import conflicts_heading
from storm.writing.small.telling import Teller

PARAGRAPH = 3  # sentences, after which another page's begin a new one
SILENT = "The sources say nothing on this."
UNTOLD = "No sentence on this passed the check against the sources."
SMALL_MODEL = (
    "A small language model wrote this by rewording passages of its sources, so it may leave "
    "things out or tell them out of order."
)


class WriteOpening(dspy.Signature):
    """Write the first sentence of the Wikipedia article on the subject, saying what it is. Use \
only facts from the notes. Keep it short."""

    subject: str = dspy.InputField()
    language: str = dspy.InputField()
    notes: list[str] = dspy.InputField()
    sentence: str = dspy.OutputField()


EXAMPLE = dspy.Example(
    subject="Orrin oil spill",
    notes=["- On 4 May 1998 a tanker ran aground off Orrin, Maine, and leaked crude oil."],
    sentence="The Orrin oil spill was a leak of crude oil from a tanker that ran aground off "
    "Orrin, Maine, on 4 May 1998.",
)


def _form(topic: str) -> str:
    """Left to itself, a small model tells what happened and not what the subject is."""
    plain = r'[^"\\\n]'
    first, *rest = (c if c.isalnum() or c == " " else plain for c in bare_name(topic))
    either = f"({first.upper()}|{first.lower()})" if first.isalpha() else first
    return rf"^(The |A |An )?{either}{''.join(rest)} ((is|was) (a|an|the)|are|were) {plain}+\.$"


def blocks_of(sentences: Sequence[Sentence], evidence: Sequence[Evidence]) -> tuple[Block, ...]:
    """Paragraphs, with each sample of code after the sentences that stood before it."""
    places = {item: place for place, item in enumerate(evidence)}
    code = [Code(code=item.quote, citations=(item,)) for item in evidence if item.kind == "code"]
    blocks: list[Block] = []
    paragraph: list[Sentence] = []
    pieces: list[Sentence | Code] = [*sentences, *code]
    pieces.sort(key=lambda piece: places.get(piece.citations[-1], -1) if code else 0)
    for (is_code, _), group in groupby(
        pieces, lambda piece: (isinstance(piece, Code), piece.citations[-1].url)
    ):
        if paragraph and (is_code or len(paragraph) >= PARAGRAPH):
            blocks.append(Paragraph(sentences=tuple(paragraph)))
            paragraph = []
        for piece in group:
            blocks.append(piece) if isinstance(piece, Code) else paragraph.append(piece)
    return (*blocks, *([Paragraph(sentences=tuple(paragraph))] if paragraph else []))


def _prose(notes: Sequence[Note]) -> list[Note]:
    """One note a quote, and none on code, which is shown as it is."""
    return list({n.evidence: n for n in notes if n.evidence[0].kind != "code"}.values())


class Composition(dspy.Module):
    def __init__(self) -> None:
        super().__init__()
        self.open = dspy.Predict(WriteOpening)
        self.open.demos = [EXAMPLE]

    async def aforward(
        self,
        assignment: Assignment,
        teller: Teller,
        dossier: Dossier,
        synthesis: Synthesis,
        outline: Outline,
        for_lead: Sequence[Evidence],
    ) -> Manuscript:
        """The first of `for_lead` says best what the subject is."""
        key = _prose([note for item in for_lead for note in dossier.notes_on([item])])
        pains = _prose(dossier.notes_on(synthesis.problem_evidence))
        notes = {part: _prose(dossier.notes_for(part)) for part in outline.walk()}
        everything = [*key, *pains, *(note for each in notes.values() for note in each)]
        checked, opening, said = await together(
            teller.checked(list(dict.fromkeys(everything))),
            self._opening(assignment, teller, () if synthesis.answers else for_lead),
            together(
                *(teller.passing(a.sub_question, a.answer, a.evidence) for a in synthesis.answers)
            ),
        )
        answers = {
            answer.sub_question: (_even_handed(sentences, synthesis), answer.confidence)
            for answer, sentences in zip(synthesis.answers, said, strict=True)
        }
        lead = [s for sentences, _ in answers.values() for s in sentences if s.outcome == "quoted"]
        lead = [*(sentences[0] for sentences, _ in answers.values() if sentences), *lead]
        summed = {item for sentence in opening for item in sentence.citations}
        more = [note for note in key[len(opening) :] if summed.isdisjoint(note.evidence)]
        lead = lead or [*opening, *teller.told("Lead", more, checked, not opening)]
        stated = teller.told(PROBLEM_HEADING, pains, checked, is_needed=True)

        def section(part: PlannedSection) -> Section:
            answer, rating = answers.get(part.heading, ([], None))
            cited = {item for sentence in answer for item in sentence.citations}
            rest = [note for note in notes[part] if cited.isdisjoint(note.evidence)]
            is_bare = not answer and all(checked[note][1] for note in rest)
            sentences = [*answer, *teller.told(part.heading, rest, checked, is_bare)]
            blocks = blocks_of(sentences, part.evidence)
            if sentences and part.role == "findings":
                blocks = (Bullets(sentences=tuple(sentences)),)
            return Section(
                heading=part.heading,
                role=part.role,
                blocks=blocks or (() if part.parts else remark(UNTOLD if rest else SILENT)),
                sections=tuple(map(section, part.parts)),
                # Without its answer, the section only has findings.
                confidence=rating if answer or rating in (None, "none") else "low",
            )

        # A heading of the Author's own goes with its sentences.
        sections = [
            each
            for each in map(section, outline.parts)
            if each.role != "body"
            or each.blocks != remark(UNTOLD)
            or each.heading in assignment.settings.sections
        ]
        if disputed := synthesis.contradictions:
            sides = tuple(Paragraph(sentences=tuple(map(quotation, c.sides))) for c in disputed)
            heading = conflicts_heading(synthesis)
            sections.append(Section(heading=heading, role="contradictions", blocks=sides))
        problem = blocks_of(stated, ()) or remark(NO_PROBLEM)
        return Manuscript(
            lead=(Paragraph(sentences=tuple(dict.fromkeys(lead))),) if lead else (),
            infobox=None,
            problem=Section(heading=PROBLEM_HEADING, role="problem", blocks=problem),
            sections=tuple(sections),
            dropped=tuple(sorted(teller.dropped, key=lambda each: (each.section, each.text))),
            remarks=(SMALL_MODEL,),
        )

    async def _opening(
        self, assignment: Assignment, teller: Teller, evidence: Sequence[Evidence]
    ) -> list[Sentence]:
        """From several quotes or, if the model mixes them up, from fewer."""
        tries = [evidence[:3], evidence[:2], evidence[:1], evidence[1:2]]
        for shown in dict.fromkeys(map(tuple, filter(None, tries))):
            reply = await assignment.try_asking(
                "article",
                self.open,
                limit=90,
                shape={}
                if assignment.language
                else {"sentence": {"pattern": _form(assignment.topic)}},
                subject=assignment.topic,
                language=assignment.language,
                notes=[f"- {item.quote}" for item in shown],
            )
            whole = reply.sentence if reply else ""
            # What it makes up, it mostly adds at the end: ", ensuring that…"
            for text in dict.fromkeys([whole, re.sub(r", [a-z]+ing [^,]*$", ".", whole)]):
                if passed := await teller.passing("Lead", text, shown):
                    return passed[:1]
        return []


def _even_handed(sentences: Sequence[Sentence], synthesis: Synthesis) -> list[Sentence]:
    """With both sides, attributed, in place of a sentence that takes one."""
    told: list[Sentence] = []
    for sentence in sentences:
        taken = [c for c in synthesis.contradictions if set(c.sides) & set(sentence.citations)]
        told += map(quotation, taken[0].sides) if taken else [sentence]
    return list(dict.fromkeys(told))
