"""`storm research` for Python programs."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict, Unpack

from storm.core import consent
from storm.core.background import Background
from storm.core.errors import StormError, UsageError
from storm.core.names import STAGES, Effort, Format, ModelSize, OnError, RetrieverName, Stage
from storm.core.progress import Progress
from storm.core.result import Result
from storm.core.settings import load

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


class _Relay(Progress):
    """Keeps a call's own warnings, whatever the caller's `Progress` does with them."""

    def __init__(self, outer: Progress | None) -> None:
        super().__init__()
        self._outer = outer or Progress()

    def stage(self, name: str) -> None:
        self._outer.stage(name)

    def note(self, text: str) -> None:
        self._outer.note(text)

    def task(self, name: str, text: str | None) -> None:
        self._outer.task(name, text)

    def tokens(self, calls: int, prompt: int, completion: int) -> None:
        self._outer.tokens(calls, prompt, completion)

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            super().warn(text)
            self._outer.warn(text)

    def ask(self, question: str, choices: tuple[str, ...] = ()) -> str | None:
        return self._outer.ask(question, choices)


async def aresearch(topic: str | None = None, **options: Unpack[Options]) -> Result:
    """Research a topic, or the sources' own, and write the article. Failures are `StormError`s."""
    from storm.job import Job, conduct

    until, redo = options.pop("until", None), options.pop("redo", None)
    if unknown := {until, redo} - {None, *STAGES}:
        raise UsageError(f"There is no stage '{unknown.pop()}'. Name one of: {', '.join(STAGES)}.")
    progress = _Relay(options.pop("progress", None))
    with consent.allow_all(options.pop("allow_commands", False)):
        settings = load({name: _plain(value) for name, value in options.items()})
        try:
            return await conduct(Job(topic, settings, until, redo), progress)
        except OSError as error:  # where no code expected it, such as a lost mount
            raise StormError(f"{error}. Check the permissions and free space.") from error


def research(topic: str | None = None, **options: Unpack[Options]) -> Result:
    """`aresearch`, waited for. It works inside a running event loop too, as in a notebook."""
    return Background(aresearch(topic, **options)).result()


def _plain(value: object) -> object:
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value
