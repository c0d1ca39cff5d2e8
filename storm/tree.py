"""The article as a tree. Sentences hold their evidence; only rendering assigns numbers."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from storm.records import Conversation, Evidence, Record, Source

PROBLEM_HEADING = "What Problem It Is Solving"

# A note is storm's own remark ("The sources state no problem"), and the only uncited sentence.
Outcome = Literal["written", "repaired", "quoted", "note"]


class Sentence(Record):
    """Plain text, never markup, except that a pair of backticks marks inline code."""

    text: str
    citations: tuple[Evidence, ...] = ()
    outcome: Outcome = "written"


class Paragraph(Record):
    kind: Literal["paragraph"] = "paragraph"
    sentences: tuple[Sentence, ...]


class Bullets(Record):
    kind: Literal["list"] = "list"
    sentences: tuple[Sentence, ...]


class Code(Record):
    kind: Literal["code"] = "code"
    code: str
    citations: tuple[Evidence, ...] = ()


class Row(Record):
    label: str
    value: Sentence


class Table(Record):
    """Labelled, cited values: the infobox, or the rows of a source's table."""

    kind: Literal["table"] = "table"
    rows: tuple[Row, ...]


Block = Annotated[Paragraph | Bullets | Code | Table, Field(discriminator="kind")]
Confidence = Literal["high", "medium", "low", "none"]
Role = Literal["body", "problem", "question", "findings", "contradictions", "gaps"]


class Section(Record):
    """In the problem section, the first sentence is the one-line statement of the problem."""

    heading: str
    role: Role = "body"
    blocks: tuple[Block, ...] = ()
    sections: tuple["Section", ...] = ()
    confidence: Confidence | None = None  # of the answer to a report's sub-question

    def walk(self) -> Iterator["Section"]:
        yield self
        for child in self.sections:
            yield from child.walk()


class Dropped(Record):
    """A sentence that the checker refused, and what became of its place."""

    section: str
    text: str
    reason: str
    outcome: Literal["repaired", "quoted", "dropped"]


class Contradiction(Record):
    about: str
    sides: tuple[Evidence, Evidence]


class Article(Record):
    """In reading order: lead, infobox, problem, sections. A report's lead is its summary."""

    format: Literal[1] = 1
    title: str
    kind: Literal["article", "report"] = "article"
    language: str = "en"
    lead: tuple[Block, ...]
    infobox: Table | None = None
    problem: Section
    sections: tuple[Section, ...]
    notes: tuple[str, ...] = ()  # assumptions made, to be shown under the lead
    sources: tuple[Source, ...] = ()  # a report's inventory, skipped sources included
    models: dict[str, str] = Field(default_factory=dict)  # by stage, and "checker"
    contradictions: tuple[Contradiction, ...] = ()
    gaps: tuple[str, ...] = ()  # questions that no source answers
    dropped: tuple[Dropped, ...] = ()

    def walk(self) -> Iterator[Section]:
        for section in (self.problem, *self.sections):
            yield from section.walk()

    def blocks(self) -> Iterator[Block]:
        yield from self.lead
        if self.infobox:
            yield self.infobox
        for section in self.walk():
            yield from section.blocks

    def sentences(self) -> Iterator[Sentence]:
        for block in self.blocks():
            yield from sentences_of(block)

    def evidence(self) -> Iterator[Evidence]:
        """Every citation in reading order, repeats included."""
        for block in self.blocks():
            if isinstance(block, Code):
                yield from block.citations
            for sentence in sentences_of(block):
                yield from sentence.citations


def sentences_of(block: Block) -> tuple[Sentence, ...]:
    if isinstance(block, Table):
        return tuple(row.value for row in block.rows)
    return () if isinstance(block, Code) else block.sentences


class Study(Record):
    """An article with the dialogues behind it: all that any format needs."""

    article: Article
    conversations: tuple[Conversation, ...] = ()
