"""`--model agent`: the caller is the model, for every command that has one."""

import json
import re
from pathlib import Path

import pytest
import yaml
from mcp import Client

import storm as package
from storm.cli.server import server
from tests.mocks import zephyr
from tests.mocks.agent import answer, request_in, to_the_end
from tests.mocks.scribe import step_of
from tests.mocks.steps import teach

RUN = Path("runs/zephyr-queue")
AGENT = ("--model", "agent", "--json")
RESEARCH = ("research", zephyr.TOPIC, "-s", "docs", "--effort", "low")


@pytest.fixture(autouse=True)
def uncalled(model):
    zephyr.write()
    yield
    assert not model.requests and not model.lookups


@pytest.fixture
def research(storm):
    return lambda *flags: storm(*RESEARCH, *AGENT, *flags)


def steps(rounds):
    return [[step_of(request) for request in calls] for calls in rounds]


def counted():
    return json.loads((RUN / "run.json").read_text())["usage"]["calls"]


def test_an_article_is_written_in_rounds_and_each_call_counts_once(storm, research, model):
    outcome, rounds = to_the_end(research, model.scribe)
    assert outcome.code == 0, outcome.err
    assert steps(rounds)[:4] == [["screen"], ["personas"], ["questions"], ["notes"] * 3]
    assert counted() == sum(map(len, rounds))
    assert research().json["usage"]["calls"] == 0
    text = (RUN / "article.md").read_text()
    assert "port 9443.[" in text

    again, redone = to_the_end(lambda: research("--redo", "outline"), model.scribe)
    assert (again.code, steps(redone)) == (0, [["outline"]])
    assert counted() == sum(map(len, rounds)) + 1

    assert storm(*RESEARCH, "--runs-dir", "served").code == 0
    assert Path("served", RUN.name, "article.md").read_text() == text
    assert len(model.requests) == sum(map(len, rounds))
    model.requests.clear()
    model.lookups.clear()


def test_an_unanswered_call_is_named_again_and_is_no_failure(storm, research):
    [call] = research().json["calls"]
    plain = storm(*RESEARCH, "--model", "agent")
    assert plain.code == 6 and call["prompt"] in plain.out and call["reply"] in plain.out
    assert '"set_aside"' in Path(call["prompt"]).read_text().partition("# Reply")[2]
    status = storm("status", RUN, "--json").json
    assert (status["state"], status["errors"], counted()) == ("interrupted", [], 0)


@pytest.mark.parametrize("misfit", ["", "Gladly!", '{"subject": "A queue"}'])
def test_a_reply_that_does_not_fit_comes_back_with_the_reason(research, model, misfit):
    first = research().json["calls"]
    answer(first, lambda _: misfit)
    [second] = research().json["calls"]
    assert research().json["calls"] == [second] != first
    assert re.search(r"could not be used: \w.*\.", Path(second["prompt"]).read_text())
    answer([second], model.scribe)
    assert research("--until", "ingest").code == 0
    assert counted() == 2


def test_three_misfits_are_a_failure_and_the_next_run_asks_afresh(research, model):
    outcome, rounds = to_the_end(research, lambda _: "Gladly!")
    assert (outcome.code, steps(rounds), counted()) == (1, [["screen"]] * 3, 3)
    assert "no usable reply" in outcome.err
    outcome, rounds = to_the_end(lambda: research("--until", "ingest"), model.scribe)
    assert (outcome.code, steps(rounds)) == (0, [["screen"]])


def test_python_gets_the_calls_in_an_error(model):
    def research():
        return package.research(zephyr.TOPIC, sources="docs", model="agent", until="ingest")

    with pytest.raises(package.RepliesNeeded) as stop:
        research()
    assert isinstance(stop.value, package.StormError)
    [call] = stop.value.calls
    call.reply.write_text(model.scribe(request_in(call.prompt.read_text())))
    assert research().usage.calls == 1


def test_all_pages_ask_in_one_round_and_an_update_asks_too(storm, model):
    page = '[[pages]]\ntopic = "Zephyr queue"\noutput = "{0}.md"\nsources = ["docs/{0}.md"]\n'
    top = "max_perspectives = 0\nmax_turns = 1\n"
    Path("storm.toml").write_text(top + page.format("design") + page.format("overview"))
    outcome, rounds = to_the_end(lambda: storm("build", *AGENT), model.scribe)
    assert (outcome.code, steps(rounds)[0]) == (0, ["screen", "screen"])
    source = Path("docs/design.md")
    source.write_text(source.read_text().replace("listens on port 9443", "never opens port 80"))
    outcome, rounds = to_the_end(lambda: storm("build", *AGENT), model.scribe)
    assert (outcome.code, steps(rounds)) == (0, [["judge"]])
    assert "port 80" in Path("design.md").read_text()
    assert storm("build", "--check").code == 0


def test_a_forced_build_starts_afresh_only_once(storm, model):
    Path("storm.toml").write_text(
        "max_perspectives = 0\nmax_turns = 1\n"
        '[[pages]]\ntopic = "Zephyr queue"\noutput = "page.md"\nsources = ["docs/design.md"]\n'
    )
    outcome, rounds = to_the_end(lambda: storm("build", "--force", *AGENT), model.scribe)
    assert (outcome.code, steps(rounds).count(["screen"])) == (0, 1)


def test_independent_phases_ask_in_one_round(research, model):
    phase = '[[phases]]\nname = "{0}"\nfocus = "{0}"\nsources = "docs/{0}.md"\n'
    last = phase.format("operations") + 'needs = "design"\n'
    Path("study.toml").write_text(phase.format("design") + phase.format("overview") + last)
    teach(model, follow={"questions": ["How large may a message be?"]})
    flags = ("--workflow", "study.toml", "--max-turns", 1, "--until", "dialogues")
    outcome, rounds = to_the_end(lambda: research(*flags), model.reply)
    assert outcome.code == 0, outcome.err
    assert [len(calls) for calls in rounds] == [1, 2, 2, 1, 1, 1]
    assert "16 megabytes" in (RUN / "phases/operations.json").read_text()


def test_verify_has_the_caller_judge(storm, model):
    Path("claim.md").write_text("Clients reach Zephyr through [port 9443](docs/design.md).")
    model.scribe.steps["judge"] = {"faults": [{"sentence": 1, "reason": "Unsaid"}], "supported": []}
    outcome, rounds = to_the_end(lambda: storm("verify", "claim.md", *AGENT), model.scribe)
    assert steps(rounds)[0] == ["judge"]
    assert [each["verdict"] for each in outcome.json["sentences"]] == ["unsupported"]


def test_extract_asks_for_all_fields_in_one_round(storm, model):
    fields = {"port": {"type": "integer"}, "slots": {"type": "integer"}}
    Path("schema.json").write_text(json.dumps({"type": "object", "properties": fields}))
    found = {
        "port": {"quote": "listens on port 9443", "value": "9443"},
        "slots": {"quote": "holds 4096 slots", "value": "4096"},
    }
    teach(model, extract={"found": found})
    command = ("extract", "docs/design.md", "--schema", "schema.json", "--model", "agent")
    outcome, rounds = to_the_end(lambda: storm(*command), model.reply)
    assert (outcome.json["data"], [*map(len, rounds)]) == ({"port": 9443, "slots": 4096}, [2])


def test_collect_has_the_runs_agent_judge_an_article(storm, research, model):
    to_the_end(lambda: research("--max-perspectives", 0, "--max-turns", 1), model.scribe)
    text = (RUN / "article.json").read_text()
    Path("mine.json").write_text(re.sub(r'("text": ".*)listens on', r"\1is reached on", text))
    command = ("collect", RUN, "--stage", "article", "--input", "mine.json", "--json")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("STORM_MODEL")
        outcome, rounds = to_the_end(lambda: storm(*command), model.scribe)
    assert (outcome.code, steps(rounds)) == (0, [["judge"]])
    assert "is reached on" in (RUN / "article.json").read_text()


async def test_an_mcp_client_answers_with_the_reply_tool(model):
    job = {"topic": zephyr.TOPIC, "sources": ["docs/design.md"], "effort": "low", "model": "agent"}
    async with Client(server("runs")) as client:
        for _ in range(20):
            result = (await client.call_tool("research", job | {"wait": 60})).structured_content
            if result["state"] != "needs_replies":
                break
            replies = [
                {"id": call["id"], "reply": model.scribe(request_in(call["prompt"]))}
                for call in result["calls"]
            ]
            stored = await client.call_tool("reply", {"replies": replies})
            assert stored.structured_content["stored"] == len(replies)
        assert result["state"] == "done" and "port 9443.[1]" in result["markdown"]
        wrong = await client.call_tool("reply", {"replies": [{"id": "none", "reply": "{}"}]})
        assert wrong.is_error and "No call has the id 'none'" in wrong.content[0].text


def test_the_skill_is_written_where_agents_look_and_in_their_format(storm):
    assert storm("init", "--skill").code == 0
    paths = sorted(Path().rglob("SKILL.md"))
    assert [path.parent.parent.as_posix() for path in paths] == [".agents/skills", ".claude/skills"]
    assert not Path("storm.toml").exists()
    for path in paths:
        before, head, body = path.read_text().split("---\n", 2)
        facts = yaml.safe_load(head)
        assert (before, set(facts), facts["name"]) == (
            "",
            {"name", "description"},
            path.parent.name,
        )
        assert re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", facts["name"])
        assert 0 < len(facts["description"]) <= 1024 and len(body.splitlines()) < 500
    for command, rest in re.findall(r"(?m)^ +storm (\w+)(.*)", body):
        assert set(re.findall(r"--[\w-]+", rest)) <= set(
            re.findall(r"--[\w-]+", storm(command, "-h").out)
        )
    paths[0].write_text("Mine")
    assert "Kept" in storm("init", "--skill").out and paths[0].read_text() == "Mine"
