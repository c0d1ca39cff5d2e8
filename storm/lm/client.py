"""Get one reply from a model, within the limits, through passing faults or not at all."""

import asyncio
import math
import re
from collections.abc import Callable
from itertools import chain
from typing import NamedTuple

from dspy import lm15
from dspy._vendor.lm15.transports import ConnectError

from storm.core.errors import ModelError, UnusableReply, UsageError
from storm.core.records import Usage
from storm.core.settings import Settings
from storm.lm import engine, replies
from storm.lm.limits import Budget, Limiter, Price
from storm.lm.routes import Provider, Route
from storm.lm.wire import OPTIONS, Call, Wire

WAITS = (0.5, 1.0, 2.0, 4.0, 8.0, 16.0)  # seconds before each further attempt
QUOTA_WAIT = 32.0  # one more after a 429, so that the waits outlast a quota by the minute
LONGEST_WAIT = 60.0  # whatever Retry-After says
TIMEOUTS: dict[Provider, float] = {"local": 1800, "ollama": 600, "server": 300}
HOSTED_TIMEOUT = 180.0

_OVERFLOW = re.compile(
    r"context.(length|size|window)|(prompt|input) is too long|too many tokens|input token count"
    r"|max.model.len|`inputs` tokens",
    re.IGNORECASE,
)
_NO_MODEL = re.compile(
    r"(unknown|invalid|no such|not a valid) model|model\b.{0,80}(not found|not exist)",
    re.IGNORECASE,
)
# DSPy raises Gemini's blocked prompts and replies as invalid requests, under these codes.
_FILTERED = re.compile(
    r"(?i:content.(filter|policy|management)|invalid_prompt)"
    r"|^(promptFeedback|SAFETY|RECITATION|LANGUAGE|BLOCKLIST|PROHIBITED_CONTENT|SPII) "
)
_PASSING = (lm15.RateLimitError, lm15.ServerError, lm15.TransportError, TimeoutError)


class Overflow(ModelError):
    """The prompt doesn't fit the model's context."""


class Reply(NamedTuple):
    text: str
    cut: bool


class Client:
    def __init__(
        self, route: Route, key: str, settings: Settings, limiter: Limiter, budget: Budget
    ) -> None:
        self.route, self._limiter, self._budget = route, limiter, budget
        self._timeout = settings.timeout or TIMEOUTS.get(route.provider, HOSTED_TIMEOUT)
        self.wire = Wire(route, key, self._timeout)
        self._answered = False
        stated = settings.price if route.provider != "local" else None
        self._price = Price(*stated) if stated else self.wire.price
        if settings.max_cost and not self._price and route.provider not in ("local", "ollama"):
            raise UsageError(
                f"--max-cost needs the price of {route.model}, which storm doesn't know. Set "
                "price = [PROMPT, COMPLETION] in storm.toml, in dollars a million tokens."
            )

    async def reply(self, call: Call, count: Callable[[Usage], None]) -> Reply:
        """`count` hears of every request that reached the server, whatever became of it."""
        waits, last_wait, hung = iter(WAITS), iter([QUOTA_WAIT]), False
        while True:
            options = self.wire.request(call, call.limit)[1]
            try:
                return await self._attempt(call, count)
            except (lm15.LM15Error, TimeoutError) as error:
                if self._drop_refused(error, options):
                    continue
                timed_out = not isinstance(error, lm15.LM15Error)
                limited = isinstance(error, lm15.RateLimitError)
                wait = next(chain(waits, last_wait) if limited else waits, None)
                if wait is None or (hung and timed_out) or not self._may_pass(error):
                    raise self._explain(error) from None
                hung = hung or timed_out
                wait = min(getattr(error, "retry_after", None) or wait, LONGEST_WAIT)
                if limited:
                    self._limiter.pause(wait)
                await asyncio.sleep(wait)

    async def _attempt(self, call: Call, count: Callable[[Usage], None]) -> Reply:
        cap, prompt, slots = self.wire.headroom(call.limit), call.size, 1
        if self.route.provider == "local":  # a long call needs the context of several slots
            slots = math.ceil((prompt + cap) * engine.SLOTS / engine.CONTEXT)
        elif call.schema:  # providers bill it as part of the prompt
            prompt += len(str(call.schema)) // 3
        async with (
            self._limiter.admit(slots),
            self._budget.hold(prompt, min(call.limit, cap), cap, self._price) as allowed,
        ):
            request, _ = self.wire.request(call, allowed)
            try:
                async with asyncio.timeout(self._timeout):
                    response = await self.wire.send(request)
            except (lm15.LM15Error, TimeoutError) as error:
                if not isinstance(error.__cause__, ConnectError):
                    count(self._spend(0, 0))
                raise
            except (ValueError, TypeError):
                count(self._spend(0, 0))
                raise self._not_a_chat_server() from None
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
        hidden = any(isinstance(part, lm15.ThinkingPart) for part in response.message.parts)
        if cut and (hidden or usage.reasoning_tokens or replies.thinks(text)):
            self.wire.thinks = True
            if self.wire.headroom(call.limit) > cap:
                return await self._attempt(call, count)
        return Reply(text, cut)

    def _spend(self, prompt: int, completion: int) -> Usage:
        cost = self._price.of(prompt, completion) if self._price else None
        usage = Usage(calls=1, prompt_tokens=prompt, completion_tokens=completion, cost=cost)
        self._budget.spent += usage
        return usage

    def _drop_refused(self, error: Exception, options: set[str]) -> bool:
        """Give up the option that the server objects to, if that is what went wrong."""
        status, said = getattr(error, "status", None), _words(error).lower()
        invalid = status in (400, 422) or isinstance(error, lm15.CapabilityError)
        if _OVERFLOW.search(said) or _FILTERED.search(said) or not (invalid or status == 500):
            return False
        named = [
            name for name in OPTIONS if name in options and any(w in said for w in OPTIONS[name])
        ]
        # Servers have many ways to say that they know no response_format.
        if not named and invalid and "schema" in options and not _NO_MODEL.search(said):
            named = ["schema"]
        self.wire.dropped.update(named[:1])
        return bool(named)

    def _may_pass(self, error: Exception) -> bool:
        if isinstance(error.__cause__, ConnectError):
            return self._answered  # a server that was there may be restarting
        if isinstance(error, lm15.RateLimitError):
            return True
        return isinstance(error, _PASSING) and not _OVERFLOW.search(_words(error))

    def _not_a_chat_server(self) -> ModelError:
        return ModelError(
            f"{self.route.url} answers, but not as a chat server does. Check "
            f"{self.route.url_setting}; the address usually ends in /v1."
        )

    def _explain(self, error: Exception) -> ModelError:
        route, said = self.route, _words(error)
        status = getattr(error, "status", None)
        server = "The embedded model" if route.provider == "local" else route.url
        quoted = " ".join(route.redact(getattr(error, "message", "")).split("\n\n")[0].split())[
            :200
        ]
        again = "Finished steps are kept: run the command again"
        if isinstance(error.__cause__, ConnectError):
            return ModelError(
                f"Can't reach {server} ({quoted}). Check the connection, that the server is "
                f"running, and {route.url_setting}."
            )
        if status in (401, 403) or isinstance(error, lm15.AuthError) or "API key not valid" in said:
            fix = route.key_variables[0] if route.key_variables else route.url_setting
            cause = "refused the key" if route.key or route.login else "wants a key"
            return ModelError(f"{server} {cause} for {route.model} ({status}). Check {fix}.")
        if isinstance(error, lm15.ContextLengthError) or status == 413 or _OVERFLOW.search(said):
            return Overflow(
                f"The context of {route.model} is too small even for a trimmed prompt. Give its "
                "server a larger one, or choose another --model."
            )
        if _FILTERED.search(said):
            return UnusableReply("the provider's content filter refused the prompt")
        if isinstance(error, lm15.UnsupportedModelError) or status == 404 or _NO_MODEL.search(said):
            return ModelError(
                f"{server} has no model '{route.model}' ({quoted}). Check --model (or STORM_MODEL, "
                f"or storm.toml) and {route.url_setting}."
            )
        if isinstance(error, lm15.BillingError):
            return ModelError(f"{server} wants payment ({quoted}). {again} once there is credit.")
        if isinstance(error, lm15.RateLimitError):
            return ModelError(
                f"{server} keeps limiting the rate ({quoted}). {again} later, or with a lower "
                "concurrency or requests_per_minute in storm.toml."
            )
        if not isinstance(error, lm15.LM15Error):
            return ModelError(
                f"{server} gave no answer in {self._timeout:g} s, twice. {again}, with a higher "
                "timeout in storm.toml if the model is only slow."
            )
        if status and status < 400:
            return self._not_a_chat_server()
        if isinstance(error, _PASSING):
            return ModelError(f"{server} keeps failing ({quoted}). {again} later.")
        return ModelError(
            f"{server} refused the request ({quoted}). Check --model and {route.url_setting}."
        )


def _words(error: Exception) -> str:
    """The server's own code and message, without the advice that DSPy appends."""
    message = getattr(error, "message", "").split("\n\n")[0]
    return f"{getattr(error, 'provider_code', None) or ''} {message}"
