"""The one door to a model: each call is checked, counted, and stored so that it is made once."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from storm.core import extras
from storm.core.errors import StormError, UnusableReply, UsageError
from storm.core.names import STAGES, ModelSize, Stage
from storm.core.progress import Progress
from storm.core.records import Usage, digest
from storm.core.settings import Settings
from storm.core.steps import Steps
from storm.core.together import together
from storm.lm import engine, routes, weights
from storm.lm.backends import Backends

if TYPE_CHECKING:
    import dspy

    from storm.lm.question import Check, Question
    from storm.lm.schemas import Shape

__all__ = ["Backends", "Models", "in_parts"]

FORMAT = 1  # of stored replies
CALLS_TO_ESTIMATE = 4
LARGE_CONTEXT = 16_000  # tokens

Item = TypeVar("Item")
T = TypeVar("T")


async def in_parts(items: Sequence[Item], ask: Callable[[Sequence[Item]], Awaitable[T]]) -> list[T]:
    """What `ask` gives for all the items or, where that overflows the context, for each half."""
    from storm.lm.client import Overflow

    try:
        return [await ask(items)]
    except Overflow:
        if len(items) < 2:
            raise
    half = len(items) // 2
    first, second = await together(in_parts(items[:half], ask), in_parts(items[half:], ask))
    return [*first, *second]


class Models:
    def __init__(
        self, settings: Settings, steps: Steps, backends: Backends, progress: Progress
    ) -> None:
        self._settings, self._steps = settings, steps
        self._backends, self._progress = backends, progress
        self.usage: dict[Stage, Usage] = {}  # what this invocation sent, retries included
        self.usable = self.unusable = 0  # results of `ask`, stored ones included
        self._in_flight: defaultdict[tuple[Stage, str], asyncio.Lock] = defaultdict(asyncio.Lock)
        self._failed: dict[tuple[Stage, str], dict[str, str]] = {}
        self._expected = 0  # tokens still to come, until the estimate has been given
        self._started: float | None = None
        self._embedded = Usage()
        self.on_usage: Callable[[Usage], None] = lambda _: None  # hears of each call at once

    def preflight(self) -> None:
        """Refuse a wrong name, an unwanted server or a missing extra. Only a call misses a key."""
        for route in dict.fromkeys(map(self._route, STAGES)):
            self._backends.require_allowed(route, self._settings)
            if route.provider == "local":
                weights.check(route.model)
                extras.require("local", "The embedded model")

    async def size(self, stage: Stage) -> ModelSize:
        """Which Author the stage's model gets. Nothing else decides it."""
        route = self._route(stage)
        if self._settings.model_size:
            return self._settings.model_size
        if route.provider != "server":
            return "small" if route.provider in ("local", "ollama") else "large"
        # Stored, so that a repeated run needs no server.
        key = ["context", route.model]
        tokens = self._steps.get("intake", key)
        if not tokens and (tokens := await self._backends.context_tokens(route, self._settings)):
            self._steps.put("intake", key, tokens)
        return "small" if tokens and tokens < LARGE_CONTEXT else "large"

    def can_judge(self) -> bool:
        """Whether the writer's model may rule on sentences. The embedded one does so by chance."""
        if self._is_embedded("article") and self._settings.checker == "model":
            raise UsageError(
                "The embedded model is too small to judge its own sentences. Set checker to "
                "'entailment', or name a larger model with --model."
            )
        return not self._is_embedded("article")

    def _is_embedded(self, stage: Stage) -> bool:
        return self._route(stage).provider == "local"

    def expect(self, tokens: int) -> None:
        """The run's size, from which the embedded model tells once how long it will take."""
        self._expected = tokens

    def settle(self) -> None:
        """After a run succeeds: record the calls it did without or split, so that it repeats."""
        for (stage, key), failure in self._failed.items():
            self._steps.put(stage, key, failure)

    async def ask(
        self,
        stage: Stage,
        predictor: "dspy.Predict",
        *,
        limit: int,
        shape: "Shape | None" = None,
        own_words: int = 0,
        check: "Check | None" = None,
        **inputs: Any,
    ) -> "dspy.Prediction":
        """Run `predictor` on the stage's model, or raise `UnusableReply` if one call fails it.

        `limit` is about the longest reply, in tokens. `shape` adds JSON-schema keywords to output
        fields, as a hint. `own_words` discourages the embedded model from copying more tokens in
        a row than that from its prompt.
        """
        from storm.lm.question import Question

        sampler: dict[str, object] = {}
        if own_words and self._is_embedded(stage):
            sampler = {**engine.OWN_WORDS, "dry_allowed_length": own_words}
        question = Question(predictor, inputs, shape, limit, sampler, check)
        try:
            prediction = await question.predict(lambda: self._answer(stage, question))
        except UnusableReply:
            self.unusable += 1
            raise
        self.usable += 1
        return prediction

    def _route(self, stage: Stage) -> routes.Route:
        return routes.resolve(self._settings.model_for(stage), self._settings.api_base)

    async def _answer(self, stage: Stage, question: "Question") -> str:
        from storm.lm.client import Overflow

        route = self._route(stage)
        key = digest(FORMAT, route.provider, route.model, asdict(question.call))
        async with self._in_flight[stage, key]:
            stored = self._steps.get(stage, key) or {}
            if "reply" in stored:
                self._expected -= question.call.size
                return str(stored["reply"])
            if "overflow" in stored:
                raise Overflow(stored["overflow"])
            if reason := stored.get("unusable") or self._failed.get((stage, key), {}).get(
                "unusable"
            ):
                raise UnusableReply(reason)
            try:
                reply = await self._fresh(stage, key, question)
            except Overflow as error:
                self._failed[stage, key] = {"overflow": str(error)}
                raise
            except UnusableReply as error:
                reason = f"The model {route.model} gave no usable reply: {error}."
                self._failed[stage, key] = {"unusable": reason}
                raise UnusableReply(reason) from None
            try:
                self._steps.put(stage, key, {"reply": reply})
            except StormError as error:  # the disk is full, so later replies would be lost too
                self._backends.halt(error)
                raise
            return reply

    async def _fresh(self, stage: Stage, key: str, question: "Question") -> str:
        route, count = self._route(stage), partial(self._count, stage)
        if route.provider == "agent":
            from storm.lm import agent

            return agent.answer(question, self._steps.folder.absolute() / stage / key[:12], count)
        client = await self._backends.client(route, self._settings)
        if route.provider == "local":
            self._started = self._started or time.monotonic()
        return await question.put(client, count)

    def _count(self, stage: Stage, usage: Usage) -> None:
        self.usage[stage] = self.usage.get(stage, Usage()) + usage
        # In the stages' order, whichever of them called first.
        self.usage = {name: self.usage[name] for name in STAGES if name in self.usage}
        self.on_usage(usage)
        total = sum(self.usage.values(), Usage())
        self._progress.tokens(total.calls, total.prompt_tokens, total.completion_tokens)
        if self._is_embedded(stage):
            self._embedded += usage
            self._estimate()

    def _estimate(self) -> None:
        done = self._embedded.prompt_tokens + self._embedded.completion_tokens
        if (
            self._started
            and self._embedded.calls >= CALLS_TO_ESTIMATE
            and self._expected > done > 0
        ):
            rate = done / (time.monotonic() - self._started)
            minutes = max(1, round((self._expected - done) / rate / 60))
            self._expected = 0
            self._progress.note(
                f"The embedded model does {rate:.0f} tokens a second here: up to about {minutes} "
                "min to go. After Ctrl-C, the same command resumes."
            )
