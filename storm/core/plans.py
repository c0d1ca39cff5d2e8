"""What the stages decide before anything is written: intake, findings, synthesis and outline."""

from collections.abc import Iterator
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


class Synthesis(Record):
    format: Literal[1] = 1
    problem_being_solved: str = ""
    problem_evidence: tuple[Evidence, ...] = ()
    executive_summary: str = ""
    answers: tuple[Answer, ...] = ()
    agreements: tuple[Agreement, ...] = ()
    contradictions: tuple[Contradiction, ...] = ()
    overtaken: tuple[Evidence, ...] = ()  # early figures, which the article leaves out
    gaps: tuple[str, ...] = ()

    def used(self) -> list[Evidence]:
        """The evidence that has its place outside the outline's sections."""
        return [*self.problem_evidence, *(side for c in self.contradictions for side in c.sides)]


class Part(Record):
    """A section to be written, with the evidence that belongs to it alone."""

    heading: str
    role: Role = "body"
    evidence: tuple[Evidence, ...] = ()
    parts: tuple["Part", ...] = ()

    def walk(self) -> Iterator["Part"]:
        yield self
        for part in self.parts:
            yield from part.walk()


class Outline(Record):
    format: Literal[1] = 1
    parts: tuple[Part, ...]

    def walk(self) -> Iterator[Part]:
        for part in self.parts:
            yield from part.walk()

    def evidence(self) -> list[Evidence]:
        return [item for part in self.walk() for item in part.evidence]
