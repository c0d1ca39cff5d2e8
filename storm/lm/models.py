"""The one door to a model: each call is checked, counted, and stored so that it is made once."""

import asyncio
import time
from collections import defaultdict
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from storm.core import extras
from storm.core.errors import StormError, UnusableReply
from storm.core.names import STAGES, Stage
from storm.core.progress import Progress
from storm.core.records import Usage, digest
from storm.core.settings import Settings
from storm.core.steps import Steps
from storm.lm import engine, routes, weights
from storm.lm.backends import Backends

if TYPE_CHECKING:
    import dspy

    from storm.lm.question import Question
    from storm.lm.schemas import Shape

__all__ = ["Backends", "Models"]

FORMAT = 1  # of stored replies
CALLS_TO_ESTIMATE = 4


class Models:
    def __init__(
        self, settings: Settings, steps: Steps, backends: Backends, progress: Progress
    ) -> None:
        self._settings, self._steps = settings, steps
        self._backends, self._progress = backends, progress
        self.usage: dict[Stage, Usage] = {}  # what this invocation sent, retries included
        self.usable = self.unusable = 0  # results of `ask`, stored ones included
        self._in_flight: defaultdict[tuple[Stage, str], asyncio.Lock] = defaultdict(asyncio.Lock)
        self._failed: dict[tuple[Stage, str], str] = {}
        self._expected = 0  # tokens still to come, until the estimate has been given
        self._started: float | None = None
        self._embedded = Usage()

    def preflight(self) -> None:
        """Refuse a wrong name, an unwanted server or a missing extra. Only a call misses a key."""
        for route in dict.fromkeys(map(self._route, STAGES)):
            self._backends.require_allowed(route, self._settings)
            if route.provider == "local":
                weights.check(route.model)
                extras.require("local", "The embedded model")

    def embedded(self, stage: Stage) -> bool:
        return self._route(stage).provider == "local"

    def expect(self, tokens: int) -> None:
        """The run's size, from which the embedded model tells once how long it will take."""
        self._expected = tokens

    def settle(self) -> None:
        """After a run has succeeded: record the calls it did without, so that it repeats."""
        for (stage, key), reason in self._failed.items():
            self._steps.put(stage, key, {"unusable": reason})

    async def ask(
        self,
        stage: Stage,
        predictor: "dspy.Predict",
        *,
        limit: int,
        shape: "Shape | None" = None,
        own_words: int = 0,
        **inputs: Any,
    ) -> "dspy.Prediction":
        """Run `predictor` on the stage's model, or raise `UnusableReply` if one call fails it.

        `limit` caps a small model's reply, in tokens. `shape` adds JSON-schema keywords to output
        fields, as a hint. `own_words` discourages the embedded model from copying more tokens in
        a row than that from its prompt.
        """
        from storm.lm.question import Question

        sampler: dict[str, object] = {}
        if own_words and self.embedded(stage):
            sampler = {**engine.OWN_WORDS, "dry_allowed_length": own_words}
        question = Question(predictor, inputs, shape, limit, sampler)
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
        route = self._route(stage)
        key = digest(FORMAT, route.provider, route.model, asdict(question.call))
        async with self._in_flight[stage, key]:
            stored = self._steps.get(stage, key) or {}
            if "reply" in stored:
                self._expected -= question.call.size
                return str(stored["reply"])
            if reason := stored.get("unusable") or self._failed.get((stage, key)):
                raise UnusableReply(reason)
            client = await self._backends.client(route, self._settings)
            if route.provider == "local":
                self._started = self._started or time.monotonic()
            try:
                reply = await question.put(client, lambda usage: self._count(stage, usage))
            except UnusableReply as error:
                reason = f"The model {route.model} gave no usable reply: {error}."
                self._failed[stage, key] = reason
                raise UnusableReply(reason) from None
            try:
                self._steps.put(stage, key, {"reply": reply})
            except StormError as error:  # the disk is full, so later replies would be lost too
                self._backends.halt(error)
                raise
            if question.was_trimmed:
                self._progress.warn(
                    f"Some {stage} prompts were trimmed to fit the context of {route.model}. "
                    "A larger context would let it see all the evidence."
                )
            return reply

    def _count(self, stage: Stage, usage: Usage) -> None:
        self.usage[stage] = self.usage.get(stage, Usage()) + usage
        # In the stages' order, whichever of them called first.
        self.usage = {name: self.usage[name] for name in STAGES if name in self.usage}
        total = sum(self.usage.values(), Usage())
        self._progress.tokens(total.calls, total.prompt_tokens, total.completion_tokens)
        if self.embedded(stage):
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
