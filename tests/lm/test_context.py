import asyncio

import pytest

from storm.core.errors import UsageError
from storm.core.settings import Settings, load
from storm.lm import context
from storm.lm.backends import Backends
from storm.lm.catalogue import price_of
from storm.lm.routes import resolve
from tests.mocks.chat import ChatServer, Fault, script

OTHER = {"id": "other", "context_length": 1, "loaded_context_length": 1}


@pytest.fixture
def server():
    with ChatServer(script("Unused.")) as server:
        yield server


async def ask(url, progress):
    settings = load({"model": "tiny", "api_base": url})
    return await Backends(settings, progress).context_tokens(resolve("tiny", url), settings)


@pytest.mark.parametrize(
    ("path", "page", "size"),
    [
        ("/v1/models", {"data": [OTHER, {"id": "tiny", "context_length": 8192}]}, 8192),
        ("/v1/models", [OTHER, {"id": "tiny", "context_length": 8192}], 8192),
        ("/v1/models", {"data": [{"id": "tiny", "context_window": 8192}]}, 8192),
        ("/v1/models", {"data": [{"id": "a.gguf", "meta": {"n_ctx": 8192}}]}, 8192),
        ("/props", {"default_generation_settings": {"n_ctx": 8192}}, 8192),
        ("/api/v0/models", {"data": [OTHER, {"id": "tiny", "loaded_context_length": 8192}]}, 8192),
        ("/api/ps", {"models": [{"name": "tiny:latest", "context_length": 8192}]}, 8192),
        ("/api/ps", {"models": []}, 4096),
        ("/v1/models", {"data": [{"id": "a.gguf", "meta": {"n_ctx_train": 8192}}]}, None),
        ("/v1/models", {"data": [OTHER, OTHER]}, None),
        ("/v1/models", {"data": [{"id": "tiny", "max_model_len": "many"}, 7]}, None),
        ("/props", {"default_generation_settings": {"n_ctx": 0}}, None),
        ("/v1/models", Fault(raw=b"<html>\xff"), None),
        ("/v1/models", Fault(401), None),
        ("/v1/models", Fault(drop=True), None),
    ],
)
async def test_each_server_tells_its_context_in_its_own_way(server, progress, path, page, size):
    server.pages[path] = page
    assert await ask(server.url, progress) == size


async def test_a_silent_or_absent_server_tells_nothing(progress, monkeypatch):
    monkeypatch.setattr(context, "SECONDS", 0.05)
    with ChatServer(script("Unused.")) as server:
        server.pages["/v1/models"] = Fault(hang=True)
        assert await ask(server.url, progress) is None
    assert await ask(server.url, progress) is None


async def test_it_is_asked_once_with_the_key_and_query_of_a_call(server, progress, monkeypatch):
    monkeypatch.setenv("STORM_API_KEY", "key-123")
    server.context = 32768
    settings = load({"api_base": f"{server.url}?team=7"})
    backends, route = Backends(settings, progress), resolve("tiny", settings.api_base)
    sizes = await asyncio.gather(*(backends.context_tokens(route, settings) for _ in range(3)))
    assert sizes == [32768] * 3
    (lookup,) = server.lookups
    assert (lookup.path, lookup.headers["authorization"]) == ("/v1/models?team=7", "Bearer key-123")


async def test_a_server_that_the_user_has_not_allowed_is_not_asked(server, progress, monkeypatch):
    monkeypatch.setenv("STORM_API_KEY", "key-123")
    settings = Settings(api_base=server.url)
    backends, route = Backends(settings, progress), resolve("tiny", server.url)
    assert await backends.context_tokens(route, settings) is None
    assert server.lookups == []
    with pytest.raises(UsageError, match="not allowed"):
        await backends.client(route, settings)


def test_a_price_needs_no_key():
    assert price_of(resolve("openai/gpt-4o-mini", None)) == pytest.approx((0.15, 0.6))
    for name in ("vertex_ai/claude-haiku-4-5", "bedrock/openai.gpt-oss-20b-1:0", "azure/gpt-4o"):
        assert price_of(resolve(name, None)).prompt > 0
    assert price_of(resolve("gpt-4o-mini", "http://localhost:8000")) is None
    assert price_of(resolve("ollama/any", None), (1, 2)) == (1, 2)
    assert price_of(resolve("local", None), (1, 2)) is None
