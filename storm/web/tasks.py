"""What the app has asked of a run, and how that went. It is all in the run's `app/` folder."""

from contextlib import suppress
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from storm.core.errors import UsageError
from storm.core.events import Event
from storm.core.records import Record
from storm.core.settings import load
from storm.runs.folder import Run

JOB, EVENTS, STOP, LOCK = "app/job.json", "app/events.jsonl", "app/stop", "app/.lock"
_EVENT = TypeAdapter[Event](Event)


class Task(Record):
    action: Literal["research", "ask", "revise", "edit", "restore"]
    text: str = ""
    lines: tuple[int, ...] = ()  # the sentences that it is about
    base: int | None = None  # the version that the page showed
    version: int | None = None  # to restore
    model: str = ""  # in place of the run's own
    pauses: bool = False  # for the outline to be approved


class JobRecord(Record):
    """Its format is that of `events.jsonl` too."""

    format: Literal[1] = 1
    task: Task
    started: float
    ended: float | None = None
    outcome: Literal["done", "stopped", "failed"] | None = None
    message: str = ""
    changed: bool = False  # whether it made a version that is yet to be accepted


def events(run: Run) -> list[Event]:
    found = []
    with suppress(FileNotFoundError):
        for line in (run.folder / EVENTS).read_bytes().splitlines():
            with suppress(ValidationError):  # the last may be half written
                found.append(_EVENT.validate_json(line))
    return found


def usual_model(run: Run) -> str:
    """The run's own. Nobody here can answer an agent's prompts, so then the one in force."""
    own = run.record.settings.get("model", "agent")
    return load({}).model if own == "agent" else str(own)


def model_named(name: str) -> str:
    if name == "agent":
        raise UsageError("Nobody here can answer the prompts of `agent`. Name another model.")
    return name
