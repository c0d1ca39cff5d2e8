"""What to ask of one model: the options that it takes and the room that it needs, as learnt."""

import math
import re
from dataclasses import dataclass
from typing import Any

import orjson
from dspy import lm15

from storm.lm import catalogue, engine, schemas
from storm.lm.faults import Fault
from storm.lm.protocols import Protocols
from storm.lm.routes import Route

# Words of a refusal that name the option it is about.
OPTIONS = {
    "temperature": r"temperature",
    "max_tokens": r"max_completion_tokens",
    "reasoning": r"reasoning|thinking",
    "schema": r"response_format|schema|grammar",
    "system": r"\broles?\b|\bsystem.?(message|prompt|instruction)|developer instruction",
}
THINKING_ROOM = {"local": 1024, "ollama": 4096}  # tokens
LARGE_THINKING_ROOM = 8192
OLLAMA_CONTEXT_STEP = 8192  # Ollama loads the model again for each new size, so they are few


@dataclass(frozen=True)
class Call:
    system: str
    turns: tuple[str, ...]  # the user's and the assistant's by turns, ending with the user's
    schema: schemas.Schema | None
    limit: int
    sampler: dict[str, object]
    temperature: float = 0

    @property
    def size(self) -> int:
        """Prompt tokens, guessed on the high side."""
        return sum(len(text.encode()) // 3 + 8 for text in (self.system, *self.turns))


class Wire:
    def __init__(self, route: Route, key: str) -> None:
        self.route, self._protocols = route, Protocols(route, key)
        facts = catalogue.facts_of(route)
        # Options that this model has refused.
        self._dropped = set() if self._protocols.enforces_schemas() else {"schema"}
        self._highest_cap: float = facts.get("max_output_tokens", math.inf)
        self._ollama_context = 0
        # A hosted model that the map doesn't know is new, and new models think.
        self.thinks = route.hosted and (not facts or "supports_reasoning" in facts)

    def headroom(self, limit: int) -> int:
        """Larger models are wordier, and their reasoning counts against the cap."""
        provider = self.route.provider
        cap = limit if provider == "local" else 2 * limit + (1024 if self.route.hosted else 0)
        if self.thinks:  # a long answer takes longer thought
            cap += THINKING_ROOM.get(provider, LARGE_THINKING_ROOM + limit)
        return int(min(cap, self._highest_cap))

    def options(self, call: Call) -> set[str]:
        """Which of `OPTIONS` a request for this call has now, and could go without."""
        used = {"system"} if call.system else set()
        if self.route.provider == "server":
            used.add("max_tokens")
        if self.route.provider != "local":
            reasons = self.thinks and self.route.dialect in ("openai", "gemini")
            used.add("reasoning" if reasons and "reasoning" not in self._dropped else "temperature")
            used |= {"schema"} if call.schema else set()
        return used - self._dropped

    def adapt(self, fault: Fault, call: Call, options: set[str], cap: int) -> bool:
        """Learn from the refusal of a request with these options and cap. True if it helps."""
        if fault.kind == "cap too high" and (highest := fault.highest_cap(cap)):
            self._highest_cap = min(self._highest_cap, highest)
            return True
        if fault.kind == "overflow" and self.route.provider == "ollama":
            # `size` is low for text such as figures, but no token is shorter than a byte.
            asked = self._ollama_context
            return self._context_for(min(2 * asked, 3 * call.size + cap)) > asked
        maybe_invalid = fault.kind == "failing" and fault.status == 500  # as a chat template fails
        if fault.kind not in ("invalid", "cap too high") and not maybe_invalid:
            return False
        named = [
            name
            for name, words in OPTIONS.items()
            if name in options and re.search(words, fault.reason, re.IGNORECASE)
        ]
        # Servers have many ways to say that they know no response_format.
        if not named and fault.kind == "invalid" and "schema" in options:
            named = ["schema"]
        self._dropped.update(named[:1])
        self.thinks |= named[:1] == ["max_tokens"]  # only reasoning models refuse that name
        return bool(named)

    async def send(self, call: Call, cap: int) -> lm15.Response:
        request = self._request(call, cap)
        if self.route.hosted:
            return await self._protocols.hosted(request)
        if self.route.provider == "ollama":
            return await self._protocols.ollama(request, self._context_for(call.size + cap))
        field = "max_completion_tokens" if "max_tokens" in self._dropped else "max_tokens"
        return await self._protocols.chat(request, field)

    async def close(self) -> None:
        await self._protocols.close()

    def _context_for(self, tokens: int) -> int:
        needed = math.ceil(tokens / OLLAMA_CONTEXT_STEP) * OLLAMA_CONTEXT_STEP
        self._ollama_context = max(self._ollama_context, needed)
        return self._ollama_context

    def _request(self, call: Call, cap: int) -> lm15.Request:
        provider, system, used = self.route.provider, call.system, self.options(call)
        config: dict[str, Any] = {"max_tokens": cap}
        if provider == "local":
            rules = {"grammar": engine.grammar(call.schema)} if call.schema else {}
            extensions = {**call.sampler, **rules} or None
            config |= {"temperature": call.temperature, "seed": 0, "extensions": extensions}
        elif call.schema and "schema" in used:
            schema = schemas.for_dialect(call.schema, self.route.dialect)
            wanted = {"type": "json_schema", "name": "reply", "schema": schema, "strict": True}
            config["response_format"] = wanted
        elif call.schema:
            system += (
                f"\nReply with JSON only, in this schema: {orjson.dumps(call.schema).decode()}"
            )
        if "temperature" in used:
            config["temperature"] = call.temperature
        if "reasoning" in used:
            config["reasoning"] = lm15.Reasoning("low")
        if provider == "openai":
            config["store"] = False
        first, *later = call.turns
        if "system" in self._dropped:
            system, first = "", f"{system}\n\n{first}"
        messages = tuple(
            lm15.Message.assistant(text) if number % 2 else lm15.Message.user(text)
            for number, text in enumerate((first, *later))
        )
        return lm15.Request(
            model="local" if provider == "local" else self.route.model,
            system=system or None,
            messages=messages,
            config=lm15.Config(**config),
        )
