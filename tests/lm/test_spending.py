import asyncio
import re
import threading

import pytest

from storm.core.errors import BudgetSpent
from storm.core.settings import Settings
from storm.core.steps import Steps
from storm.lm.limits import Budget, Price
from storm.lm.models import Backends, Models
from tests.mocks import zephyr
from tests.mocks.chat import ChatServer, in_groups, script

GOOD = "The Moon pulls the sea."


async def test_runs_and_models_of_one_provider_share_its_limit(say, progress, tmp_path):
    reply, peaks = in_groups(2, GOOD)
    with ChatServer(reply) as server:
        pages = [Settings(model=name, api_base=server.url, concurrency=2) for name in "abc"]
        async with Backends(pages[0], progress) as shared:
            runs = [Models(page, Steps(tmp_path / page.model), shared, progress) for page in pages]
            await asyncio.gather(*(say(run, f"Topic {n}") for run in runs for n in range(4)))
    assert {request["model"] for request in server.requests} == set("abc")
    assert set(peaks) == {2}


async def test_nothing_but_the_setting_limits_concurrency(run, say):
    everyone = threading.Barrier(110, timeout=30)

    def reply(_):
        everyone.wait()
        return GOOD

    with ChatServer(reply) as server:
        models = run(server, concurrency=110)
        await asyncio.gather(*(say(models, f"Topic {number}") for number in range(110)))
    assert not everyone.broken


async def test_usage_is_listed_in_the_order_of_the_stages(run, say):
    with ChatServer(script(GOOD)) as server:
        models = run(server)
        for stage in ("article", "personas", "outline"):
            await say(models, stage=stage)
    assert list(models.usage) == ["personas", "outline", "article"]


async def test_once_a_call_is_refused_no_smaller_one_is_sent(run, say):
    with ChatServer(script(GOOD)) as server:
        models = run(server, max_tokens=500)
        for topic in ("Tides " * 500, "Tides"):
            with pytest.raises(BudgetSpent):
                await say(models, topic)
    assert server.requests == []


async def test_a_run_stops_only_when_no_call_is_in_flight():
    budget = Budget(None, 0.01)
    async with budget.hold(10, 10, 10, None):
        stopping = asyncio.create_task(budget.stop(10, Price(1, 1)))
        await asyncio.sleep(0)
        assert not stopping.done()
    with pytest.raises(BudgetSpent, match="--max-cost"):
        await stopping


def test_a_cost_limit_stops_a_run_and_the_summary_prices_each_stage(model, storm, monkeypatch):
    zephyr.write()
    monkeypatch.delenv("STORM_API_BASE")
    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    command = ("research", zephyr.TOPIC, "-s", "docs", "--model", "openai/gpt-4o-mini")
    stopped = storm(*command, "--max-cost", 0.0003)
    assert stopped.code == 5
    assert "--max-cost" in stopped.err
    paid = [request.turns for request in model.requests]
    assert paid
    resumed = storm(*command)
    assert resumed.code == 0
    assert not any(request.turns in paid for request in model.requests[len(paid) :])
    priced = re.findall(r"(?m)^  (\w+) .* tokens, \$0\.\d+$", resumed.out)
    assert priced[-2:] == ["outline", "article"]
