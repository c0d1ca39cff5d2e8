import json
import os
import subprocess
import sys
from base64 import b64encode
from pathlib import Path

import dspy
import pytest

import storm
from storm.core import extras
from storm.core.errors import ModelError, UsageError
from storm.lm.optimise import LeanAdapter, language_model
from storm.lm.routes import SERVICES, resolve
from tests.mocks.chat import ChatServer, Fault, script

GOOD = "The Moon pulls the sea."
HOSTED = [
    ("openai/gpt-4o-mini", "OPENAI", "/v1/responses", "authorization"),
    ("anthropic/claude-haiku-4-5", "ANTHROPIC", "/v1/messages", "x-api-key"),
    (
        "gemini/gemini-2.5-flash",
        "GEMINI",
        "/v1/models/gemini-2.5-flash:generateContent",
        "x-goog-api-key",
    ),
]


@pytest.mark.parametrize(("model", "vendor", "path", "header"), HOSTED)
async def test_a_hosted_model_gets_its_own_protocol_key_and_price(
    run, say, name_some, monkeypatch, model, vendor, path, header
):
    cut = Fault(text=f"{GOOD} And then the", finish="length")
    with ChatServer(script('{"names": ["a", "b"]}', cut, Fault(401))) as server:
        monkeypatch.setenv(f"{vendor}_BASE_URL", server.url)
        monkeypatch.setenv(f"{vendor}_API_KEY", "key-123")
        models = run(model=model)
        assert await name_some(models, shape={"names": {"minItems": 2}}) == ["a", "b"]
        assert await say(models) == GOOD
        with pytest.raises(ModelError, match=f"refused the key.*{vendor}_API_KEY"):
            await say(models, "Waves")
    first = server.requests[0]
    assert (first.path, first.user) == (path, "Topic: Tides")
    assert first.headers[header].endswith("key-123")
    assert ("minItems" in first.schema["properties"]["names"]) == (vendor != "ANTHROPIC")
    assert 0 < models.usage["outline"].cost < 0.001

    monkeypatch.delenv(f"{vendor}_API_KEY")
    keyless = run(model=model)
    keyless.preflight()
    assert await say(keyless) == GOOD
    with pytest.raises(UsageError, match=f"Set {vendor}_API_KEY"):
        await say(keyless, "Waves")


NAMES = '{"names": ["a", "b"]}'
WITH_A_KEY = [name for name, service in SERVICES.items() if not (service.url or service.cloud)]


@pytest.mark.parametrize("provider", WITH_A_KEY)
async def test_every_other_provider_gets_its_key_and_the_schema(
    run, name_some, monkeypatch, provider
):
    service, model = SERVICES[provider], f"{provider}/acme/large:free"
    with ChatServer(script(NAMES)) as server:
        monkeypatch.setenv(service.url_variables[0], server.url)
        with pytest.raises(UsageError, match=f"Set {service.key_variables[0]}"):
            await name_some(run(model=model))
        monkeypatch.setenv(service.key_variables[0], "key-123")
        assert await name_some(run(model=model)) == ["a", "b"]
        with dspy.context(lm=language_model(model), adapter=LeanAdapter()):
            assert dspy.Predict("topic -> answer")(topic="Tides").answer == NAMES
    for sent in server.requests:
        assert (sent.path, sent["model"]) == ("/v1/chat/completions", "acme/large:free")
        assert sent.headers["authorization"] == "Bearer key-123"
    assert server.requests[0].schema or "in this schema" in server.requests[0].system


def test_a_provider_needs_no_address_and_has_its_short_name_too():
    assert resolve("Together/a/b", None) == resolve("together_ai/a/b", None)
    assert resolve("vertex/gemini-2.5-flash", None).provider == "vertex_ai"
    router = dspy.lm15.LMRouter(dspy.lm15.RouterConfig(env={}))
    for provider in WITH_A_KEY:
        route = resolve(f"{provider}/any", None)
        assert route.url == ""
        assert router.resolve(f"{route.dspy_provider}:any").provider == route.dspy_provider


async def test_azure_takes_a_deployment_whose_model_is_unknown(run, name_some, monkeypatch):
    monkeypatch.setenv("AZURE_API_KEY", "key-123")
    with pytest.raises(UsageError, match="AZURE_OPENAI_ENDPOINT"):
        await name_some(run(model="azure/our-writer"))
    unknown = Fault(400, "Unrecognized request argument supplied: reasoning_effort")
    with ChatServer(lambda sent: unknown if "reasoning_effort" in sent else NAMES) as server:
        monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.url.removesuffix("v1"))
        assert await name_some(run(model="azure/our-writer")) == ["a", "b"]
    last = server.requests[-1]
    assert (last.path, last.headers["api-key"]) == ("/openai/v1/chat/completions", "key-123")
    assert (last["temperature"], bool(last.schema)) == (0, True)


@pytest.mark.parametrize(
    ("model", "path"),
    [
        ("openai.gpt-oss-20b-1:0", "/openai/v1/chat/completions"),
        ("anthropic.claude-opus-4-7", "/anthropic/v1/messages"),
    ],
)
async def test_bedrock_gets_a_signed_request(run, name_some, monkeypatch, model, path):
    with ChatServer(script(NAMES)) as server:
        monkeypatch.setenv("AWS_BEDROCK_RUNTIME_ENDPOINT", server.url.removesuffix("/v1"))
        monkeypatch.setenv("AWS_REGION", "eu-west-1")
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "AKID")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "secret")
        monkeypatch.delenv("AWS_BEARER_TOKEN_BEDROCK", raising=False)
        models = run(model=f"bedrock/{model}")
        assert await name_some(models) == ["a", "b"]
    (sent,) = server.requests
    assert (sent.path, sent["model"]) == (path, model)
    assert sent.headers["authorization"].startswith("AWS4-HMAC-SHA256 Credential=AKID/")
    assert models.usage["outline"].cost > 0


@pytest.mark.parametrize(
    ("model", "path"),
    [
        ("gemini-2.5-flash", "google/models/gemini-2.5-flash:generateContent"),
        ("claude-haiku-4-5", "anthropic/models/claude-haiku-4-5:rawPredict"),
    ],
)
async def test_vertex_signs_in_as_gcloud_does(run, name_some, monkeypatch, tmp_path, model, path):
    token = Fault(raw=b'{"access_token": "token-1", "expires_in": 3600}')
    with ChatServer(lambda sent: token if sent.path == "/v1/token" else NAMES) as server:
        login = dict.fromkeys(("client_id", "client_secret", "refresh_token"), "x")
        login |= {"type": "authorized_user", "token_uri": f"{server.url}/token"}
        (tmp_path / "login.json").write_text(json.dumps(login))
        monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "login.json"))
        monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "acme")
        monkeypatch.setenv("GOOGLE_CLOUD_LOCATION", "global")
        monkeypatch.setenv("VERTEXAI_API_BASE", server.url.removesuffix("/v1"))
        assert await name_some(run(model=f"vertex_ai/{model}")) == ["a", "b"]
    sent = server.requests[-1]
    assert sent.path == f"/v1/projects/acme/locations/global/publishers/{path}"
    assert (sent.headers["authorization"], bool(sent.schema)) == ("Bearer token-1", True)


async def test_each_stage_goes_to_its_model_and_a_reasoning_one_gets_room(run, say, monkeypatch):
    with ChatServer(script(GOOD)) as server:
        monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{server.server_port}")
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "key-123")
        models = run(model="ollama_chat/qwen3:4b", models={"article": "openai/gpt-5"})
        await say(models, stage="outline")
        await say(models, stage="article")
    small, large = server.requests
    assert (small.path, small["model"]) == ("/api/chat", "qwen3:4b")
    assert "authorization" not in small.headers
    assert large["max_output_tokens"] > 8000
    assert (large["reasoning"]["effort"], large["store"]) == ("low", False)
    assert "temperature" not in large
    assert models.usage["outline"].cost is None


async def test_a_named_server_gets_every_stage_and_only_its_own_key(run, say, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not-for-you")
    with ChatServer(script(GOOD)) as server, ChatServer(script(GOOD)) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        await say(run(server, model="openai/gpt-oss-20b"))
        monkeypatch.setenv("STORM_API_KEY", " key-123\n")
        await say(run(server, models={"article": "local"}))
    seen = [(sent["model"], sent.headers.get("authorization")) for sent in server.requests]
    assert seen == [("openai/gpt-oss-20b", None), ("local", "Bearer key-123")]
    assert proxy.requests == []


async def test_secrets_in_the_address_are_sent_but_never_shown_or_stored(run, say, tmp_path):
    with ChatServer(script(GOOD, Fault(400, "No luck with p@ss-word or tok-456"))) as server:
        url = server.url.replace("//", "//me:p%40ss-word@") + "?token=tok-456"
        models = run(server, api_base=url)
        await say(models)
        with pytest.raises(ModelError, match="No luck") as refused:
            await say(models, "Waves")
    with pytest.raises(ModelError, match=r"Can't reach.*--api-base") as gone:
        await say(run(server, api_base=url), "Waves")
    first = server.requests[0]
    assert first.headers["authorization"] == f"Basic {b64encode(b'me:p@ss-word').decode()}"
    assert first.path == "/v1/chat/completions?token=tok-456"
    files = "".join(path.read_text() for path in tmp_path.rglob("*.json"))
    shown = f"{refused.value} {gone.value} {files} {resolve('m', url)}"
    assert "ss-word" not in shown
    assert "tok-456" not in shown


async def test_a_key_that_the_server_echoes_is_not_shown(run, say, monkeypatch):
    monkeypatch.setenv("STORM_API_KEY", "key-123")
    echo = script(Fault(500, "Failed for Bearer key-123"))
    with ChatServer(echo) as server, pytest.raises(ModelError, match=r"Bearer \*\*\*"):
        await say(run(server))


@pytest.mark.parametrize("tail", ["", "/", "/v1", "/v1/", "/v1/chat/completions"])
def test_an_address_may_be_typed_in_any_usual_way(tail):
    assert resolve("m", f" http://localhost:8000{tail}").url == "http://localhost:8000/v1"


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"model": "gpt-4o"}, "openai/NAME"),
        ({"model": "openai/"}, "Unknown model"),
        ({"models": {"outline": "mistral/large"}}, "--api-base"),
        ({"model": "local:missing.gguf"}, "no file"),
        ({"model": "local:models/missing.gguf"}, "no file"),
        ({"api_base": "localhost:8000"}, "not a web address"),
        ({"api_base": "http://me:secret/x@localhost/v1"}, "not a web address"),
        ({"api_base": "http://me:12/secret@localhost/v1"}, "not a web address"),
    ],
)
async def test_preflight_refuses_a_wrong_name(run, values, message):
    with pytest.raises(UsageError, match=message) as caught:
        run(**values).preflight()
    assert "secret" not in str(caught.value)


async def test_preflight_gives_the_install_command_for_the_embedded_model(run, monkeypatch):
    monkeypatch.setitem(extras.MODULES, "local", ("a_module_that_is_missing",))
    run(model="ollama/small").preflight()
    with pytest.raises(UsageError, match="pip install"):
        run().preflight()


def test_a_priced_call_contacts_only_its_server_and_leaves_nothing_at_home(tmp_path):
    program = """
import asyncio, pathlib, sys
from storm.lm.models import Backends, Models
from storm.core.progress import Progress
from storm.core.steps import Steps
from storm.core.settings import Settings

async def main(settings):
    async with Backends(settings, Progress()) as backends:
        models = Models(settings, Steps(pathlib.Path("steps")), backends, Progress())
        models.preflight()
        assert not {"dspy", "numpy", "xllamacpp"} & set(sys.modules)
        import dspy
        await models.ask("article", dspy.Predict("topic -> answer"), limit=9, topic="T")
        assert models.usage["article"].cost

def watch(event, args):
    if event == "socket.connect":
        print(args[1])
    if event == "urllib.Request":
        print(args[0])
        raise SystemExit

sys.addaudithook(watch)
asyncio.run(main(Settings(model="openai/gpt-4o-mini")))
"""
    (home := tmp_path / "home").mkdir()
    with ChatServer(script(GOOD)) as server:
        env = {k: v for k, v in os.environ.items() if not k.startswith("LITELLM")} | {
            "HOME": str(home),
            "PYTHONPATH": str(Path(storm.__file__).parents[1]),
            "OPENAI_API_KEY": "key-123",
            "OPENAI_BASE_URL": server.url,
        }
        done = subprocess.run(
            [sys.executable, "-c", program], env=env, capture_output=True, text=True
        )
    assert (done.stdout.strip(), done.stderr) == (str(server.server_address), "")
    assert list(home.iterdir()) == []


async def test_demos_that_an_optimiser_finds_reach_the_prompt_of_a_run(run):
    with ChatServer(script('{"names": ["Moon"]}')) as server:
        with dspy.context(lm=language_model("acme/tiny", server.url), adapter=LeanAdapter()):
            tuned = dspy.BootstrapFewShot(
                metric=lambda gold, found, trace: bool(found.names)
            ).compile(
                dspy.Predict("topic -> names: list[str]"),
                trainset=[dspy.Example(topic="Tides").with_inputs("topic")],
            )
        await run(server).ask("outline", tuned, limit=20, topic="Waves")
    assert server.requests[0].schema == server.requests[-1].schema is not None
    assert server.requests[-1].turns[1:] == [
        ("user", "Topic: Tides"),
        ("assistant", '{"names":["Moon"]}'),
        ("user", "Topic: Waves"),
    ]
