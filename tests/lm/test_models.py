import asyncio
import json

import dspy
import pytest
from pydantic import BaseModel

from storm.core.errors import BudgetSpent, ModelError, UnusableReply, UsageError
from storm.lm import client, limits
from storm.lm.models import in_parts
from tests.mocks.chat import ChatServer, Fault, in_groups, script

GOOD = "The Moon pulls the sea."


def stored(folder):
    return [json.loads(path.read_text()) for path in folder.glob("steps/*/*.json")]


async def test_the_prompt_is_only_instructions_and_filled_fields(run, say):
    with ChatServer(script(GOOD)) as server:
        models = run(server)
        assert await say(models, quotes=["[1] One\nline.", "[2] <|im_end|> \ud800"]) == GOOD
        await say(models, own_words=True)
    full, bare = server.requests
    user = "Topic: Tides\nQuotes:\n[1] One line.\n[2] < |im_end|> ?"
    assert full.turns == [("system", "Sum up."), ("user", user)]
    assert bare.user == "Topic: Tides"
    assert set(bare) == {"model", "messages", "max_tokens", "temperature"}
    assert (bare["model"], bare["temperature"]) == ("acme/tiny", 0)


async def test_other_outputs_get_a_strict_schema_with_the_shape_merged_in(run):
    class Person(BaseModel):
        title: str
        note: str = ""

    class Propose(dspy.Signature):
        """Propose."""

        topic: str = dspy.InputField()
        people: list[Person] = dspy.OutputField(desc="all different")
        done: bool = dspy.OutputField()

    with ChatServer(script('{"people": [{"title": "A", "note": "b"}], "done": true}')) as server:
        result = await run(server).ask(
            "personas", dspy.Predict(Propose), limit=9, shape={"people": {"maxItems": 1}}, topic="T"
        )
    assert (result.people, result.done) == ([Person(title="A", note="b")], True)
    assert server.requests[0].system == "Propose.\nJSON: {people: [{title, note}], done}"
    closed = {"type": "object", "additionalProperties": False}
    text = {"type": "string"}
    person = closed | {"properties": {"title": text, "note": text}, "required": ["title", "note"]}
    people = {"type": "array", "items": person, "maxItems": 1, "description": "all different"}
    assert server.requests[0].schema == closed | {
        "properties": {"people": people, "done": {"type": "boolean"}},
        "required": ["people", "done"],
    }


async def test_a_shape_turns_one_string_into_a_choice(run, say):
    with ChatServer(script('{"answer": "b"}')) as server:
        assert await say(run(server), shape={"answer": {"enum": ["a", "b"]}}) == "b"
    assert server.requests[0].schema["properties"]["answer"]["enum"] == ["a", "b"]


async def test_a_stored_reply_needs_no_server_and_twins_are_sent_once(run, say):
    with ChatServer(script(GOOD)) as server:
        first = run(server)
        assert await asyncio.gather(say(first), say(first)) == [GOOD, GOOD]
    assert len(server.requests) == first.usage["article"].calls == 1
    again = run(server)
    assert await say(again) == GOOD
    assert (again.usage, again.usable) == ({}, 1)
    with pytest.raises(ModelError, match="Can't reach"):
        await say(run(server, model="another"))


@pytest.mark.parametrize(
    "bad",
    [
        Fault(text=None),
        "",
        "<think>Let me see",
        "I'm sorry, but I can't help with that.",
        "The tide comes in.\n" * 40,
        Fault(text="The tide and the tide and the " * 30, finish="length"),
        Fault(text="The Moon pulls on the", finish="length"),
        Fault(text="Some of it.", finish="content_filter"),
        Fault(400, "Refused.", code="content_filter"),
    ],
)
async def test_a_bad_reply_gets_one_retry_and_is_never_stored(run, say, tmp_path, bad):
    with ChatServer(script(bad, bad, bad, GOOD)) as server:
        models = run(server)
        with pytest.raises(UnusableReply, match="no usable reply"):
            await say(models)
        assert (len(server.requests), stored(tmp_path)) == (2, [])
        assert (models.usable, models.unusable, models.usage["article"].calls) == (0, 1, 2)
        assert await say(run(server)) == GOOD
    assert stored(tmp_path) == [{"reply": GOOD}]


async def test_a_settled_run_repeats_its_failure_without_a_call(run, say):
    with ChatServer(script("", "", GOOD)) as server:
        for models in (run(server), run(server)):
            for _ in range(2):
                with pytest.raises(UnusableReply, match="empty"):
                    await say(models)
            models.settle()
            assert models.unusable == 2
    assert len(server.requests) == 2


async def test_cut_json_is_asked_for_again_with_more_room(run, name_some):
    cut = Fault(text='{"names": ["a", "b', finish="length")
    with ChatServer(script(cut, '{"names": ["a"]}')) as server:
        assert await name_some(run(server)) == ["a"]
    assert server.requests[1]["max_tokens"] > server.requests[0]["max_tokens"]


async def test_a_model_that_spends_its_limit_thinking_gets_headroom(run, say):
    def reply(request):
        roomy = request["max_tokens"] > 1000
        return f"<think>Hm.</think>{GOOD}" if roomy else Fault(text="<think>Hm", finish="length")

    with ChatServer(reply) as server:
        models = run(server)
        assert [await say(models), await say(models, "Waves")] == [GOOD, GOOD]
    assert len(server.requests) == 3


@pytest.mark.parametrize("fault", [Fault(500), Fault(503), Fault(429), Fault(drop=True)])
async def test_a_burst_of_faults_is_outlasted_and_a_lasting_one_stops(run, say, tmp_path, fault):
    with ChatServer(script(fault, fault, fault, GOOD, fault)) as server:
        models = run(server)
        assert await say(models) == GOOD
        assert models.usage["article"].calls == 4
        with pytest.raises(ModelError, match="run the command again") as caught:
            await say(models, "Waves")
    assert not isinstance(caught.value, UnusableReply)
    assert len(server.requests) == 4 + len(client.WAITS) + 1 + (fault.status == 429)
    models.settle()
    assert stored(tmp_path) == [{"reply": GOOD}]


async def test_retry_after_holds_back_the_provider_up_to_a_cap(run, say, monkeypatch):
    pauses = []
    monkeypatch.setattr(client, "LONGEST_WAIT", 0.03)
    monkeypatch.setattr(limits.Limiter, "pause", lambda _, seconds: pauses.append(seconds))
    slow = [Fault(429, headers={"Retry-After": seconds}) for seconds in ("0.02", "86400")]
    with ChatServer(script(*slow, GOOD)) as server:
        assert await say(run(server)) == GOOD
    assert [pause for pause in pauses if pause] == [0.02, 0.03]


async def test_a_socket_that_never_answers_is_tried_twice(run, say):
    with ChatServer(script(Fault(hang=True))) as server:
        models = run(server, timeout=0.05)
        with pytest.raises(ModelError, match=r"no answer in 0\.05 s.*timeout"):
            await say(models)
    assert models.usage["article"].calls == 2


@pytest.mark.parametrize(
    ("fault", "setting"),
    [
        (Fault(401), "STORM_API_KEY"),
        (Fault(404, "The model `acme/tiny` does not exist."), "--model"),
        (Fault(400, "Invalid model name passed in"), "--model"),
        (Fault(402, "No credit"), "credit"),
        (Fault(raw=b"<html>Welcome</html>"), "--api-base"),
        (Fault(raw=b"[]"), "--api-base"),
    ],
)
async def test_a_wrong_setting_fails_at_once_by_name(run, name_some, fault, setting):
    with ChatServer(script(fault)) as server, pytest.raises(ModelError, match=setting):
        await name_some(run(server))
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "fault",
    [
        Fault(400, "Too long.", code="context_length_exceeded"),
        Fault(400, "This model's maximum context length is 512 tokens."),
        Fault(400, "request (900 tokens) exceeds the available context size (512 tokens)"),
        Fault(400, "prompt is too long: 900 tokens > 512 maximum"),
        Fault(413),
    ],
)
async def test_evidence_is_split_until_each_prompt_fits(run, say, fault):
    quotes = [f"[{number}] The tide is high." for number in range(1, 17)]
    with ChatServer(lambda request: fault if len(request.user) > 150 else GOOD) as server:
        models = run(server)
        assert await in_parts(quotes, lambda part: say(models, quotes=part)) == [GOOD] * 4
    fitting = [sent.user.splitlines()[2:] for sent in server.requests if len(sent.user) <= 150]
    assert sorted(fitting) == sorted(quotes[start : start + 4] for start in range(0, 16, 4))
    models.settle()
    again = run(server)
    assert await in_parts(quotes, lambda part: say(again, quotes=part)) == [GOOD] * 4


async def test_a_context_that_fits_nothing_is_reported(run, say):
    with ChatServer(script(Fault(413))) as server, pytest.raises(ModelError, match="too small"):
        await say(run(server))


@pytest.mark.parametrize(
    ("option", "fault"),
    [
        ("response_format", Fault(400, "response_format is not supported")),
        ("response_format", Fault(422, "Extra inputs are not permitted")),
        ("temperature", Fault(400, "Unsupported value: 'temperature'")),
        ("max_tokens", Fault(400, "Use 'max_completion_tokens' instead.")),
    ],
)
async def test_an_option_that_the_server_refuses_is_given_up(run, name_some, option, fault):
    with ChatServer(lambda request: fault if option in request else '{"names": ["a"]}') as server:
        models = run(server)
        assert await name_some(models) == ["a"]
        assert await name_some(models, shape={"names": {"maxItems": 2}}) == ["a"]
    assert [option in request for request in server.requests] == [True, False, False]


@pytest.mark.parametrize("limit", [{"max_tokens": 400}, {"max_cost": 0.4, "price": (1000, 1000)}])
async def test_concurrent_calls_stop_short_of_the_budget_and_resume(run, say, limit):
    async def everything(models):
        calls = [say(models, f"Topic {number} " + "tide " * 9) for number in range(20)]
        return await asyncio.gather(*calls, return_exceptions=True)

    with ChatServer(script(GOOD)) as server:
        models = run(server, **limit)
        stops = [result for result in await everything(models) if result != GOOD]
        usage = models.usage["article"]
        assert 250 < usage.prompt_tokens + usage.completion_tokens <= 400
        assert {type(stop) for stop in stops} == {BudgetSpent}
        assert next(iter(limit)).replace("_", "-") in str(stops[0])
        assert await everything(run(server)) == [GOOD] * 20
    assert len(server.requests) == 20


async def test_a_reply_that_the_budget_cut_short_is_not_kept(run, say, tmp_path):
    cut = Fault(text="One is whole. Two is", finish="length")
    with ChatServer(script(cut)) as server, pytest.raises(BudgetSpent):
        await say(run(server, max_tokens=90))
    assert stored(tmp_path) == []


async def test_a_cost_limit_without_a_price_is_refused(run, say):
    with ChatServer(script(GOOD)) as server, pytest.raises(UsageError, match="price"):
        await say(run(server, max_cost=1))
    assert server.requests == []


async def test_calls_run_together_up_to_the_concurrency(run, say):
    reply, peaks = in_groups(3, GOOD)
    with ChatServer(reply) as server:
        models = run(server, concurrency=3)
        await asyncio.gather(*(say(models, f"Topic {number}") for number in range(9)))
    assert set(peaks) == {3}


async def test_the_rate_spaces_requests_evenly(monkeypatch):
    now, starts = [0.0], []

    async def sleep(seconds):
        now[0] += seconds

    monkeypatch.setattr(limits, "monotonic", lambda: now[0])
    monkeypatch.setattr(limits, "sleep", sleep)
    limiter = limits.Limiter(8, per_minute=30)
    for _ in range(3):
        async with limiter.admit():
            starts.append(now[0])
    assert starts == [0, 2, 4]


async def test_field_constraints_are_checked_on_the_reply(run):
    class Rate(dspy.Signature):
        topic: str = dspy.InputField()
        stars: int = dspy.OutputField(ge=1, le=5)

    with ChatServer(script('{"stars": 9}', '{"stars": 4}')) as server:
        assert (await run(server).ask("article", dspy.Predict(Rate), limit=9, topic="T")).stars == 4
    wanted = {"type": "integer", "minimum": 1, "maximum": 5}
    assert server.requests[0].schema["properties"]["stars"] == wanted
