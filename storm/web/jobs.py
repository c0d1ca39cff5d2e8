"""Starting, stopping and following jobs. Their state is on disk, so it outlasts the server."""

import multiprocessing
import signal
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, field
from importlib import import_module
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock

from storm.core.errors import UsageError
from storm.core.events import Noted, StageStarted, Warned, Working
from storm.core.settings import Settings
from storm.runs.folder import Run
from storm.web.tasks import EVENTS, JOB, LOCK, STOP, JobRecord, Task, events

WORKER = "storm.web.worker"  # by name, so that the server never imports the pipeline
GRACE = 3  # seconds for a job to stop
State = Literal["working", "stopping", "paused", "stopped", "failed", "done"]


def _call(function: str, *arguments: object) -> Any:
    return getattr(import_module(WORKER), function)(*arguments)


def _is_held(lock: Path) -> bool:
    try:
        with FileLock(lock, timeout=0) if lock.exists() else nullcontext():
            return False
    except OSError:
        return True


@dataclass
class Activity:
    """What a run is doing, or last did."""

    state: State
    task: Task
    message: str = ""
    is_ours: bool = True  # or else another command is at work on it
    seconds: float | None = None
    changed: bool = False
    stage: str = ""
    workers: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def is_busy(self) -> bool:
        return self.state in ("working", "stopping")

    @property
    def is_researching(self) -> bool:
        return self.task.action == "research" and self.state != "done"


class Jobs:
    def __init__(self) -> None:
        self._context: Any = multiprocessing.get_context("spawn")
        if "forkserver" in multiprocessing.get_all_start_methods():
            # The pipeline is then imported once, and a job starts at once.
            self._context = multiprocessing.get_context("forkserver")
            self._context.set_forkserver_preload([WORKER])
            import_module("multiprocessing.forkserver").ensure_running()
        self._processes: dict[Path, BaseProcess] = {}
        self._starting = threading.Lock()

    def apart(self, function: str, *arguments: object) -> Any:
        """What a function of the worker's gives. Blocks."""
        ignoring_ctrl_c = signal.signal, (signal.SIGINT, signal.SIG_IGN)
        with ProcessPoolExecutor(1, self._context, *ignoring_ctrl_c) as pool:
            return pool.submit(_call, function, *arguments).result()

    def start(self, run: Run, task: Task, settings: Settings | None = None) -> None:
        with self._starting:
            self.require_idle(run)
            job = JobRecord(task=task, started=time.time())
            for name in (EVENTS, STOP):
                (run.folder / name).unlink(missing_ok=True)
            process = self._context.Process(target=_call, args=("work", run.folder, job, settings))
            self._processes[run.folder] = process
            try:
                run.write(JOB, job)
                process.start()
            except BaseException:
                del self._processes[run.folder]
                raise

    def require_idle(self, run: Run) -> None:
        if self.activity(run).is_busy:
            raise UsageError("storm is still at work on this. Wait for it to end, or stop it.")

    def dismiss(self, run: Run) -> None:
        """Forget how the last job went, but not the model that was chosen for it."""
        self.require_idle(run)
        task = Task(action="research", model=self.activity(run).task.model)
        (run.folder / EVENTS).unlink(missing_ok=True)
        run.write(JOB, JobRecord(task=task, started=time.time(), outcome="done"))

    def stop(self, run: Run) -> None:
        if self._is_alive(run.folder):
            (run.folder / STOP).touch()

    def close(self) -> None:
        """Stop what this server started. It resumes from the run's page."""
        alive = [process for process in self._processes.values() if process.is_alive()]
        for process in alive:
            process.terminate()
        for process in alive:
            process.join(GRACE)
            process.kill()

    def _is_alive(self, folder: Path) -> bool:
        if process := self._processes.get(folder):
            return process.pid is None or process.is_alive()  # with no pid, it is being started
        return _is_held(folder / LOCK)  # by a job that has outlived its server

    def is_in_use(self, folder: Path) -> bool:
        """By any process. It reads no file, so it can tell of a damaged run too."""
        return self._is_alive(folder) or _is_held(folder / ".lock")

    def activity(self, run: Run) -> Activity:
        is_alive = self._is_alive(run.folder)  # before the record, which a job writes as it ends
        job, run = run.read(JOB, JobRecord), Run(run.folder)
        if job and is_alive:
            state: State = "stopping" if (run.folder / STOP).exists() else "working"
            return _told(Activity(state, job.task, seconds=time.time() - job.started), run)
        states, research = run.states(), Task(action="research")
        if "running" in states.values():
            return Activity("working", research, is_ours=False)
        is_whole = set(states.values()) == {"done"}
        if not job or (job.task.action == "research" and is_whole and job.outcome != "done"):
            message = " ".join(run.record.errors.values())
            return Activity(
                "done" if is_whole else "failed" if message else "stopped", research, message
            )
        state = job.outcome or "stopped"
        if job.task.action == "research" and state == "done" and not is_whole:
            state = "paused" if job.task.pauses else "stopped"
        seconds = job.ended and job.ended - job.started
        return _told(Activity(state, job.task, job.message, True, seconds, job.changed), run)


def _told(activity: Activity, run: Run) -> Activity:
    for event in events(run):
        match event:
            case StageStarted():
                activity.stage = event.name
            case Working(text=None):
                activity.workers.pop(event.name, None)
            case Working() if activity.is_busy:
                activity.workers[event.name] = event.text or ""
            case Noted():
                activity.notes.append(event.text)
            case Warned():
                activity.warnings.append(event.text)
    return activity
