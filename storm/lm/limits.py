"""What holds calls back: a provider's concurrency and rate, and the user's budget."""

import asyncio
import math
from asyncio import sleep
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from time import monotonic
from typing import NamedTuple, NoReturn

from storm.core.errors import BudgetSpent, StormError
from storm.core.records import Usage


class Price(NamedTuple):
    """Dollars a million tokens."""

    prompt: float
    completion: float

    def of(self, prompt: int, completion: int) -> float:
        return (prompt * self.prompt + completion * self.completion) / 1e6


class Limiter:
    def __init__(self, slots: int, per_minute: int | None, queues: bool = False) -> None:
        """A server that `queues` may take more calls than it works on at once."""
        self._size, self._queues = slots, queues
        self._deadlines: dict[asyncio.Timeout, float] = {}
        self._slots = asyncio.Semaphore(slots)
        self._door = asyncio.Lock()  # first come, first served, however many slots each takes
        self._interval = 60 / per_minute if per_minute else 0
        self._next = 0.0

    def pause(self, seconds: float) -> None:
        """Hold back every call: a provider's 429 is meant for all of them."""
        self._next = max(self._next, monotonic() + seconds)

    @asynccontextmanager
    async def admit(self, slots: int = 1) -> AsyncIterator[None]:
        async with AsyncExitStack() as held:
            async with self._door:
                for _ in range(min(slots, self._size)):
                    await held.enter_async_context(self._slots)
                while (wait := self._next - monotonic()) > 0:
                    await sleep(wait)
                self.pause(self._interval)
            yield

    @asynccontextmanager
    async def deadline(self, seconds: float) -> AsyncIterator[None]:
        """Time in a server's queue is no hang: there, each answer restarts the others' clocks."""
        async with asyncio.timeout(self._longest(seconds)) as own:
            if self._queues:
                self._deadlines[own] = seconds
            try:
                yield
            finally:
                self._deadlines.pop(own, None)
        later = asyncio.get_running_loop().time() + self._longest(0)
        for other in self._deadlines:
            if not other.expired():
                other.reschedule(later)

    def _longest(self, seconds: float) -> float:
        """A short call may be waiting for a long one."""
        return max([seconds, *self._deadlines.values()])


class Budget:
    """Calls in flight count at their worst, so that together they can't pass a limit."""

    def __init__(self, max_tokens: int | None, max_cost: float | None) -> None:
        self.max_tokens, self.max_cost = max_tokens, max_cost
        self.spent = Usage()
        self.halted: StormError | None = None  # why no further call is worth its price
        self._held: list[Usage] = []
        self._freed = asyncio.Event()

    @asynccontextmanager
    async def hold(
        self, prompt: int, least: int, most: int, price: Price | None
    ) -> AsyncIterator[int]:
        """Gives how many completion tokens, from `least` to `most`, the call may ask for."""
        while self._held and min(self._room(prompt, price)) < most:
            await self._next_reply()
        allowed = int(min(most, *self._room(prompt, price)))
        if self.halted or allowed < least:
            await self.stop(prompt, price)
        cost = price.of(prompt, allowed) if price else None
        worst = Usage(prompt_tokens=prompt, completion_tokens=allowed, cost=cost)
        self._held.append(worst)
        try:
            yield allowed
        finally:
            self._held.remove(worst)
            self._freed.set()

    async def stop(self, prompt: int, price: Price | None) -> NoReturn:
        """Refuse this call and every later one, once those in flight are counted and stored.

        A smaller call might still fit, but its reply would come after the run has been recorded.
        """
        self.halted = self.halted or self._refusal(prompt, price)
        while self._held:
            await self._next_reply()
        raise self.halted

    async def _next_reply(self) -> None:
        self._freed.clear()
        await self._freed.wait()

    def _refusal(self, prompt: int, price: Price | None) -> BudgetSpent:
        by_tokens, by_cost = self._room(prompt, price)
        tokens = self.spent.prompt_tokens + self.spent.completion_tokens
        limit = (
            f"--max-tokens {self.max_tokens} ({tokens} are spent)"
            if by_tokens <= by_cost
            else f"--max-cost {self.max_cost:g} (${self.spent.cost or 0:.4f} is spent)"
        )
        return BudgetSpent(
            f"The next model call could pass {limit}. Finished steps are kept: run the command "
            "again to go on, with a higher limit if need be."
        )

    def _room(self, prompt: int, price: Price | None) -> tuple[float, float]:
        """The completion tokens that each limit leaves after this prompt."""
        used = sum(self._held, self.spent)
        tokens = (self.max_tokens or math.inf) - used.prompt_tokens - used.completion_tokens
        if not (self.max_cost and price):
            return max(tokens - prompt, 0), math.inf
        dollars = self.max_cost - (used.cost or 0) - price.of(prompt, 0)
        return max(tokens - prompt, 0), max(dollars / (price.of(0, 1) or 1e-18), 0)
