"""How real servers refuse, think and queue. The refusals have the words that they really use."""

import asyncio
import json
import threading
import time
from contextlib import nullcontext

import pytest

from storm.core.errors import ModelError
from storm.lm import client
from storm.lm.client import Overflow
from tests.mocks.chat import ChatServer, Fault, in_groups, script

GOOD = "The Moon pulls the sea."
QUOTES = [f"[{number}] The tide is high." for number in range(1, 9)]
GEMINI_QUOTA = (
    "You exceeded your current quota, please check your plan and billing details. For more "
    "information on this error, head to: https://ai.google.dev/gemini-api/docs/rate-limits.\n\n"
    "* Quota exceeded for metric: generativelanguage.googleapis.com/generate_content_free_tier_"
    "input_token_count, limit: 250000\nPlease retry in 39.8s."
)


def raw(status, body):
    return Fault(status, raw=json.dumps(body).encode())


@pytest.fixture
def hosted(run, monkeypatch):
    def start(server, model, **settings):
        vendor = model.partition("/")[0].upper()
        monkeypatch.setenv(
            "OLLAMA_HOST" if vendor == "OLLAMA" else f"{vendor}_BASE_URL", server.url
        )
        monkeypatch.setenv(f"{vendor}_API_KEY", "key-123")
        return run(model=model, **settings)

    monkeypatch.delenv("OLLAMA_NUM_PARALLEL", raising=False)
    return start


@pytest.mark.parametrize(
    ("model", "fault"),
    [
        ("gemini/gemini-2.5-flash", Fault(429, GEMINI_QUOTA)),
        ("anthropic/claude-haiku-4-5", Fault(429, "Reduce the prompt length: too many tokens.")),
        ("groq/any", Fault(429, "Too many tokens, please wait before trying again.")),
        ("groq/any", Fault(503, "No replica has this context length free.")),
        ("openrouter/any", raw(200, {"error": {"code": 429, "message": "Too many tokens."}})),
    ],
)
async def test_a_passing_fault_that_speaks_of_tokens_costs_no_evidence(hosted, say, model, fault):
    with ChatServer(script(fault, GOOD)) as server:
        assert await say(hosted(server, model), quotes=QUOTES) == GOOD
    assert server.requests[0] == server.requests[1]


@pytest.mark.parametrize(
    ("model", "fault", "shown"),
    [
        ("gemini/any", Fault(429, GEMINI_QUOTA), " ".join(GEMINI_QUOTA.split())),
        ("gemini/any", Fault(403, "Your token exceeds its limit of scopes."), "limit of scopes."),
        ("openai/any", Fault(403, "Country not supported. " * 20 + "See key-123."), "See ***."),
        ("openai/any", Fault(429, "Add credit.", code="insufficient_quota"), "payment (Add credit"),
        ("groq/any", Fault(413, "(TPM): Limit 6000", code="rate_limit_exceeded"), "Limit 6000"),
        ("groq/any", raw(403, {"detail": "Not for this team."}), "Not for this team."),
        ("groq/any", raw(403, {"message": "x-amz-security-token:abc end"}), "token:*** end"),
        ("groq/any", raw(429, [{"error": {"message": "Daily limit."}}]), "(Daily limit.)"),
        ("groq/any", Fault(403, raw=b"Blocked by \x1b[2Jthe firewall"), "by [2Jthe firewall"),
        (
            "openrouter/any",
            raw(429, {"error": {"message": "Provider error", "metadata": {"raw": "Busy."}}}),
            "Provider error: Busy.",
        ),
        ("ollama/any", Fault(404, "model 'any' not found"), "`ollama pull any`"),
        ("ollama/any", Fault(500, "model requires more system memory"), "more system memory"),
    ],
)
async def test_the_reason_is_shown_whole(hosted, say, model, fault, shown):
    with ChatServer(script(fault)) as server, pytest.raises(ModelError) as caught:
        await say(hosted(server, model), quotes=QUOTES)
    assert shown in str(caught.value)
    assert not isinstance(caught.value, Overflow)
    assert all(sent == server.requests[0] for sent in server.requests)


@pytest.mark.parametrize(
    "fault",
    [
        Fault(400, "This template has no system role"),
        raw(400, {"object": "error", "message": "System role not supported", "code": 400}),
        Fault(500, "Conversation roles must alternate user/assistant/user/assistant/..."),
        Fault(400, "Developer instruction is not enabled for models/gemma-3-27b-it"),
    ],
)
async def test_refused_instructions_move_into_the_user_message(run, say, name_some, fault):
    with ChatServer(lambda sent: fault if sent.system else '{"names": ["a"]}') as server:
        models = run(server)
        assert await name_some(models) == ["a"]
        await say(models)
    _, moved, later = server.requests
    assert moved.schema
    assert later.turns == [("user", "Sum up.\n\nTopic: Tides")]


@pytest.mark.parametrize(
    "spent",
    [
        Fault(text=None, finish="length"),
        Fault(text="[THINK]First", finish="length"),
        Fault(text="<|channel|>analysis<|message|>First", finish="length"),
        raw(
            200,
            {
                "choices": [{"message": {"content": "Half."}, "finish_reason": "length"}],
                "usage": {"prompt_tokens": 9, "completion_tokens": 100},
            },
        ),
        Fault(
            400,
            "Could not finish the message because max_tokens or model output limit was reached. "
            "Please try again with higher max_tokens.",
        ),
    ],
)
async def test_a_reasoning_model_behind_an_address_gets_room(run, say, spent):
    with ChatServer(lambda sent: GOOD if sent["max_tokens"] > 8000 else spent) as server:
        models = run(server)
        assert [await say(models), await say(models, "Waves")] == [GOOD, GOOD]
    assert len(server.requests) == 3


@pytest.mark.parametrize(
    "words",
    [
        "max_tokens is too large: {}. This model supports at most 4096 completion tokens.",
        "`max_tokens` must be less than or equal to `4096`, the maximum value for `max_tokens` is "
        "less than the `context_window` for this model",
        "It has a maxOutputTokens value of {} but the supported range is from 1 (inclusive) to "
        "4097 (exclusive).",
    ],
)
async def test_a_lower_limit_on_replies_is_learnt_and_is_no_full_context(run, say, words):
    def reply(sent):
        return Fault(400, words.format(sent["max_tokens"])) if sent["max_tokens"] > 4096 else GOOD

    with ChatServer(reply) as server:
        models = run(server)
        for topic in ("Tides", "Waves"):
            assert await say(models, topic, QUOTES, limit=6000) == GOOD
    assert [sent["max_tokens"] for sent in server.requests] == [12000, 4096, 4096]


async def test_headroom_is_given_up_before_evidence(run, say, progress):
    def reply(sent):
        cap, prompt = sent["max_tokens"], len(sent.user) // 4
        words = (
            f"'max_tokens' or 'max_completion_tokens' is too large: {cap}. This model's maximum "
            f"context length is 32768 tokens and your request has {prompt} input tokens."
        )
        return Fault(400, words) if cap + prompt > 32768 else GOOD

    with ChatServer(reply) as server:
        assert await say(run(server), "tide " * 20_000, limit=6000) == GOOD
    first, second = server.requests
    assert (second["max_tokens"], second.user, progress.warnings) == (6000, first.user, [])


async def test_a_large_call_has_longer_than_a_small_one(run, say, monkeypatch):
    monkeypatch.setitem(client.PACES, "server", client.Pace(0, 1e9, 1000))

    def reply(_):
        time.sleep(0.05)
        return GOOD

    with ChatServer(reply) as server:
        assert await say(run(server), limit=6000) == GOOD
        with pytest.raises(ModelError, match="no answer"):
            await say(run(server), limit=6)


async def test_time_in_a_servers_queue_is_no_hang(run, say):
    working = threading.Lock()

    def reply(_):
        with working:
            time.sleep(0.1)
        return GOOD

    with ChatServer(reply) as server:
        models = run(server, timeout=1)
        await asyncio.gather(*(say(models, f"Topic {number}") for number in range(14)))
    assert len(server.requests) == 14


async def test_ollama_is_asked_for_a_context_that_only_grows(hosted, say, name_some):
    with ChatServer(script('{"names": ["a"]}')) as server:
        models = hosted(server, "ollama/qwen3:4b")
        assert await name_some(models) == ["a"]
        await say(models, "tide " * 20_000, limit=6000)
        await say(models)
    first = server.requests[0]
    assert [first[key] for key in ("think", "stream", "truncate", "shift")] == [False] * 4
    assert first.schema["required"] == ["names"]
    assert [sent["options"]["num_ctx"] for sent in server.requests] == [8192, 49152, 49152]
    assert models.usage["outline"].completion_tokens == 5


@pytest.mark.parametrize("largest", [131072, 8192])
async def test_ollama_overflows_only_past_the_models_own_context(hosted, say, largest):
    def reply(sent):  # a figure is a token
        fits = len(sent.user) < min(sent["options"]["num_ctx"], largest)
        return GOOD if fits else Fault(400, "the input length exceeds the context length")

    expected = pytest.raises(Overflow) if largest < 12_000 else nullcontext()
    with ChatServer(reply) as server, expected:
        assert await say(hosted(server, "ollama/any"), "7" * 12_000) == GOOD
    assert all("7" * 12_000 in sent.user for sent in server.requests)


@pytest.mark.parametrize(("parallel", "together"), [("", 1), ("3", 3)])
async def test_ollama_gets_as_many_calls_as_it_serves(hosted, say, monkeypatch, parallel, together):
    monkeypatch.setenv("OLLAMA_NUM_PARALLEL", parallel)
    reply, peaks = in_groups(together, GOOD)
    with ChatServer(reply) as server:
        models = hosted(server, "ollama/any")
        await asyncio.gather(*(say(models, f"Topic {number}") for number in range(6)))
    assert set(peaks) == {together}
