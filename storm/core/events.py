"""What a job reports, as typed events that can be stored or sent to another process."""

from collections.abc import Callable
from typing import Annotated, Literal

from pydantic import Field

from storm.core.progress import Progress
from storm.core.records import Record


class StageStarted(Record):
    kind: Literal["stage"] = "stage"
    name: str


class Noted(Record):
    kind: Literal["note"] = "note"
    text: str


class Working(Record):
    kind: Literal["task"] = "task"
    name: str
    text: str | None  # None once that worker has ended


class TokensSpent(Record):
    kind: Literal["tokens"] = "tokens"
    calls: int
    prompt: int
    completion: int


class Warned(Record):
    kind: Literal["warning"] = "warning"
    text: str


Event = Annotated[
    StageStarted | Noted | Working | TokensSpent | Warned, Field(discriminator="kind")
]
Asker = Callable[[str, tuple[str, ...]], str | None]


class Emitter(Progress):
    """Turns all that a job reports into events. Each warning is sent once."""

    def __init__(self, listener: Callable[[Event], None], asker: Asker | None = None) -> None:
        super().__init__()
        self._emit, self._asker = listener, asker

    def stage(self, name: str) -> None:
        self._emit(StageStarted(name=name))

    def note(self, text: str) -> None:
        self._emit(Noted(text=text))

    def task(self, name: str, text: str | None) -> None:
        self._emit(Working(name=name, text=text))

    def tokens(self, calls: int, prompt: int, completion: int) -> None:
        self._emit(TokensSpent(calls=calls, prompt=prompt, completion=completion))

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            super().warn(text)
            self._emit(Warned(text=text))

    def ask(self, question: str, choices: tuple[str, ...] = ()) -> str | None:
        return self._asker(question, choices) if self._asker else None


def deliver(progress: Progress, event: Event) -> None:
    """The way back: an event as a call of a user's `storm.Progress`."""
    match event:
        case StageStarted():
            progress.stage(event.name)
        case Noted():
            progress.note(event.text)
        case Working():
            progress.task(event.name, event.text)
        case TokensSpent():
            progress.tokens(event.calls, event.prompt, event.completion)
        case Warned():
            progress.warn(event.text)
