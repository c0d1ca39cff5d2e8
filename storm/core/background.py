"""A job on a thread and an event loop of its own, for callers whose loop must stay free."""

import asyncio
import threading
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, Generic, TypeVar

T = TypeVar("T")
GRACE = 2.0  # seconds for a job to record that it was interrupted


async def cancel_others() -> None:
    """End what a failed job left running. asyncio would print the errors that it ends with."""
    others = asyncio.all_tasks() - {asyncio.current_task()}
    for task in others:
        task.cancel()
    await asyncio.gather(*others, return_exceptions=True)


class Background(Generic[T]):
    def __init__(self, job: Coroutine[Any, Any, T]) -> None:
        self._loop = asyncio.new_event_loop()
        self._task = self._loop.create_task(job)
        self._ended = threading.Event()
        threading.Thread(target=self._work, daemon=True).start()

    def _work(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            # asyncio lets these two stop the loop. `result` raises them in the caller's thread.
            with suppress(SystemExit, KeyboardInterrupt):
                runner.run(asyncio.wait([self._task]))
            self._ended.set()
            runner.run(cancel_others())

    @property
    def done(self) -> bool:
        return self._ended.is_set()

    def result(self) -> T:
        """Wait for the job's result or its error. Ctrl-C stops the job too."""
        try:
            self._ended.wait()
        finally:
            self.cancel()
        return self._task.result()

    def cancel(self) -> None:
        with suppress(RuntimeError):  # the job has ended, and its loop is closed
            self._loop.call_soon_threadsafe(self._task.cancel)
        self._ended.wait(GRACE)
