"""How large a context a chat server says it has. OpenAI's protocol has no field for it."""

import asyncio
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

from storm.core.errors import UsageError
from storm.lm.routes import Route
from storm.lm.transport import Disconnected, Transport

SECONDS = 5.0  # for all the questions together
# In /models: vLLM and SGLang; OpenRouter and Together; Groq; Mistral; LiteLLM's proxy.
FIELDS = (
    "max_model_len",
    "context_length",
    "context_window",
    "max_context_length",
    "max_input_tokens",
)
OLLAMA_LEAST = 4096  # what it loads a model with, unless told otherwise or given a large GPU


async def reported_by(route: Route) -> int | None:
    with suppress(Disconnected, TimeoutError, UsageError):  # the first call will name the cause
        transport = Transport(route, route.key)
        try:
            async with asyncio.timeout(SECONDS):
                return await _ask(transport, route)
        finally:
            await transport.close()
    return None


async def _ask(transport: Transport, route: Route) -> int | None:
    async def get(url: str) -> Any:
        response = await transport.send("GET", url)
        with suppress(ValueError, RecursionError):
            return response.json() if response.is_success else None
        return None

    root = route.url.removesuffix("/v1")
    listed = _entry(await get(f"{route.url}/models"), route.model)
    sizes = (_size(listed, field) for field in FIELDS)
    if size := next(filter(None, sizes), _size(listed, "meta", "n_ctx")):
        return size
    llama_cpp = await get(f"{root}/props?{urlencode({'model': route.model})}")
    if size := _size(llama_cpp, "default_generation_settings", "n_ctx"):
        return size
    lm_studio = _entry(await get(f"{root}/api/v0/models"), route.model)
    if size := _size(lm_studio, "loaded_context_length"):
        return size
    ollama = await get(f"{root}/api/ps")
    if not isinstance(loaded := _at(ollama, "models"), list):
        return None
    names = (route.model, f"{route.model}:latest")
    sizes = (_size(model, "context_length") for model in loaded if _at(model, "name") in names)
    return next(sizes, None) or OLLAMA_LEAST


def _entry(listing: Any, model: str) -> Any:
    """The model's own entry, or the only one: a server with one model may take any name."""
    entries = _at(listing, "data") or listing
    if not isinstance(entries, list):
        return None
    only = entries[0] if len(entries) == 1 else None
    return next((entry for entry in entries if _at(entry, "id") == model), only)


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _size(value: Any, *keys: str) -> int | None:
    size = _at(value, *keys)
    return size if type(size) is int and size > 0 else None
