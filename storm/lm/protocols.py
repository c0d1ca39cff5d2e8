"""Send one request in its provider's protocol. DSPy speaks them all, except Ollama's own."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any

import httpx
import orjson
from dspy import lm15

from storm.core.errors import UsageError
from storm.lm.routes import Route
from storm.lm.transport import Transport

LONGEST_PAGE = 1000  # characters kept of an error that is no JSON, such as a gateway's HTML


class Protocols:
    def __init__(self, route: Route, key: str) -> None:
        if route.hosted and not (key or route.cloud):
            raise UsageError(
                f"The model {route.provider}/{route.model} needs a key. Set "
                f"{route.key_variables[0]}, or use --model local, which needs none."
            )
        self._route, self._transport = route, Transport(route, key)
        self._client: Any = None
        self._making = asyncio.Lock()
        if route.hosted:
            name = route.dspy_provider
            config = lm15.RouterConfig(
                api_keys={name: key} if key else None,
                base_urls={name: route.url} if route.url else None,
                transport=self,
            )
            self._router = lm15.AsyncLMRouter(config)

    def enforces_schemas(self) -> bool:
        """DSPy leaves a schema out where it knows that the service would ignore it."""
        if not self._route.hosted:
            return True
        wanted = {"type": "json_schema", "name": "reply", "schema": {"type": "object"}}
        trial = lm15.Request(
            model=f"{self._route.dspy_provider}:{self._route.model}",
            messages=(lm15.Message.user("?"),),
            config=lm15.Config(response_format=wanted),
        )
        with suppress(lm15.LM15Error):
            return all(each.field != "config.response_format" for each in self._router.plan(trial))
        return False

    async def hosted(self, request: lm15.Request) -> lm15.Response:
        async with self._making:
            if not self._client:  # finding a cloud's settings may run its command-line tool
                name = f"{self._route.dspy_provider}:{self._route.model}"
                self._client = await asyncio.to_thread(self._router.lm, name)
        return await self._client.complete(request)

    async def chat(self, request: lm15.Request, limit_field: str) -> lm15.Response:
        compat = lm15.OpenAIChatCompat(instruction_role="system", max_tokens_field=limit_field)
        client = lm15.AsyncOpenAIChatLM(
            api_key="none", base_url=self._route.url, transport=self, compat=compat
        )
        return await client.complete(request)

    async def ollama(self, request: lm15.Request, context: int) -> lm15.Response:
        """Its OpenAI-compatible API can't set the context, and cuts a long prompt in silence."""
        config = request.config
        turns = [("system", request.system), *((m.role, m.text) for m in request.messages)]
        options = {"num_ctx": context, "num_predict": config.max_tokens}
        body = {
            "model": request.model,
            "messages": [{"role": role, "content": text} for role, text in turns if text],
            "options": options | {"temperature": config.temperature or 0},
            **dict.fromkeys(("stream", "think", "truncate", "shift"), False),
            **({"format": config.response_format["schema"]} if config.response_format else {}),
        }
        url = f"{self._route.url.removesuffix('/v1')}/api/chat"
        response = await self._transport.send("POST", url, orjson.dumps(body))
        if not response.is_success:
            raise lm15.ProviderError(_error_in(response)["message"], status=response.status_code)
        match answer := response.json():
            case {"message": {"content": str(text), **rest}}:
                message = {"content": text, "reasoning": rest.get("thinking")}
            case _:
                raise ValueError("no message")
        choice = {"message": message, "finish_reason": answer.get("done_reason")}
        usage = {
            "prompt_tokens": answer.get("prompt_eval_count"),
            "completion_tokens": answer.get("eval_count"),
        }
        return lm15.response_from_openai_chat(
            {"model": request.model, "choices": [choice], "usage": usage}
        )

    @asynccontextmanager
    async def stream(self, request: Any) -> AsyncIterator["_Answer"]:
        """What DSPy's clients ask of a transport."""
        response = await self._transport.send(
            request.method, request.url, request.body, request.headers
        )
        status, body = response.status_code, response.content
        if response.is_error:
            body = orjson.dumps({"error": _error_in(response)})
        yield _Answer(status, response.reason_phrase, response.headers.multi_items(), body)

    async def close(self) -> None:
        await self._transport.close()


@dataclass(frozen=True)
class _Answer:
    status: int
    reason: str
    headers: list[tuple[str, str]]
    body: bytes
    http_version: str = "HTTP/1.1"

    async def read(self) -> bytes:
        return self.body


def _error_in(response: httpx.Response) -> dict[str, Any]:
    """An error in OpenAI's form, with the server's whole reason on one line as its message.

    DSPy would lose a reason given in another form, and adds its own advice after an empty line.
    """
    try:
        error = orjson.loads(response.content)
    except ValueError:
        error = response.text[:LONGEST_PAGE]
    if isinstance(error, list) and error:  # Google's OpenAI-compatible API
        error = error[0]
    if isinstance(error, dict) and isinstance(error.get("error"), dict):
        error = error["error"]
    if not isinstance(error, dict):
        error = {"message": error}
    reason = next(filter(None, map(error.get, ("message", "Message", "detail", "error"))), "")
    match error:
        case {"metadata": {"raw": upstream}}:  # OpenRouter's own message says only who failed
            reason = f"{reason}: {upstream}"
    return error | {"message": " ".join(str(reason).split()) or response.reason_phrase}
