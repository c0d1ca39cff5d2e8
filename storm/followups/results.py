"""What `ask` and `revise` return, and what `--json` prints."""

from pathlib import Path

from storm.core.names import Format
from storm.core.records import Record, Usage
from storm.core.tree import Sentence


class Answer(Record):
    answer: str  # Markdown, with its references
    sentences: tuple[Sentence, ...]  # none where the sources don't tell
    usage: Usage
    warnings: tuple[str, ...]


class Revision(Record):
    changed: bool
    message: str  # what was done, or why nothing was
    diff: str
    version: int
    article: Path
    files: dict[Format, Path]  # those that were written
    usage: Usage
    warnings: tuple[str, ...]
