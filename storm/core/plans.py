"""What the stages decide before anything is written: intake, findings, synthesis and outline."""

from collections.abc import Iterator, Sequence
from typing import Literal

from storm.core.records import Evidence, Record
from storm.core.tree import Confidence, Contradiction, Role


class Ambiguity(Record):
    question: str
    severity: Literal["blocking", "minor"]
    assumption: str
    answer: str | None = None


class Intake(Record):
    format: Literal[1] = 1
    request: str  # as the user put it
    topic: str
    depth: Literal["shallow", "deep"] = "deep"
    sub_questions: tuple[str, ...] = ()
    ambiguities: tuple[Ambiguity, ...] = ()


class Screening(Record):
    """What the pages' titles and openings tell. Pages go by their addresses."""

    subject: str = ""  # what the topic is, well enough to tell it from its namesakes
    assumption: str = ""  # for the reader, where the request doesn't say which namesake is meant
    best: tuple[str, ...] = ()
    set_aside: tuple[str, ...] = ()


class Finding(Evidence):
    sub_question: str | None = None
    rank: int | None = None  # among all sources' findings on that sub-question, from 1

    def evidence(self) -> Evidence:
        return Evidence(**self.model_dump(exclude={"sub_question", "rank"}))


class Findings(Record):
    """All that a run took from one source."""

    format: Literal[1] = 1
    source_id: str
    findings: tuple[Finding, ...]


class Answer(Record):
    sub_question: str
    answer: str
    confidence: Confidence
    evidence: tuple[Evidence, ...]


class Agreement(Record):
    """One fact, as independent sources tell it."""

    evidence: tuple[Evidence, ...]


class DatedEvent(Record):
    date: str
    evidence: tuple[Evidence, ...]


class Synthesis(Record):
    format: Literal[1, 2] = 2  # 2 added `timeline`
    problem_being_solved: str = ""
    problem_evidence: tuple[Evidence, ...] = ()
    executive_summary: str = ""
    answers: tuple[Answer, ...] = ()
    timeline: tuple[DatedEvent, ...] = ()
    agreements: tuple[Agreement, ...] = ()
    contradictions: tuple[Contradiction, ...] = ()
    overtaken: tuple[Evidence, ...] = ()  # early figures, which the article leaves out
    gaps: tuple[str, ...] = ()

    def used(self) -> list[Evidence]:
        """The evidence that has its place outside the outline's sections."""
        return [*self.problem_evidence, *(side for c in self.contradictions for side in c.sides)]


class PlannedSection(Record):
    """A section to be written, with the evidence that belongs to it alone."""

    heading: str
    role: Role = "body"
    evidence: tuple[Evidence, ...] = ()
    parts: tuple["PlannedSection", ...] = ()
    plan: str = ""  # what it tells, and in what form
    note_ids: tuple[str, ...] = ()  # the notes on its evidence that it tells, in their order

    def walk(self) -> Iterator["PlannedSection"]:
        yield self
        for part in self.parts:
            yield from part.walk()


def nested(flat: Sequence[tuple[int, PlannedSection]]) -> tuple[PlannedSection, ...]:
    """Sections in reading order, each with its level, as a tree."""
    if not flat:
        return ()
    (level, part), *rest = flat
    end = next((i for i, (other, _) in enumerate(rest) if other <= level), len(rest))
    return (part.model_copy(update={"parts": nested(rest[:end])}), *nested(rest[end:]))


class Outline(Record):
    format: Literal[1, 2] = 2  # 2 added `plan` and `note_ids`
    parts: tuple[PlannedSection, ...]

    def walk(self) -> Iterator[PlannedSection]:
        for part in self.parts:
            yield from part.walk()

    def evidence(self) -> list[Evidence]:
        return [item for part in self.walk() for item in part.evidence]
