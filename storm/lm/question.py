"""One run of a DSPy predictor: its prompt, and the few tries that it gets at a usable reply."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import cast

import dspy
from dspy import lm15

from storm.core.errors import StormError, UnusableReply
from storm.core.records import Usage
from storm.lm.adapter import LeanAdapter, Signature, Values
from storm.lm.client import Client
from storm.lm.schemas import Shape
from storm.lm.wire import Call

# The same prompt at temperature 0 would only bring the same reply.
RETRY_TEMPERATURE = 0.4
RETRY_HINT = "\n\nYour last reply could not be used: {why}. Reply with only what was asked for."

# Raises `UnusableReply`, with the reason, for outputs that have the right shape but make no sense.
Check = Callable[[dspy.Prediction], None]


class Question:
    """Also the engine of the `dspy.LM` that the predictor runs on."""

    call: Call  # known once DSPy has rendered the prompt

    def __init__(
        self,
        predictor: dspy.Predict,
        inputs: Values,
        shape: Shape | None,
        limit: int,
        sampler: dict[str, object],
        check: Check | None,
    ) -> None:
        self._predictor, self._inputs = predictor, inputs
        self._limit, self._sampler, self._check = limit, sampler, check
        self._adapter = LeanAdapter(shape)

    async def predict(self, answer: Callable[[], Awaitable[str]]) -> dspy.Prediction:
        """Run the predictor, with `answer` in the model's place."""
        self._answer = answer
        lm = dspy.LM("storm", engine=None, async_engine=self, cache=False, num_retries=0)
        try:
            with dspy.context(
                lm=lm, adapter=self._adapter, disable_history=True, warn_on_type_mismatch=False
            ):
                # Named again, because a loaded program may bring a model of its own.
                prediction: dspy.Prediction = await self._predictor.acall(lm=lm, **self._inputs)
        except dspy.LMError as error:  # DSPy wraps whatever an engine raises
            if isinstance(error.__cause__, StormError):
                raise error.__cause__ from None
            raise
        return prediction

    async def complete(self, request: lm15.Request) -> lm15.Response:
        wanted: Values = request.config.response_format or {}
        self.call = Call(
            system=str(request.system),
            turns=tuple(message.text or "" for message in request.messages),
            schema=wanted.get("schema"),
            limit=self._limit,
            sampler=self._sampler,
        )
        message = lm15.Message.assistant(await self._answer())
        return lm15.Response(
            id=None, model=request.model, message=message, finish_reason="stop", usage=lm15.Usage()
        )

    def read(self, reply: str, cut: bool = False) -> str:
        """The reply with nothing but the answer in it, or else `UnusableReply`."""
        signature = cast(Signature, self._predictor.signature)
        outputs = self._adapter.read(signature, reply, cut)
        if self._check:
            self._check(dspy.Prediction(**outputs))
        return self._adapter.write(signature, outputs)

    async def put(self, client: Client, count: Callable[[Usage], None]) -> str:
        """A checked reply, after at most one bad one."""
        call, cut = self.call, False
        try:
            text, cut = await client.reply(call, count)
            return self.read(text, cut)
        except UnusableReply as error:
            again = replace(
                call,
                turns=(*call.turns[:-1], call.turns[-1] + RETRY_HINT.format(why=error)),
                limit=call.limit * 2 if cut else call.limit,
                temperature=RETRY_TEMPERATURE,
            )
        return self.read(*await client.reply(again, count))
