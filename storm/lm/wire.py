"""One request to one model, in its provider's dialect, through DSPy's own clients."""

import os
import sys
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit

import orjson
from dspy import lm15
from dspy._vendor.lm15.transports import StdlibAsyncTransport, TransportRequest

from storm.core.errors import UsageError
from storm.lm import engine, schemas
from storm.lm.limits import Price
from storm.lm.routes import Route

# Words of a refusal that name the option it is about.
OPTIONS = {
    "temperature": ("temperature",),
    "max_tokens": ("max_completion_tokens",),
    "reasoning": ("reasoning", "thinking"),
    "schema": ("response_format", "schema", "grammar"),
}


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


class _Transport(StdlibAsyncTransport):
    """Adds what the user wrote into the address, and sends no key where there is none."""

    def __init__(self, route: Route, key: str, timeout: float) -> None:
        # A proxy in the environment must not see prompts that are meant for this machine.
        nearby = urlsplit(route.url).hostname in ("localhost", "127.0.0.1", "::1", "0.0.0.0")
        # The caller's deadline covers the whole call; a read's would allow an endless trickle.
        # The limiter alone holds calls back, since a wait for a connection would count as a hang.
        super().__init__(
            read_timeout=timeout + 1, max_connections=sys.maxsize, trust_env=not nearby
        )
        self._route, self._key = route, key

    def stream(self, request: TransportRequest) -> Any:
        headers = request.headers
        if not self._key:
            headers = [(name, value) for name, value in headers if name.lower() != "authorization"]
            if self._route.login:
                headers.append(("Authorization", f"Basic {self._route.basic}"))
        url = f"{request.url}?{self._route.query}" if self._route.query else request.url
        return super().stream(replace(request, url=url, headers=headers))


class Wire:
    def __init__(self, route: Route, key: str, timeout: float) -> None:
        if route.hosted and not key:
            raise UsageError(
                f"The model {route.provider}/{route.model} needs a key. Set "
                f"{route.key_variables[0]}, or use --model local, which needs none."
            )
        if not (key.isascii() and key.isprintable()):
            raise UsageError(f"{route.key_variables[0]} holds stray characters. Copy it again.")
        self.route, self._key = route, key
        self._transport = _Transport(route, key, timeout)
        self._facts = _look_up(route) if route.hosted else {}
        self.dropped: set[str] = set()  # options that this model has refused
        # A hosted model that the map doesn't know is new, and new models think.
        self.thinks = route.hosted and (not self._facts or "supports_reasoning" in self._facts)

    @property
    def price(self) -> Price | None:
        rates = [self._facts.get(f"{side}_cost_per_token") for side in ("input", "output")]
        return None if None in rates else Price(*(1e6 * (rate or 0) for rate in rates))

    def headroom(self, limit: int) -> int:
        """Larger models are wordier, and their reasoning counts against the cap."""
        if self.route.provider == "local":
            return limit + (1024 if self.thinks else 0)
        cap = max(4 * limit, 1024) if self.route.hosted else 2 * limit
        cap += (8192 if self.route.hosted else 4096) if self.thinks else 0
        return min(cap, int(self._facts.get("max_output_tokens") or cap))

    def request(self, call: Call, cap: int) -> tuple[lm15.Request, set[str]]:
        """The request, and which of `OPTIONS` it could go without."""
        provider, system = self.route.provider, call.system
        config: dict[str, Any] = {"max_tokens": cap}
        used = {"max_tokens"} if provider == "server" else set()
        if self.thinks and provider in ("openai", "gemini"):
            used.add("reasoning")
        elif provider != "local":
            used.add("temperature")
        if call.schema and provider != "local":
            used.add("schema")
        used -= self.dropped
        if provider == "local":
            rules = {"grammar": engine.grammar(call.schema)} if call.schema else {}
            extensions = {**call.sampler, **rules} or None
            config |= {"temperature": call.temperature, "seed": 0, "extensions": extensions}
        elif call.schema and "schema" in used:
            schema = schemas.for_provider(call.schema, provider)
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
        messages = tuple(
            lm15.Message.assistant(text) if number % 2 else lm15.Message.user(text)
            for number, text in enumerate(call.turns)
        )
        model = "local" if provider == "local" else self.route.model
        request = lm15.Request(
            model=model, system=system, messages=messages, config=lm15.Config(**config)
        )
        return request, used

    async def send(self, request: lm15.Request) -> lm15.Response:
        reach: dict[str, Any] = {
            "api_key": self._key or "none",
            "base_url": self.route.url,
            "transport": self._transport,
        }
        match self.route.provider:
            case "openai":
                return await lm15.AsyncOpenAILM(**reach).complete(request)
            case "anthropic":
                return await lm15.AsyncAnthropicLM(**reach).complete(request)
            case "gemini":
                return await lm15.AsyncGeminiLM(**reach).complete(request)
        compat = lm15.OpenAIChatCompat(
            instruction_role="system",
            max_tokens_field="max_completion_tokens"
            if "max_tokens" in self.dropped
            else "max_tokens",
        )
        return await lm15.AsyncOpenAIChatLM(**reach, compat=compat).complete(request)

    async def close(self) -> None:
        await self._transport.aclose()


def use_bundled_prices() -> None:
    """Without this, DSPy downloads a price map."""
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"


def _look_up(route: Route) -> dict[str, Any]:
    from dspy.clients.model_metadata import model_info

    use_bundled_prices()
    return {key: value for key, value in model_info(route.provider, route.model).items() if value}
