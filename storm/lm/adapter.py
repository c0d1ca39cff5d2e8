"""A DSPy adapter that adds almost no tokens, because on a CPU every token is waiting time."""

import re
from collections.abc import Mapping
from typing import Any

import dspy
from dspy.adapters import Prompt
from dspy.lm15 import Message
from dspy.utils.exceptions import AdapterParseError
from pydantic_core import to_json

from storm.core.errors import UnusableReply
from storm.lm import replies, schemas

Signature = type[dspy.Signature]
Values = dict[str, Any]

# A server would read such a tag in a source's text as the end of our turn.
_CONTROL_TOKEN = re.compile(r"<\|(?=\w+\|>)")


class LeanAdapter(dspy.Adapter):
    """Instructions, then `Field name: value` lines. One `str` output is text; others are JSON."""

    def __init__(self, shape: schemas.Shape | None = None) -> None:
        super().__init__()
        self.shape = shape or {}

    def __call__(
        self, lm: Any, lm_kwargs: Values, signature: Signature, demos: list[Values], inputs: Values
    ) -> list[Values]:
        options = self._response_format(signature) | lm_kwargs
        return list(super().__call__(lm, options, signature, demos, inputs))

    async def acall(
        self, lm: Any, lm_kwargs: Values, signature: Signature, demos: list[Values], inputs: Values
    ) -> list[Values]:
        options = self._response_format(signature) | lm_kwargs
        return list(await super().acall(lm, options, signature, demos, inputs))

    def _response_format(self, signature: Signature) -> Values:
        if (schema := schemas.schema_of(signature, self.shape)) is None:
            return {}
        wanted = {"name": "reply", "schema": schema, "strict": True}
        return {"response_format": {"type": "json_schema", "json_schema": wanted}}

    def format(self, signature: Signature, demos: list[Values], inputs: Values) -> Prompt:
        schema = schemas.schema_of(signature, self.shape)
        messages = []
        for demo in demos:
            if all(name in demo for name in signature.output_fields):
                answer = self.write(signature, {k: demo[k] for k in signature.output_fields})
                messages += [Message.user(render(signature, demo)), Message.assistant(answer)]
        keys = f"\nJSON: {schemas.sketch(schema)}" if schema else ""
        messages.append(Message.user(render(signature, inputs)))
        return Prompt(system=signature.instructions + keys, messages=tuple(messages))

    def parse(self, signature: Signature, completion: str) -> Values:
        try:
            return self.read(signature, completion)
        except UnusableReply as error:
            raise AdapterParseError("LeanAdapter", signature, completion, str(error)) from error

    def read(self, signature: Signature, reply: str, cut: bool = False) -> Values:
        """The checked outputs of a reply, or `UnusableReply`."""
        if schemas.schema_of(signature, self.shape):
            return dict(replies.fields(reply, schemas.outputs(signature), cut))
        (name,) = signature.output_fields
        return {name: replies.text(reply, _label(name), cut)}

    def write(self, signature: Signature, outputs: Values) -> str:
        """The reply that holds these outputs and nothing else."""
        as_json = schemas.schema_of(signature, self.shape)
        return _text(outputs if as_json else next(iter(outputs.values())))


def render(signature: Signature, inputs: Mapping[str, Any]) -> str:
    """In the signature's order, so that calls that open alike share a cached prefix."""
    lines = []
    for name in signature.input_fields:
        value = inputs.get(name)
        if isinstance(value, list | tuple):
            if items := [_text(item) for item in value if item != ""]:
                lines += [f"{_label(name)}:", *(re.sub(r"\s*\n\s*", " ", item) for item in items)]
        elif value not in (None, "", {}):
            lines.append(f"{_label(name)}: {_text(value)}")
    # Some providers refuse an empty turn.
    return _CONTROL_TOKEN.sub("< |", "\n".join(lines)) or "Begin."


def _label(name: str) -> str:
    return name.replace("_", " ").capitalize()


def _text(value: object) -> str:
    if isinstance(value, str):
        return value.encode(errors="replace").decode()  # no provider takes a lone surrogate
    return to_json(value).decode()
