"""The small Author's own rules, in whole runs."""

import json
from pathlib import Path

import pytest

from tests.mocks import zephyr


def turns(research):
    return [turn for log in research.study.conversations for turn in log.turns]


def test_the_farewell_ends_a_dialogue_wherever_it_stands(research, model):
    model.scribe.steps["ask"] = lambda request: (
        {"question": "That is all. Thank you so much for your help!"}
        if "Already discussed" in request.user
        else model.scribe.ask(request)
    )
    assert research("--max-turns", "4").code == 0
    assert len(turns(research)) == 3


def test_a_writer_who_only_repeats_itself_is_finished(research, model):
    model.scribe.steps["ask"] = {"question": "What is the Zephyr queue for?"}
    assert research("--max-perspectives", "0", "--max-turns", "4").code == 0
    assert len(turns(research)) == 1


def test_an_answer_from_memory_is_logged_and_gives_no_article(storm, model):
    zephyr.write()
    assert storm("research", "Medieval falconry", "-s", "docs", "--effort", "low").code == 1
    logs = Path("runs/medieval-falconry/conversations/historian.json").read_text()
    assert all(t["cited_sources"] == [] and "wizards" in t["answer"] for t in json.loads(logs))


def test_persona_context_and_language_reach_their_steps(research):
    research("--persona", "Skeptic", "--context", "For children", "--language", "de")
    assert any("Your focus: Skeptic" in request.user for request in research.asked("ask"))
    assert (written := research.asked("write"))
    assert all("For children" in r.user and "German" in r.user for r in written)


@pytest.mark.parametrize("reply", ["", "I'm sorry, but I can't help with that."])
def test_quotations_never_stand_in_for_a_dead_writer(research, model, reply):
    model.scribe.steps.update(dict.fromkeys(["write", "opening", "repair"], reply))
    result = research()
    assert (result.code, (research.folder / "article.md").exists()) == (1, False)
    assert "no usable" in result.err.splitlines()[-1]
    model.scribe.steps.clear()
    assert research().code == 0


def test_4096_against_8192_is_a_contradiction_and_other_things_or_dates_are_not(report):
    Path("a.md").write_text(
        "# Zephyr queue\n\nThe ring buffer holds 4096 slots.\n\n"
        "Zephyr had 120 customers in 2021.\n\nThe free plan of Zephyr allows 5 workers.\n"
    )
    Path("b.md").write_text(
        "# Zephyr queue notes\n\nThe ring buffer holds 8192 slots.\n\n"
        "Zephyr had 340 customers in 2023.\n\nThe team plan of Zephyr allows 50 workers.\n"
    )
    assert report("-s", "a.md", "-s", "b.md", "-s", "docs/overview.md").code == 0
    synthesis = report.load("synthesis.json")
    (contradiction,) = synthesis["contradictions"]
    assert {(side["source_id"], side["quote"]) for side in contradiction["sides"]} == {
        ("src-001", "The ring buffer holds 4096 slots."),
        ("src-002", "The ring buffer holds 8192 slots."),
    }
    assert synthesis["answers"][0]["confidence"] == "low"
    assert "Who audits the firmware?" in synthesis["gaps"]
    section = report.text.split("## Contradictions")[1].split("## Gaps")[0]
    assert "4096" in section and "8192" in section
