"""A run's account of its stages: their states, what they cost, and what was given for them."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from pydantic import TypeAdapter

from storm.core.errors import RepliesNeeded, StormError, UsageError
from storm.core.names import Stage
from storm.core.progress import Progress
from storm.core.records import Passage, Usage
from storm.evidence.grounding import Grounding, by_source
from storm.retrieval.library import Library
from storm.runs.folder import Run, State

T = TypeVar("T")


class Reached(Exception):
    """The stage that `--until` names has ended."""


def grounded(stage: Stage, given: Any, grounding: Grounding) -> Any:
    return by_source(grounding.of(given)) if stage == "ingest" else grounding.of(given)


class Journal:
    def __init__(self, run: Run, progress: Progress, until: Stage | None) -> None:
        self.run, self._progress, self._until = run, progress, until

    @contextmanager
    def stage(self, name: Stage) -> Iterator[None]:
        self._progress.stage(name)
        if self.run.is_collected(name):
            self._progress.note(f"The {name} stage was collected. --redo {name} hands it to storm.")
        self._mark(name, "running")
        try:
            yield
        except BaseException as error:
            has_failed = isinstance(error, Exception) and not isinstance(error, RepliesNeeded)
            if has_failed and isinstance(error, StormError):
                self.run.record.errors[name] = str(error)
            with suppress(StormError):  # a full disk must not hide the first error
                self._mark(name, "failed" if has_failed else "interrupted")
            raise
        self._mark(name, "done")
        if name == self._until:
            raise Reached

    def _mark(self, stage: Stage, state: State) -> None:
        self.run.record.warnings = sorted(self._progress.warnings)
        self.run.mark(stage, state)

    def count(self, usage: Usage) -> None:
        """At once, so that a stage that is killed has counted its calls."""
        self.run.record.usage += usage
        with suppress(StormError):  # storing the reply tells of a full disk
            self.run.save()

    def given(self, stage: Stage, kind: type[T], library: Library) -> T | None:
        """What `storm collect` was given for the stage, held against today's sources."""
        if (stored := self.run.collected(stage, kind)) is None:
            return None
        # The searches that found these pages may be the very ones that were done by hand.
        pages = self.run.read(f"collected/{stage}.pages.json", list[Passage]) or ()
        library.add((None, passage) for passage in pages)
        adapter = TypeAdapter(kind)
        try:
            data = adapter.dump_python(stored, mode="json")
            return adapter.validate_python(grounded(stage, data, Grounding(library.material)))
        except UsageError as error:
            raise UsageError(
                f"The sources have changed since the {stage} stage was collected. {error} Collect "
                f"it again, or leave it to storm with --redo {stage}."
            ) from None
