"""Runs a command's job with progress on show, and lets Ctrl-C end it at once."""

import asyncio
import os
import signal
import sys
import threading
from collections.abc import Awaitable, Callable
from typing import NoReturn, TypeVar

from storm.cli.display import showing
from storm.core import consent
from storm.core.background import cancel_others
from storm.core.progress import Progress

T = TypeVar("T")
GRACE = 1.0  # seconds for a job to record that it was interrupted


def run(job: Callable[[Progress], Awaitable[T]], allow_commands: bool = False) -> T:
    def leave() -> NoReturn:
        # A worker thread can't be cancelled, and every file is written atomically.
        try:
            progress.close()
            print("Interrupted. The same command resumes.", file=sys.stderr, flush=True)
        finally:  # in `storm … 2>&1 | tee`, Ctrl-C has ended the reader too
            os._exit(130)

    async def main() -> T:
        task, loop = asyncio.ensure_future(job(progress)), asyncio.get_running_loop()

        def interrupt(*_: object) -> None:
            if loop.is_closed():
                raise KeyboardInterrupt
            loop.call_soon_threadsafe(task.cancel)
            threading.Timer(GRACE, leave).start()

        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, interrupt)
        try:
            return await task
        except asyncio.CancelledError:
            leave()
        finally:
            await cancel_others()

    handler = signal.getsignal(signal.SIGINT)
    try:
        with showing() as progress, consent.allow_all(allow_commands):
            return asyncio.run(main())
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, handler)
