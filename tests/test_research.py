"""Whole runs against the mock model: the contract's files, resuming, and bad input."""

import json
import re
from pathlib import Path

import pytest

from storm.runs.folder import Run
from tests.mocks import zephyr
from tests.mocks.chat import Fault
from tests.mocks.scribe import STEPS, field, numbered, step_of

RUN = Path("runs/zephyr-queue")


@pytest.fixture
def research(storm, model):
    zephyr.write()
    return lambda *flags: storm("research", zephyr.TOPIC, "-s", "docs", "--effort", "low", *flags)


def load(name):
    return json.loads((RUN / name).read_text())


def article():
    return (RUN / "article.md").read_text()


def headings():
    return re.findall(r"^#{2,} (.*)", re.sub(r"(?s)```.*?```", "", article()), re.M)


def turns():
    return [t for f in sorted(RUN.glob("conversations/*.json")) for t in json.loads(f.read_text())]


def test_a_run_leaves_the_files_of_the_contract(research, model):
    result = research("--json").json
    assert (result["run_dir"], result["article"]) == (str(RUN), str(RUN / "article.md"))
    assert result["usage"]["calls"] == len(model.requests)
    assert set(load("run.json")["stages"].values()) == {"done"}
    assert [p["name"] for p in load("personas.json")] == [
        "Basic fact writer",
        "Historian",
        "Engineer",
    ]
    assert len(turns()) == 6
    for turn in turns():
        assert set(turn) == {"question", "queries", "snippets", "answer", "cited_sources"}
        assert 1 <= len(turn["queries"]) <= 3
        for source in turn["cited_sources"]:
            text = re.sub(r"(?<=\.)(\[\d\])+", "", Path(source["url"]).read_text())
            assert all(" ".join(s.split()) in " ".join(text.split()) for s in source["snippets"])
    assert load("sources.json")[0]["source_id"] == "src-001"
    assert load("synthesis.json")["problem_being_solved"]
    assert (headings()[0], headings()[-1]) == ("What Problem It Is Solving", "References")


def test_every_number_leads_to_the_document_that_holds_the_quote(research):
    research()
    references = dict(re.findall(r"^(\d+)\. .*\[(docs/.*?)\]", article(), re.M))
    sentences = list(Run(RUN).study().article.sentences())
    assert len(sentences) > 10
    for sentence in sentences:
        line = next(x for x in article().splitlines() if x.startswith(sentence.text))
        cited = {references[n] for n in re.findall(r"\[(\d+)\]", line)}
        assert cited == {citation.url for citation in sentence.citations} != set()


def test_the_same_command_again_calls_nothing_and_gives_the_same_bytes(research, model):
    research()
    first, calls = article(), len(model.requests)
    assert research("--json").json["usage"]["calls"] == 0
    assert (article(), len(model.requests)) == (first, calls)


def test_until_stops_and_the_next_run_goes_on_from_there(research, model):
    assert research("--until", "dialogues", "--json").json["article"] is None
    assert load("run.json")["stages"]["synthesis"] == "pending"
    done = len(model.requests)
    assert research().code == 0
    assert not {"screen", "personas", "questions", "notes"} & set(
        map(step_of, model.requests[done:])
    )


def test_redo_asks_again_for_that_stage_alone(research):
    research()
    assert list(research("--redo", "outline", "--json").json["usage_by_stage"]) == ["outline"]


def test_later_stages_follow_an_edited_outline(research):
    research("--until", "outline")
    edit = "# Zephyr queue\n\n## Network port\n\n## Releases\n\n### First release\n\n## Walruses\n"
    (RUN / "outline.md").write_text(edit)
    assert research().code == 0
    assert headings()[1:-1] == ["Network port", "Releases", "First release", "Walruses"]
    assert "9443" in article().split("## Network port")[1].split("##")[0]
    assert "The sources say nothing on this." in article().split("## Walruses")[1]
    assert (RUN / "outline.md").read_text() == edit
    research("--redo", "outline")
    assert [path.read_text() for path in RUN.glob("outline.md.*.bak")] == [edit]


def test_settings_can_require_a_section(research):
    Path("storm.toml").write_text('sections = ["Backups"]')
    research()
    assert "data folder" in article().split("## Backups")[1]


@pytest.mark.parametrize("last", ["That is all. Thank you so much for your help!", ""])
def test_a_farewell_or_no_question_ends_that_dialogue_alone(research, model, last):
    def questions(request):
        asked = model.scribe.questions(request)
        if field(request, "Rounds left") == "1":
            asked["questions"][0]["question"] = last
        return asked

    model.scribe.steps["questions"] = questions
    assert research().code == 0
    assert [len(log.turns) for log in Run(RUN).study().conversations] == [1, 2, 2]


def test_a_persona_is_added_by_name_or_by_path(research, model):
    Path("mine.toml").write_bytes('Name = "Café owner"\nperspective = "Costs"'.encode("utf-16"))
    research("--persona", "Skeptic", "--persona", "mine.toml", "--until", "dialogues")
    assert [p["name"] for p in load("personas.json")][-2:] == ["Skeptic", "Café owner"]
    assert any("Café owner: Costs" in numbered(r, "Writers").values() for r in model.requests)


def test_high_effort_puts_the_critics_objections_to_the_expert(research):
    research("--effort", "high", "--max-perspectives", "1", "--max-turns", "1")
    (turn,) = load("conversations/critic.json")
    assert turn["question"] == "Who has criticised its limits?"
    assert "Reviewers criticised" in turn["answer"] and any(
        "Reviewers criticised" in s for s in turn["snippets"]
    )


def test_context_and_language_reach_the_writer(research, model):
    research("--context", "For children", "--language", "de")
    written = [request for request in model.requests if step_of(request) in ("sections", "lead")]
    assert len(written) == 2
    assert all("For children" in r.user and "German" in r.user for r in written)


def test_sources_off_the_topic_give_no_article(storm, model):
    zephyr.write()
    result = storm("research", "Medieval falconry", "-s", "docs", "--effort", "low")
    assert result.code == 1
    assert "Searched docs for" in result.err
    assert not list(Path("runs").rglob("article.*"))
    logs = Path("runs/medieval-falconry/conversations/historian.json").read_text()
    assert [(t["cited_sources"], t["answer"]) for t in json.loads(logs)] == [([], "")]


@pytest.mark.parametrize("reply", ["", "I'm sorry, but I can't help with that."])
@pytest.mark.parametrize("steps", [STEPS.values(), ["sections"]])
def test_a_dead_model_gives_no_article_and_a_live_one_resumes(research, model, reply, steps):
    model.scribe.steps.update(dict.fromkeys(steps, reply))
    result = research()
    assert (result.code, (RUN / "article.md").exists()) == (1, False)
    assert "no usable" in result.err.splitlines()[-1]
    model.scribe.steps.clear()
    assert research().code == 0


def test_a_wrong_key_is_named_and_never_stored(research, model, monkeypatch):
    monkeypatch.setenv("STORM_API_KEY", "sk-hunter2hunter2")
    model.scribe.steps["personas"] = lambda _: Fault(status=401)
    result = research("--api-base", model.url.replace("://", "://me:hunter2@"))
    assert result.code in (1, 2)
    assert "STORM_API_KEY" in result.err
    model.scribe.steps.clear()
    again = research("--api-base", model.url.replace("://", "://me:hunter2@"))
    assert again.code == 0
    stored = "".join(path.read_text() for path in RUN.rglob("*") if path.is_file())
    assert "hunter2" not in stored + result.err + again.err + again.out


def test_a_spent_budget_stops_resumably(research):
    assert research("--max-tokens", "1500").code == 5
    assert research().code == 0


def test_a_second_process_on_one_run_is_refused(research):
    with Run.for_topic(zephyr.TOPIC, "runs").locked():
        result = research()
    assert result.code == 1
    assert "Another storm process" in result.err


def test_one_unreadable_file_is_reported_and_the_run_goes_on(research):
    Path("docs/broken.pdf").write_bytes(b"%PDF-1.4 and nothing more")
    assert any("broken.pdf" in warning for warning in research("--json").json["warnings"])
    assert "9443" in article()


@pytest.mark.parametrize(
    ("arguments", "settings", "cause"),
    [
        (["  "], "", "topic is empty"),
        (["x" * 2000], "", "longer than"),
        (["T", "-s", "nowhere"], "", "nowhere doesn't exist"),
        (["T"], 'efort = "low"', "Did you mean 'effort'"),
        (["T"], "effort = ", "not valid TOML"),
        (["T", "--retriever", "gogle"], "", "retrievers"),
        (["T", "--persona", "nobody"], "", "historian"),
        (["T", "--format", "gif"], "", "formats"),
        (["T", "--max-turns", "0"], "", "max_turns"),
    ],
)
def test_a_wrong_call_is_refused_before_any_work(storm, model, arguments, settings, cause):
    Path("storm.toml").write_text(settings)
    result = storm("research", *arguments)
    assert (result.code, model.requests, Path("runs").exists()) == (2, [], False)
    assert cause in result.err
