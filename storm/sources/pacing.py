"""Being a good client: space requests out, and try again after a passing fault."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception, stop_after_attempt

from storm.core.errors import SourceError

T = TypeVar("T")

FIRST_WAIT = 1.0  # seconds, doubled at each further attempt
LONGEST_WAIT = 30.0


class Refused(SourceError):
    """A server answered with an error status."""

    def __init__(self, message: str, status: int, retry_after: str = "") -> None:
        super().__init__(message, transient=status in (408, 425, 429) or status >= 500)
        self.status = status
        self.turned_away = status in (403, 429)  # for who asks, not for what is asked
        self.retry_after = float(retry_after) if retry_after.isdecimal() else 0.0


class Pacer:
    """Hands out turns to call one host."""

    def __init__(self) -> None:
        self._last = float("-inf")

    async def turn(self, interval: float) -> None:
        now = time.monotonic()
        self._last = max(now, self._last + interval)
        await asyncio.sleep(self._last - now)


def _wait(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    asked = error.retry_after if isinstance(error, Refused) else 0.0
    return min(max(asked, FIRST_WAIT * 2.0 ** (state.attempt_number - 1)), LONGEST_WAIT)


async def retrying(attempt: Callable[[], Awaitable[T]], attempts: int) -> T:
    """The first result that is not a transient `SourceError`, or else the last such error."""

    async def call() -> T:  # tenacity awaits only what is declared async, which a lambda is not
        return await attempt()

    return await AsyncRetrying(
        retry=retry_if_exception(lambda error: isinstance(error, SourceError) and error.transient),
        stop=stop_after_attempt(attempts),
        wait=_wait,
        reraise=True,
    )(call)
