"""Article: each section from its own evidence, with a lead and the problem section before them."""

from collections import Counter
from collections.abc import Sequence

import dspy

from storm.core.editing import remark
from storm.core.plans import Outline, PlannedSection, Synthesis
from storm.core.records import Evidence
from storm.core.together import together
from storm.core.tree import PROBLEM_HEADING, Block, Paragraph, Section, Sentence
from storm.core.words import terms
from storm.evidence.prose import quotation
from storm.writing.assignment import Assignment
from storm.writing.author import NO_PROBLEM, Garbled, Manuscript
from storm.writing.gate import Gate
from storm.writing.small import report
from storm.writing.small.candidates import Candidate, VariedChoice
from storm.writing.small.infobox import Infobox
from storm.writing.small.layout import as_blocks, told_once
from storm.writing.small.notes import note
from storm.writing.small.style import is_detail, is_tellable
from storm.writing.small.themes import in_order
from storm.writing.small.writer import Prose, Writer

SAME_POINT = 0.55  # the lead has no room for two sides of one fact
LEAD_WORDS = {"low": 25, "medium": 70, "high": 120}


class WriteOpening(dspy.Signature):
    """Write the first sentence of the Wikipedia article on the subject, saying what it is. Use \
only facts from the notes."""

    subject: str = dspy.InputField()
    language: str = dspy.InputField()
    notes: list[str] = dspy.InputField()
    sentence: str = dspy.OutputField()


def _story(topic: str, logged: Sequence[Candidate]) -> frozenset[str]:
    counts = Counter(term for candidate in logged for term in candidate.vector)
    often = max(5, len(logged) // 25)
    return frozenset([*terms(topic), *(term for term, n in counts.items() if n >= often)])


class Composition(dspy.Module):
    def __init__(self) -> None:
        super().__init__()
        self.prose = Prose()
        self.open = dspy.Predict(WriteOpening)
        self.infobox = Infobox()

    async def aforward(
        self,
        assignment: Assignment,
        gate: Gate,
        synthesis: Synthesis,
        outline: Outline,
        definition: list[Candidate],
        logged: Sequence[Candidate],
    ) -> Manuscript:
        story = _story(assignment.topic, logged)
        writer = Writer(self.prose, assignment, gate)
        is_report = bool(synthesis.answers)
        disputed = {side for each in synthesis.contradictions for side in each.sides}
        undisputed = [c for c in logged if c.evidence.kind != "code" and c.evidence not in disputed]
        key = self._key_facts(assignment, definition, undisputed, synthesis, outline)
        sections, lead, infobox, problem = await together(
            together(*(self._section(assignment, writer, p, synthesis) for p in outline.parts)),
            self._lead(assignment, writer, [] if is_report else definition, key),
            self.infobox.aforward(assignment, writer, definition, [] if is_report else undisputed),
            self._problem(writer, synthesis),
        )
        if 3 * writer.failed_calls > max(2, writer.calls):
            raise Garbled("The model gave no usable text for much of the article.")
        for item in synthesis.overtaken:
            writer.drop("Evidence", item.quote, "later reports give another figure")
        problem, *sections = told_once([problem, *sections], story, writer.drop)
        if is_report:
            lead = report.summary(sections, synthesis.contradictions) or await self._lead(
                assignment, writer, definition, key
            )
        return Manuscript(
            lead=(Paragraph(sentences=tuple(lead)),),
            infobox=infobox,
            problem=problem,
            sections=(*sections, *report.conflicts(synthesis)),
            dropped=writer.dropped,
        )

    @staticmethod
    def _key_facts(
        assignment: Assignment,
        definition: list[Candidate],
        prose: Sequence[Candidate],
        synthesis: Synthesis,
        outline: Outline,
    ) -> list[Candidate]:
        """The quotes that most sources agree on, beside the definition."""
        key: list[Candidate] = []
        words = min(LEAD_WORDS[assignment.settings.effort], sum(c.length for c in prose) // 8)
        others = (
            c
            for c in prose
            if c.evidence not in synthesis.problem_evidence and is_tellable(c) and not is_detail(c)
        )
        # The same quote would give the same sentence twice, so another source's telling is better.
        below = set(outline.evidence())
        values = {
            c: c.salience * (1 + len(c.echoes)) / (1 + 3 * (c.evidence in below)) for c in others
        }
        for candidate in VariedChoice(definition).choose(values):
            if any(candidate.likeness(other) > SAME_POINT for other in key):
                continue
            key.append(candidate)
            if (words := words - candidate.length) <= 0:
                break
        return key

    async def _lead(
        self,
        assignment: Assignment,
        writer: Writer,
        definition: Sequence[Candidate],
        key: Sequence[Candidate],
    ) -> list[Sentence]:
        if not (evidence := [candidate.evidence for candidate in definition]):
            return []

        async def opening() -> list[Sentence]:
            reply = await assignment.try_asking(
                "article",
                self.open,
                limit=90,
                own_words=assignment.own_words(5),
                subject=assignment.topic,
                language=assignment.language,
                notes=[f"- {note(item)}" for item in evidence],
            )
            written = await writer.publish("Lead", reply.sentence, evidence) if reply else []
            return written or await writer.write("Lead", evidence[:1])

        first, rest = await together(
            opening(), writer.write("Lead", [c.evidence for c in in_order(key)])
        )
        return [*(first or [quotation(evidence[0])]), *rest]

    @staticmethod
    async def _problem(writer: Writer, synthesis: Synthesis) -> Section:
        evidence = synthesis.problem_evidence
        statement = await writer.passing(PROBLEM_HEADING, synthesis.problem_being_solved, evidence)
        stated = {item for sentence in statement for item in sentence.citations[:1]}
        rest = await writer.write(PROBLEM_HEADING, [e for e in evidence if e not in stated])
        sentences = [*statement, *rest] or [quotation(item) for item in evidence[:1]]
        blocks: tuple[Block, ...] = (
            (Paragraph(sentences=tuple(sentences)),) if sentences else remark(NO_PROBLEM)
        )
        return Section(heading=PROBLEM_HEADING, role="problem", blocks=blocks)

    async def _section(
        self, assignment: Assignment, writer: Writer, part: PlannedSection, synthesis: Synthesis
    ) -> Section:
        assignment.progress.task(part.heading, "writing")
        answer = next((a for a in synthesis.answers if a.sub_question == part.heading), None)

        opening: list[Sentence] = []
        confidence = answer.confidence if answer else None
        if answer and answer.answer:
            opening = await writer.passing(
                part.heading, answer.answer, answer.evidence, names_source=True
            )
            opening = report.even_handed(opening, synthesis.contradictions)
            # Without its answer, the section only has findings.
            confidence = confidence if opening else "low"

        async def own() -> tuple[Block, ...]:
            said = {item for sentence in opening for item in sentence.citations}
            rest: list[Evidence] = [item for item in part.evidence if item not in said]
            prose = [item for item in rest if item.kind != "code"]
            sentences = [*opening, *await writer.write(part.heading, prose)]
            assignment.progress.task(part.heading, None)
            if not sentences and prose and not part.parts:
                sentences = [quotation(min(prose, key=lambda item: len(item.quote)))]
            if not (sentences or rest or part.parts):
                return remark("The sources say nothing on this.")
            code = [item for item in rest if item.kind == "code"]
            return as_blocks(sentences, code, as_list=part.role == "findings")

        blocks, children = await together(
            own(),
            together(*(self._section(assignment, writer, p, synthesis) for p in part.parts)),
        )
        return Section(
            heading=part.heading,
            role=part.role,
            blocks=blocks,
            sections=tuple(children),
            confidence=confidence,
        )
