"""What a research job returns, and what `--json` prints."""

from pathlib import Path

from storm.core.names import Format, Stage
from storm.core.records import Record, Usage


class Result(Record):
    run_dir: Path
    article: Path | None  # the Markdown; None if the run stopped before `render`
    files: dict[Format, Path]
    vault_notes: tuple[Path, ...]
    warnings: tuple[str, ...]
    usage: Usage  # what this invocation sent to a model
    usage_by_stage: dict[Stage, Usage]
    checker: str
    words: int
    sources: int  # documents cited
    sentences: dict[str, int]  # how many were written, repaired, quoted and dropped
