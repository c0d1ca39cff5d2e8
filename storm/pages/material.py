"""What has been read for one page."""

from dataclasses import dataclass, field

from storm.core.records import Document, Source
from storm.pages.lock import Sources


@dataclass
class Material:
    """`documents` are those that were read, by source and name; `seen` goes into the lock."""

    named: list[Source] = field(default_factory=list)
    documents: dict[str, dict[str, Document]] = field(default_factory=dict)
    seen: Sources = field(default_factory=dict)
    keyword: str | None = None
    checked: str | None = None
