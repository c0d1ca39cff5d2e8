"""What runs in a process of its own, so that no model or ranking can hold up a page."""

import asyncio
import os
import signal
import threading
import time
import traceback
from importlib import import_module
from pathlib import Path

from filelock import FileLock

from storm.core.background import Background
from storm.core.errors import StormError, UsageError
from storm.core.events import Emitter, Event
from storm.core.names import Format
from storm.core.plans import Intake
from storm.core.progress import Progress
from storm.core.settings import Settings
from storm.doctor import Check, examine
from storm.estimate import Estimate, estimate
from storm.followups import asking, revising, versions
from storm.job import Job, conduct
from storm.render import formats
from storm.render.references import References
from storm.runs.folder import Run
from storm.runs.history import History
from storm.web.tasks import EVENTS, JOB, LOCK, STOP, JobRecord, Task, model_named, usual_model

POLL = 0.05


def work(folder: Path, job: JobRecord, settings: Settings | None) -> None:
    """`settings` come with a new run, since the stored ones lack an address's login."""
    run, interrupted = Run(folder), threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: interrupted.set())
    with FileLock(folder / LOCK), (folder / EVENTS).open("ab", buffering=0) as log:

        def record(event: Event) -> None:
            log.write(f"{event.model_dump_json()}\n".encode())

        doing = Background(_done(Run(folder), job.task, settings, Emitter(record)))
        while not (doing.done or interrupted.is_set() or (folder / STOP).exists()):
            time.sleep(POLL)
        outcome: dict[str, object] = {"outcome": "stopped"}
        if doing.done:
            outcome = doing.result()
        else:
            doing.cancel()
        run.write(JOB, job.model_copy(update={**outcome, "ended": time.time()}))
        os._exit(0)  # a worker thread can't be cancelled, and every file is written atomically


async def _done(
    run: Run, task: Task, settings: Settings | None, progress: Progress
) -> dict[str, object]:
    try:
        model = model_named(task.model or usual_model(run))
        flags = {} if model == run.record.settings.get("model") else {"model": model}
        task = _still_due(run, task)
        match task.action:
            case "research":
                await _research(run, task, settings or run.own_settings(flags), progress)
                return {"outcome": "done"}
            case "ask":
                await asking.ask(run, task.text, flags, progress)
                return {"outcome": "done"}
            case "revise":
                made = await revising.revise(run, task.text, flags, progress, task.lines)
            case "edit":
                made = await revising.edit(run, task.lines[0], task.text, flags, progress)
            case "restore":
                made = versions.restore(run, task.version, flags, progress)
    except (StormError, OSError) as error:
        return {"outcome": "failed", "message": str(error)}
    except Exception as error:  # noqa: BLE001 (the page must not wait for ever)
        traceback.print_exc()
        message = f"storm has a fault ({error!r}). The terminal that it runs in has the details."
        return {"outcome": "failed", "message": message}
    is_new = made.changed and task.action != "restore"
    return {"outcome": "done", "message": made.message, "changed": is_new}


def _still_due(run: Run, task: Task) -> Task:
    """What is left of a task that is tried again. Its sentences' numbers hold for one version."""
    history = History(run)
    if task.base in (None, history.current.number):
        return task
    if history.leaving and history.leaving.number == task.base:
        return Task(action="restore", version=history.current.number)
    raise UsageError("The article has changed since. Dismiss this, and ask for it anew.")


async def _research(run: Run, task: Task, settings: Settings, progress: Progress) -> None:
    settings = settings.model_copy(update={"runs_dir": str(run.folder.parent)})
    asked = run.read("intake.json", Intake)
    topic = None if asked and asked.request != run.record.topic else run.record.topic
    steered = None
    # Steering that came after the last round is taken up by going through the stored steps again.
    while steered != (steered := len(run.steering().steers)):
        await conduct(Job(topic, settings, "outline" if task.pauses else None), progress)


def checked(settings: Settings) -> list[Check]:
    names = {"model", "sources", "runs_dir"}
    if settings.retrievers != ("web",):  # which needs no key, and is sparing with requests
        names.add("retrievers")
    return asyncio.run(examine(settings.model_dump(include=names), Progress()))


def estimated(topic: str, settings: Settings) -> Estimate:
    return asyncio.run(estimate(Job(topic, settings)))


def rendered(folder: Path, name: Format) -> bytes:
    """The current version in a format, leaving the run's own files alone."""
    run = Run(folder)
    study = run.study()
    if name == "md":
        return (folder / "article.md").read_bytes()
    settings = run.settings(("template", "slides_theme"), {"formats": [name]})
    formats.preflight(settings)
    job = formats.Job(study, References(study.article), settings, Progress())
    data: bytes = import_module(formats.RENDERERS[name].module).render(job)
    return data
