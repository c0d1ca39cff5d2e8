"""The article as a tree. Sentences hold their evidence; only rendering assigns numbers."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from storm.core.records import Conversation, Evidence, Record, Source

PROBLEM_HEADING = "What Problem It Is Solving"

# A note is storm's own remark ("The sources state no problem"), and the only uncited sentence.
# An inference is storm's own recommendation: it cites the findings that it rests on.
# A sentence that the user worded is edited if it passed the gate, and else unsupported.
Provenance = Literal["written", "repaired", "quoted", "note", "inference", "edited", "unsupported"]


class Sentence(Record):
    """Plain text, never markup, except that a pair of backticks marks inline code."""

    text: str
    citations: tuple[Evidence, ...] = ()
    outcome: Provenance = "written"
    depth: Annotated[int, Field(ge=0, le=3)] = 0  # in a list: under how many items it is nested


class Paragraph(Record):
    kind: Literal["paragraph"] = "paragraph"
    sentences: tuple[Sentence, ...]


class Bullets(Record):
    """One sentence an item. `ordered` numbers the outermost items."""

    kind: Literal["list"] = "list"
    sentences: tuple[Sentence, ...]
    ordered: bool = False


class Code(Record):
    kind: Literal["code"] = "code"
    code: str
    citations: tuple[Evidence, ...] = ()
    language: str = ""  # as a Markdown fence names it


class Quotation(Record):
    """A block quotation: `words` stand in their citation word for word."""

    kind: Literal["quotation"] = "quotation"
    words: Sentence
    speaker: str = ""


class Row(Record):
    label: str
    value: Sentence


class Table(Record):
    """Labelled, cited values: the infobox, or the rows of a source's table."""

    kind: Literal["table"] = "table"
    rows: tuple[Row, ...]


class Timeline(Record):
    """Events in their order. A row's label is its date."""

    kind: Literal["timeline"] = "timeline"
    rows: tuple[Row, ...]


class Grid(Record):
    """A table with columns. A row has a cell for each, which is cited or else None (empty)."""

    kind: Literal["grid"] = "grid"
    columns: tuple[str, ...]
    rows: tuple[tuple[Sentence | None, ...], ...]
    caption: str = ""


class Arrow(Record):
    """`source` and `target` are the names of nodes, as a reader sees them."""

    source: str
    target: str
    label: str = ""
    citations: tuple[Evidence, ...]


class Diagram(Record):
    """What depends on what (structure), or what follows what (flow)."""

    kind: Literal["diagram"] = "diagram"
    shape: Literal["structure", "flow"]
    caption: str
    arrows: tuple[Arrow, ...]

    @property
    def citations(self) -> tuple[Evidence, ...]:
        return tuple(evidence for arrow in self.arrows for evidence in arrow.citations)


Block = Annotated[
    Paragraph | Bullets | Code | Quotation | Table | Timeline | Grid | Diagram,
    Field(discriminator="kind"),
]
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
    outcome: Literal["repaired", "quoted", "dropped", "marked"]


class Contradiction(Record):
    about: str
    sides: tuple[Evidence, Evidence]


class Article(Record):
    """In reading order: lead, infobox, problem, sections. A report's lead is its summary."""

    format: Literal[1, 2] = 2  # 2 only added kinds of block and fields with defaults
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
            if isinstance(block, Code | Diagram):
                yield from block.citations
            for sentence in sentences_of(block):
                yield from sentence.citations


def sentences_of(block: Block) -> tuple[Sentence, ...]:
    if isinstance(block, Table | Timeline):
        return tuple(row.value for row in block.rows)
    if isinstance(block, Grid):
        return tuple(cell for row in block.rows for cell in row if cell)
    if isinstance(block, Quotation):
        return (block.words,)
    return () if isinstance(block, Code | Diagram) else block.sentences


class Study(Record):
    """An article with the dialogues behind it: all that any format needs."""

    article: Article
    conversations: tuple[Conversation, ...] = ()
