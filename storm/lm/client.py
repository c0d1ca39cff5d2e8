"""Get one reply from a model, within the limits, through passing faults or not at all."""

import asyncio
import math
from collections.abc import Callable
from itertools import chain
from typing import NamedTuple

from dspy import lm15

from storm.core.errors import UnusableReply, UsageError
from storm.core.records import Usage
from storm.core.settings import Settings
from storm.lm import catalogue, engine, faults, replies
from storm.lm.faults import Fault, Overflow
from storm.lm.limits import Budget, Limiter
from storm.lm.routes import Route
from storm.lm.wire import Call, Wire

__all__ = ["Client", "Overflow", "Reply"]

WAITS = (0.5, 1.0, 2.0, 4.0, 8.0, 16.0)  # seconds before each further attempt
QUOTA_WAIT = 32.0  # one more after a 429, so that the waits outlast a quota by the minute
LONGEST_WAIT = 60.0  # whatever Retry-After says


class Pace(NamedTuple):
    """The slowest that a working model is taken to be."""

    start: float  # seconds
    reads: float  # tokens a second
    writes: float


PACES = {"local": Pace(1800, 20, 3), "ollama": Pace(600, 20, 3), "server": Pace(300, 100, 10)}
HOSTED_PACE = Pace(180, 1000, 40)


class Reply(NamedTuple):
    text: str
    cut: bool


class Client:
    def __init__(
        self, route: Route, key: str, settings: Settings, limiter: Limiter, budget: Budget
    ) -> None:
        self.route, self._limiter, self._budget = route, limiter, budget
        self._stated_timeout = settings.timeout
        self.wire = Wire(route, key)
        self._answered = False
        self._price = catalogue.price_of(route, settings.price)
        if settings.max_cost and not self._price and route.provider not in ("local", "ollama"):
            raise UsageError(
                f"--max-cost needs the price of {route.model}, which storm doesn't know. Set "
                "price = [PROMPT, COMPLETION] in storm.toml, in dollars a million tokens."
            )

    async def reply(self, call: Call, count: Callable[[Usage], None]) -> Reply:
        """`count` hears of every request that reached the server, whatever became of it."""
        waits, last_wait, hung = iter(WAITS), iter([QUOTA_WAIT]), False
        room = math.inf  # for the reply, once the context has proved to be nearly full
        while True:
            options, cap = self.wire.options(call), int(min(self.wire.headroom(call.limit), room))
            outcome = await self._attempt(call, cap, count)
            if isinstance(outcome, Reply):
                if outcome.cut and min(self.wire.headroom(call.limit), room) > cap:
                    continue  # it has just turned out to think
                return outcome
            fault = outcome
            if self.wire.adapt(fault, call, options, cap):
                continue
            if fault.kind == "overflow" and fault.counts_the_reply and cap > call.limit:
                room = max(cap // 2, call.limit)  # headroom is given up before any evidence is
                continue
            wait = next(chain(waits, last_wait) if fault.kind == "rate" else waits, None)
            if wait is None or not self._may_pass(fault, hung):
                raise faults.explain(fault, self.route, self._timeout(call, cap))
            hung = hung or fault.kind == "hung"
            wait = min(fault.retry_after or wait, LONGEST_WAIT)
            if fault.kind == "rate":
                self._limiter.pause(wait)
            await asyncio.sleep(wait)

    async def _attempt(self, call: Call, cap: int, count: Callable[[Usage], None]) -> Reply | Fault:
        prompt, slots = call.size, 1
        if self.route.provider == "local":  # a long call needs the context of several slots
            slots = math.ceil((prompt + cap) * engine.SLOTS / engine.CONTEXT)
        elif call.schema:  # providers bill it as part of the prompt
            prompt += len(str(call.schema)) // 3
        async with (
            self._limiter.admit(slots),
            self._budget.hold(prompt, min(call.limit, cap), cap, self._price) as allowed,
        ):
            response = await self._send(call, allowed)
            if isinstance(response, Fault):
                if response.kind not in ("unreachable", "not set up"):
                    count(self._spend(0, 0))
                return response
            self._answered = True
            text = (response.text or "").encode(errors="replace").decode()
            usage = response.usage
            # Some servers report no usage, and the budget must still bind.
            written = len(text) // 4 if usage.output_tokens is None else usage.output_tokens
            count(
                self._spend(prompt if usage.input_tokens is None else usage.input_tokens, written)
            )
        if response.finish_reason in ("content_filter", "error"):
            raise UnusableReply("the provider withheld it")
        cut = response.finish_reason == "length"
        if cut and allowed < cap:  # the budget must never shape an answer
            await self._budget.stop(prompt, self._price)
        if cut or self.route.provider != "local":  # there, room costs slots
            self.wire.thinks |= _thought(response, text, cut)
        return Reply(text, cut)

    async def _send(self, call: Call, cap: int) -> lm15.Response | Fault:
        try:
            async with self._limiter.deadline(self._timeout(call, cap)):
                return await self.wire.send(call, cap)
        except faults.FAILURES as error:
            fault = faults.diagnose(error)
        except (ValueError, TypeError):
            return Fault("no chat server")
        if fault.kind != "out of room":
            return fault
        return lm15.Response(
            id=None,
            model=self.route.model,
            message=lm15.Message.assistant(""),
            finish_reason="length",
            usage=lm15.Usage(output_tokens=cap),
        )

    def _timeout(self, call: Call, cap: int) -> float:
        pace = PACES.get(self.route.provider, HOSTED_PACE)
        needed = pace.start + call.size / pace.reads + cap / pace.writes
        return self._stated_timeout or round(needed)

    def _spend(self, prompt: int, completion: int) -> Usage:
        cost = self._price.of(prompt, completion) if self._price else None
        usage = Usage(calls=1, prompt_tokens=prompt, completion_tokens=completion, cost=cost)
        self._budget.spent += usage
        return usage

    def _may_pass(self, fault: Fault, hung_before: bool) -> bool:
        if fault.kind == "unreachable":
            return self._answered  # a server that was there may be restarting
        return fault.kind in ("rate", "failing") or (fault.kind == "hung" and not hung_before)


def _thought(response: lm15.Response, text: str, cut: bool) -> bool:
    """Some servers neither show nor count reasoning. Then the text is too short for its tokens."""
    shown = any(isinstance(part, lm15.ThinkingPart) for part in response.message.parts)
    unseen = cut and (not text or (response.usage.output_tokens or 0) > len(text.encode()))
    return bool(shown or unseen or response.usage.reasoning_tokens or replies.thinks(text))
