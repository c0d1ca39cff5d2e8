"""`storm research`, `ask` and `revise` for Python programs."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack

from storm.core import consent
from storm.core.background import Background
from storm.core.errors import StormError, UsageError
from storm.core.events import Emitter, deliver
from storm.core.names import STAGES, Effort, Format, ModelSize, OnError, RetrieverName, Stage
from storm.core.progress import Progress
from storm.core.result import Result
from storm.core.settings import load
from storm.followups.results import Answer, Revision

if TYPE_CHECKING:
    from storm.runs.folder import Run

StrPath = str | os.PathLike[str]


class Options(TypedDict, total=False):
    """The settings of `storm.toml`, then what the command line takes only as flags."""

    sources: StrPath | Sequence[StrPath]
    retrievers: Sequence[RetrieverName]
    include_domains: Sequence[str]
    exclude_domains: Sequence[str]
    max_sources: int
    on_error: OnError
    searxng_url: str
    contact: str
    allow_vpn_addresses: bool
    servers: Mapping[str, Mapping[str, Any]]
    vault: StrPath
    remember: bool
    model: str
    models: Mapping[Stage, str]
    model_size: ModelSize
    api_base: str
    program: StrPath
    checker: Literal["auto", "entailment", "model"]
    embeddings: Literal["auto", "on", "off"]
    concurrency: int
    requests_per_minute: int
    timeout: float
    max_tokens: int
    max_cost: float
    price: tuple[float, float]
    effort: Effort
    max_perspectives: int
    max_turns: int
    personas: Sequence[StrPath]
    evidence_scale: int
    workflow: StrPath
    answers: Sequence[str]
    on_ambiguity: Literal["assume", "stop"]
    template: StrPath
    formats: Sequence[Format]
    language: str
    context: str
    sections: Sequence[str]
    slides_theme: StrPath
    runs_dir: StrPath

    until: Stage
    redo: Stage
    allow_commands: bool
    progress: Progress


@contextmanager
def _called(options: Options) -> Iterator[tuple[dict[str, object], Progress]]:
    """A call's settings, and a `Progress` that keeps its own warnings apart from the caller's."""
    outer = options.pop("progress", None) or Progress()
    with consent.allow_all(options.pop("allow_commands", False)):
        try:
            flags = {name: _plain(value) for name, value in options.items()}
            yield flags, Emitter(partial(deliver, outer), outer.ask)
        except OSError as error:  # where no code expected it, such as a lost mount
            raise StormError(f"{error}. Check the permissions and free space.") from error


async def aresearch(topic: str | None = None, **options: Unpack[Options]) -> Result:
    """Research a topic, or the sources' own, and write the article. Failures are `StormError`s."""
    from storm.job import Job, conduct

    until, redo = options.pop("until", None), options.pop("redo", None)
    if unknown := {until, redo} - {None, *STAGES}:
        raise UsageError(f"There is no stage '{unknown.pop()}'. Name one of: {', '.join(STAGES)}.")
    with _called(options) as (flags, progress):
        return await conduct(Job(topic, load(flags), until, redo), progress)


def research(topic: str | None = None, **options: Unpack[Options]) -> Result:
    """`aresearch`, waited for. It works inside a running event loop too, as in a notebook."""
    return Background(aresearch(topic, **options)).result()


async def aask(run: StrPath, question: str, **options: Unpack[Options]) -> Answer:
    """Answer from all that a run has read. `run` is its folder, its name or its topic."""
    from storm.followups import asking

    with _called(options) as (flags, progress):
        return await asking.ask(_found(run, flags), question, flags, progress)


def ask(run: StrPath, question: str, **options: Unpack[Options]) -> Answer:
    """`aask`, waited for."""
    return Background(aask(run, question, **options)).result()


async def arevise(
    run: StrPath,
    instruction: str | None = None,
    *,
    undo: bool = False,
    to: int | None = None,
    **options: Unpack[Options],
) -> Revision:
    """Revise a run's article, undo its last revision, or go `to` a version."""
    from storm.followups import revising

    with _called(options) as (flags, progress):
        return await revising.carry_out(_found(run, flags), instruction, undo, to, flags, progress)


def revise(
    run: StrPath,
    instruction: str | None = None,
    *,
    undo: bool = False,
    to: int | None = None,
    **options: Unpack[Options],
) -> Revision:
    """`arevise`, waited for."""
    return Background(arevise(run, instruction, undo=undo, to=to, **options)).result()


def _found(name: StrPath, flags: Mapping[str, object]) -> "Run":
    from storm.runs.folder import Run

    return Run.find(os.fspath(name), load(flags).runs_dir)


def _plain(value: object) -> object:
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value
