"""Runs `storm` in a process of its own, and stops it at a chosen moment in a chosen way.

Importing storm costs more than a whole run on the mocks, so one process imports it and forks for
each command.
"""

import gc
import json
import os
import resource
import signal
import subprocess
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import Literal, NamedTuple

WARM = (
    *("storm.cli.app", "storm.cli.session", "storm.job", "storm.pages.build", "storm.lm.client"),
    *("storm.render.html", "storm.sources.formats.html", "storm.sources.formats.markdown"),
    *("dspy.adapters.chat_adapter", "dspy.adapters.xml_adapter", "dspy.clients.lm"),
    *("anyio._backends._asyncio", "chardet", "exa_py", "httpcore", "trafilatura"),
)
HUNG = 120  # seconds


class Stop(NamedTuple):
    """`tear` kills the process inside its next write, and `full` makes all later writes fail."""

    how: Literal["kill", "tear", "interrupt", "full"]
    # A count of renames and connections, CPU seconds, a file about to be replaced, or
    # "socket.connect".
    when: int | float | str
    room: int = 0  # bytes that a file can still take


class Ended(NamedTuple):
    code: int  # negative for a signal
    out: str
    err: str
    events: int  # of the kind that `Stop.when` counts, if it ran to its end
    cpu: float
    lingered: float | None  # seconds from the stop to the end; None if the moment never came


class Launcher:
    def __init__(self, **variables: str):
        """`variables` are those that Python reads as it starts, such as the locale."""
        self._process = subprocess.Popen(
            [sys.executable, "-m", __name__],
            cwd=Path(__file__).parents[2],
            env=os.environ | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.communicate()

    def __call__(self, *arguments, stop=None, folder=".", variables=None) -> Ended:
        variables = dict(os.environ if variables is None else variables)
        order = [list(map(str, arguments)), stop, str(Path(folder).resolve()), variables]
        print(json.dumps(order), file=self._process.stdin, flush=True)
        self._child = int(self._process.stdout.readline())
        return Ended(*json.loads(self._process.stdout.readline()))

    def kill(self) -> None:
        """Kill the command that another thread waits for."""
        os.kill(self._child, signal.SIGKILL)


def _strike(stop: Stop, notes: int) -> None:
    os.write(notes, b"%f\n" % time.monotonic())
    if stop.how in ("kill", "interrupt"):
        os.kill(os.getpid(), signal.SIGKILL if stop.how == "kill" else signal.SIGINT)
        return
    resource.setrlimit(resource.RLIMIT_FSIZE, (stop.room, stop.room))


def _command(arguments, stop: Stop | None, notes: int) -> int:
    from storm.cli.app import main

    events = 0

    def watch(event, details):
        nonlocal events
        if event in ("os.rename", "socket.connect"):
            events += 1
            os.write(notes, b"event\n")
            name = os.fspath(details[1]) if event == "os.rename" else event
            if stop and stop.when in (events, name):
                _strike(stop, notes)

    sys.addaudithook(watch)
    if stop and stop.how == "tear":  # Python ignores the signal that a write past the limit brings
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.alarm(HUNG)
    # As bytes, the way that a shell passes them.
    sys.argv = ["storm", *(os.fsdecode(a.encode(errors="surrogateescape")) for a in arguments)]
    if stop and isinstance(stop.when, float):
        signal.signal(signal.SIGPROF, lambda *_: _strike(stop, notes))
        signal.setitimer(signal.ITIMER_PROF, stop.when)
    try:
        main()
    except SystemExit as end:
        return end.code or 0
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        sys.stdout.flush()
    return 0


def _drain(pipe: int) -> str:
    with open(pipe, encoding="utf-8", errors="backslashreplace") as stream:
        return stream.read()


def _launch(arguments, stop, folder, variables) -> Ended:
    pipes = [os.pipe() for _ in ("out", "err", "notes")]
    if not (child := os.fork()):
        try:
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            os.dup2(pipes[0][1], 1)
            os.dup2(pipes[1][1], 2)
            sys.stderr = os.fdopen(2, "w", 1, encoding=sys.stderr.encoding)  # ours may be a file
            os.chdir(folder)
            os.environ.clear()
            os.environ.update(variables)
            sys.dont_write_bytecode = True  # a full disk would tear it
            os._exit(_command(arguments, stop and Stop(*stop), pipes[2][1]))
        finally:
            traceback.print_exc()
            os._exit(70)
    print(child, flush=True)
    for _, end in pipes:
        os.close(end)
    with ThreadPoolExecutor(len(pipes)) as readers:
        out, err, notes = readers.map(_drain, [end for end, _ in pipes])
    _, status, usage = os.wait4(child, 0)
    struck = notes.replace("event", "").split()
    lingered = time.monotonic() - float(struck[0]) if struck else None
    cpu = usage.ru_utime + usage.ru_stime
    return Ended(os.waitstatus_to_exitcode(status), out, err, notes.count("event"), cpu, lingered)


if __name__ == "__main__":
    for name in WARM:
        import_module(name)
    for encoding in ("utf-8", "cp1252"):
        import_module("storm.core.paths").decode("Café, to load the tables.".encode(encoding))
    gc.freeze()
    for line in sys.stdin:
        print(json.dumps(_launch(*json.loads(line))), flush=True)
