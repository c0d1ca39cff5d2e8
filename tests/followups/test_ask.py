import json
import shutil
from pathlib import Path

import pytest

import storm as library
from tests.mocks import zephyr
from tests.mocks.chat import Request

RELEASED = Path(__file__).parents[1] / "formats/v1"


def test_an_answer_is_cited_kept_and_leant_on(storm, run, editor, model):
    shutil.rmtree("docs")
    first = storm("ask", run, "Which port does the server listen on?", "--json").json
    (sentence,) = first["sentences"]
    assert sentence["citations"][0]["quote"] == "The Zephyr server listens on port 9443."
    assert "9443.[1]\n\n1. Zephyr design." in first["answer"]
    assert first["usage"]["calls"] == 4

    editor.steps["restate"] = "How do clients authenticate?"
    second = library.ask(zephyr.TOPIC, "And how do they get in?")
    assert "certificates" in second.answer
    restating = next(r for r in model.requests if r.system.startswith("Restate the last"))
    assert "9443" in restating.user
    kept = json.loads((run / "questions.json").read_text())["exchanges"]
    assert [each["question"][:3] for each in kept] == ["Whi", "And"]


def test_what_the_sources_lack_or_the_gate_refuses_is_not_answered(storm, run, editor, model):
    silent = storm("ask", run, "Who painted the mascot?", "--json").json
    assert (silent["answer"], silent["sentences"]) == ("The sources don't tell.", [])

    said = [{"paragraph": [{"text": "It listens on port 8080.", "notes": [1]}]}]
    editor.steps["rewrite"] = {"sections": [{"section": 1, "heading": "", "blocks": said}]}
    model.scribe.steps["mend"] = {"sentences": []}
    refused = library.ask(run, "Which port?")
    assert "didn't pass the check" in refused.answer
    assert not refused.sentences


def test_a_mistaken_question_is_told_so(run, editor):
    def instead(request):
        (section,) = editor.rewrite(request)["sections"]
        return {"sections": [section | {"section": 0, "heading": "Instead"}]}

    editor.steps["rewrite"] = instead
    answer = library.ask(run, "Why does it listen on port 80?").answer
    assert answer.startswith("The sources don't bear out what the question assumes.\n\n")
    assert "9443.[1]" in answer


@pytest.mark.parametrize(("question", "cause"), [(" ? ", "is empty"), ("why " * 600, "longer")])
def test_a_bad_question_is_refused_before_any_call(storm, model, question, cause):
    shutil.copytree(RELEASED / "runs", "runs")
    outcome = storm("ask", "zephyr-queue", question)
    assert (outcome.code, model.requests) == (2, [])
    assert cause in outcome.err


def test_an_agent_asks_and_revises_a_run_of_the_released_version(storm, editor, monkeypatch):
    shutil.copytree(RELEASED / "runs", "runs")
    monkeypatch.delenv("STORM_API_BASE")

    def answered(*command):
        while (outcome := storm(*command, "--model", "agent", "--json")).code == 6:
            for call in outcome.json["calls"]:
                system, _, rest = Path(call["prompt"]).read_text().partition("\n\n# Input\n")
                turns = {"system": system, "user": rest.partition("\n\n# Reply")[0]}
                request = Request(messages=[{"role": r, "content": t} for r, t in turns.items()])
                Path(call["reply"]).write_text(editor(request))
        assert outcome.code == 0, outcome.err
        return outcome.json

    assert "9443" in answered("ask", "zephyr-queue", "Which port does it listen on?")["answer"]
    revision = answered("revise", "zephyr-queue", "Add a section on metrics")
    assert "+ ## Metrics" in revision["diff"]
    assert "EXA_API_KEY" in revision["warnings"][0]
    assert "vault" in revision["warnings"][-1]


@pytest.mark.parametrize(
    ("copied", "is_answered"),
    [("port 9443", True), ("9,443", True), ("Yes.", True), ("port 8080", False), ("none", False)],
)
def test_a_small_models_choice_has_to_hold_its_answer(run, editor, copied, is_answered):
    editor.steps["pick"] = lambda request: editor.pick(request) | {"answer": copied}
    answer = library.ask(run, "Which port does the server listen on?", model_size="small").answer
    assert ("9443" in answer) if is_answered else (answer == "The sources don't tell.")
