from pathlib import Path

import pytest

from tests.mocks.scribe import step_of
from tests.mocks.terminal import typing

WHICH = {"question": "Which Zephyr?", "assumption": "The queue", "severity": "blocking"}
WHEN = {"question": "Which release?", "assumption": "The latest", "severity": "blocking"}
MINOR = {"question": "How formal?", "assumption": "Formal", "severity": "minor"}


def answers(report):
    return [doubt["answer"] for doubt in report.load("intake.json")["ambiguities"]]


def test_a_terminal_is_asked_once_before_ingestion_and_only_what_blocks(report, plan, monkeypatch):
    plan["ambiguities"] = [MINOR, WHICH]
    keys = typing(monkeypatch, "The durable one", "unread")
    assert "Which Zephyr?" in report("-s", "docs", "--until", "intake").err
    assert not report.path("sources.json").exists()
    assert report("-s", "docs").code == 0
    assert "Which Zephyr? Answered: The durable one" in report.text
    assert keys.read() == "unread\n"


def test_off_a_terminal_the_report_states_its_assumption(report, plan):
    plan["ambiguities"] = [WHICH]
    assert report("-s", "docs").code == 0
    assert "Which Zephyr? Assumed: The queue" in report.text


def test_a_run_can_stop_with_its_questions_and_go_on_with_answers(report, plan, model):
    plan["ambiguities"] = [WHICH, WHEN]
    Path("storm.toml").write_text('on_ambiguity = "stop"')
    stopped = report("-s", "docs")
    assert (stopped.code, "intake.json" in stopped.err, answers(report)) == (2, True, [None, None])
    assert not report.path("sources.json").exists()
    assert "Which release?" in report("-s", "docs", "--answer", "Ours").err
    assert answers(report) == ["Ours", None]
    Path("answers.txt").write_bytes("\r\nThe café’s\r\n\r\n 2.0 \r\n".encode("utf-16"))
    assert report("-s", "docs", "--answers", "answers.txt", "--until", "intake").code == 0
    assert (answers(report), len(model.requests)) == (["The café’s", "2.0"], 1)


def test_without_a_topic_the_sources_give_one(report, model):
    model.scribe.steps["topic"] = "Zephyr queue"
    assert report("-s", "docs", "--context", "For operators", topic=()).code == 0
    assert report.text.startswith("# Zephyr queue\n")
    naming, planning = model.requests[:2]
    assert "Zephyr design" in naming.user and "For operators" in planning.user


def test_a_shallow_request_takes_one_turn_and_is_still_cited(report, plan, model):
    plan["depth"] = "shallow"
    assert report("-s", "docs", topic=["Which port does the Zephyr server listen on?"]).code == 0
    steps = [step_of(request) for request in model.requests]
    assert (steps.count("questions"), steps.count("notes"), steps.count("personas")) == (1, 1, 0)
    lead = report.load("article.json")["lead"][0]["sentences"]
    assert any("9443" in each["text"] and "9443" in each["citations"][0]["quote"] for each in lead)


@pytest.mark.parametrize("typed", [None, ["nonsense", "2"]])
def test_past_max_sources_a_terminal_chooses_and_anything_else_is_refused(
    report, model, monkeypatch, typed
):
    monkeypatch.setenv("STORM_MAX_SOURCES", "2")
    if typed:
        typing(monkeypatch, *typed)
    files = ["docs/design.md", "docs/operations.md", "docs/overview.md"]
    outcome = report(*(part for file in files for part in ("-s", file)), "--until", "ingest")
    if typed:
        assert [source["uri"] for source in report.load("sources.json")] == files[::2]
    else:
        assert (outcome.code, "limit of 2" in outcome.err, model.requests) == (2, True, [])
        assert report("-s", "docs", "--until", "ingest").code == 0  # a folder is one source
