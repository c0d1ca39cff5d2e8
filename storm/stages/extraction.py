"""The model's part in `storm extract`: one field at a time, from a few passages."""

from typing import Any

import dspy

from storm.lm.models import Models
from storm.lm.schemas import Schema


class ExtractField(dspy.Signature):
    """Fill in the wanted field from the passages alone. For each value, first copy the words that \
state it as the quote, then copy the value itself from that quote. Leave both empty if the \
passages don't state it."""

    passages: list[str] = dspy.InputField()
    wanted: list[str] = dspy.InputField()
    found: dict[str, Any] = dspy.OutputField()


class Extractor(dspy.Module):
    def __init__(self) -> None:
        super().__init__()
        self.extract = dspy.Predict(ExtractField)

    async def aforward(
        self, models: Models, passages: list[str], wanted: list[str], shape: Schema, limit: int
    ) -> dict[str, Any]:
        """What the model proposes, in about this `shape`. Nothing in it has been checked."""
        reply = await models.ask(
            "ingest",
            self.extract,
            limit=limit,
            shape={"found": shape},
            passages=passages,
            wanted=wanted,
        )
        return dict(reply.found)
