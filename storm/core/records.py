"""The frozen records that research passes from stage to stage."""

import hashlib
from typing import Annotated, Literal

import orjson
from pydantic import BaseModel, ConfigDict, Field


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


def digest(*parts: object) -> str:
    """A stable hash of JSON values and records."""
    data = orjson.dumps(
        parts, default=lambda record: record.model_dump(mode="json"), option=orjson.OPT_SORT_KEYS
    )
    return hashlib.sha256(data).hexdigest()


# A row reads "Column: value; Column: value", so that it stands alone.
PassageKind = Literal["prose", "item", "row", "code"]
# Stored only where there is one, so that the hashes of records without it stay as they are.
LastLine = Annotated[int | None, Field(exclude_if=lambda line: line is None)]
# Likewise. For what has neither pages nor lines: "slide 4", "sheet Q3, row 12".
Place = Annotated[str | None, Field(exclude_if=lambda place: place is None)]
# In the heading of a changelog's entry, before what a later release did to its subject
OVERTAKEN = "; later, release "


class Passage(Record):
    """A paragraph, list item, table row or code block as plain text, with where it stands.

    `url` is what a citation links to: a web address, or the path of a local file as the user
    named it (a relative path stays relative), with forward slashes.
    """

    text: str
    url: str
    title: str
    kind: PassageKind = "prose"
    date: str | None = None  # the document's, as YYYY-MM-DD
    heading: str = ""
    page: int | None = None
    line: int | None = None
    last_line: LastLine = None
    place: Place = None


class Document(Record):
    """One file, page or thread. `etag` and `last_modified` come from its web server."""

    url: str
    title: str
    passages: tuple[Passage, ...]
    date: str | None = None
    etag: str | None = None
    last_modified: str | None = None
    # What was left out or guessed. Each names the file.
    warnings: tuple[str, ...] = Field(default=(), exclude_if=lambda warnings: not warnings)


class Source(Record):
    """Something the user named (a folder is one source), or a page that a search found."""

    source_id: str
    source_type: str  # file, folder, web, vault, memory, or a connector's scheme
    title: str
    uri: str
    named: bool = True
    error: str | None = None  # why it was skipped


class Evidence(Record):
    """A verbatim quote that can stand alone. `finding_id` derives from `url` and `quote`."""

    finding_id: str
    source_id: str
    url: str
    title: str
    quote: str
    kind: PassageKind = "prose"
    date: str | None = None
    heading: str = ""
    page: int | None = None
    line: int | None = None
    last_line: LastLine = None
    place: Place = None


class Note(Record):
    """A fact that stands alone, as an expert took it down, with the quotes that bear it out."""

    text: str
    evidence: tuple[Evidence, ...]

    @property
    def note_id(self) -> str:
        return f"n-{digest(self.text, [item.finding_id for item in self.evidence])[:10]}"


class Persona(Record):
    name: str
    perspective: str
    rationale: str


class CitedSource(Record):
    title: str
    url: str
    description: str
    snippets: tuple[str, ...]


class Turn(Record):
    question: str
    queries: tuple[str, ...]
    snippets: tuple[str, ...]
    answer: str
    cited_sources: tuple[CitedSource, ...]


class Conversation(Record):
    persona: Persona
    turns: tuple[Turn, ...]


class Usage(Record):
    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost: float | None = None  # US dollars, where the price is known

    def __add__(self, other: "Usage") -> "Usage":
        costs = [cost for cost in (self.cost, other.cost) if cost is not None]
        return Usage(
            calls=self.calls + other.calls,
            prompt_tokens=self.prompt_tokens + other.prompt_tokens,
            completion_tokens=self.completion_tokens + other.completion_tokens,
            cost=sum(costs) if costs else None,
        )
