import json
import subprocess
import sys
from pathlib import Path

import pytest

from storm.core.names import STAGES
from storm.runs.folder import Run
from tests.mocks import zephyr
from tests.mocks.chat import Fault
from tests.mocks.terminal import typing

RUN = Path("runs/zephyr-queue")


@pytest.fixture
def research(storm, model):
    zephyr.write()
    return lambda *more: storm("research", zephyr.TOPIC, "-s", "docs", "--effort", "low", *more)


def states(storm):
    return [stage["state"] for stage in storm("status", RUN, "--json").json["stages"].values()]


def test_status_finds_a_run_by_path_name_or_topic_and_counts_what_it_holds(storm, research):
    research()
    status = storm("status", zephyr.TOPIC, "--json").json
    assert status == storm("status", RUN.name, "--json").json
    assert (status["state"], list(status["stages"])) == ("done", list(STAGES))
    assert status["stages"]["personas"]["counts"] == {"personas": 3}
    assert status["stages"]["render"]["paths"] == [status["article"]] == [f"{RUN}/article.md"]
    assert "personas 3" in storm("status", RUN).out


def test_runs_are_listed_even_beside_a_damaged_one(storm, research):
    assert "no runs" in storm("status").err
    research("--until", "ingest")
    Path("runs/broken").mkdir()
    Path("runs/broken/run.json").write_text("{")
    listed = storm("status")
    assert listed.out.split()[:3] == ["zephyr-queue", "personas", "pending"]
    assert "broken/run.json is damaged" in listed.err


@pytest.mark.parametrize(
    "command", [["status"], ["render"], ["query", "x"], ["export", "--stage", "outline"]]
)
def test_an_unknown_run_is_a_wrong_call_that_makes_no_folder(storm, command):
    outcome = storm(command[0], "nothing", *command[1:])
    assert (outcome.code, "There is no run 'nothing'" in outcome.err) == (2, True)
    assert not Path("runs").exists()


def test_stages_after_a_redone_or_edited_one_are_not_done(storm, research):
    research()
    research("--redo", "personas", "--until", "personas")
    assert states(storm) == ["done"] * 3 + ["stale"] * 5
    research()
    with (RUN / "outline.md").open("a") as outline:
        outline.write("\n## Backups\n")
    assert states(storm) == ["done"] * 6 + ["stale"] * 2
    assert "before the run's last change" in storm("render", RUN).err
    research()
    assert states(storm) == ["done"] * 8


def test_status_tells_a_failure_and_a_killed_process_from_one_at_work(storm, research, model):
    model.scribe.steps["personas"] = Fault(401)
    assert research().code
    status = storm("status", RUN, "--json").json
    assert (status["stage"], status["state"]) == ("personas", "failed")
    assert status["errors"] == [f"personas: {status['stages']['personas']['error']}"]
    run = Run(RUN)
    with run.locked():
        run.mark("personas", "running")
        assert states(storm)[2] == "running"
    assert states(storm)[2] == "interrupted"


def test_query_searches_what_was_read_whether_or_not_it_was_used(storm, research):
    research("--until", "ingest")
    best = storm("query", RUN, '"prometheus" AND (metrics', "--json").json["results"][0]
    assert (best["source_id"], best["url"]) == ("src-001", "docs/operations.md")
    assert "Prometheus text format" in best["text"]
    assert storm("query", RUN, "queue.slots", "--limit", 1).out.count("src-001") == 1
    assert storm("query", RUN, "giraffe", "--json").json == {"results": []}
    assert storm("query", RUN, " ?").code == 2


def test_render_needs_neither_a_model_nor_dspy(storm, research, model):
    research()
    markdown, calls = (RUN / "article.md").read_bytes(), len(model.requests)
    command = ["-X", "importtime", "-m", "storm", "render", RUN, "--format", "HTML", "--json"]
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True, check=True)
    assert "4096" in Path(json.loads(done.stdout)["files"]["html"]).read_text()
    assert "dspy" not in done.stderr
    assert ((RUN / "article.md").read_bytes(), len(model.requests)) == (markdown, calls)
    assert storm("render", RUN, "--template", "report").code == 0
    assert "## Source Inventory" in (RUN / "article.md").read_text()


def test_render_refuses_an_unfinished_run_and_an_unknown_format(storm, research):
    research("--until", "intake")
    assert "has no article yet" in storm("render", RUN).err
    assert storm("render", RUN, "--format", "epub").code == 2


def test_a_report_asks_once_for_its_format_before_any_research(research, model, monkeypatch):
    keys = typing(monkeypatch, "Both", "unread")
    model.scribe.steps["plan"] = Fault(401)
    assert "How do you want the report?" in research("--template", "report").err
    del model.scribe.steps["plan"]
    assert set(research("--template", "report", "--json").json["files"]) == {"md", "pptx"}
    assert keys.read() == "unread\n"


@pytest.mark.parametrize("flags", [[], ["--template", "report", "--format", "md"]])
def test_an_article_or_a_given_format_asks_nothing(research, monkeypatch, flags):
    keys = typing(monkeypatch, "unread")
    assert research(*flags, "--until", "intake").code == 0
    assert keys.read() == "unread\n"


def test_slides_are_uploaded_only_on_request(storm, research, monkeypatch):
    gws = Path("bin/gws").absolute()
    gws.parent.mkdir()
    gws.write_text(f"#!/bin/sh\n: > '{gws}.called'\necho '{{\"id\": \"deck1\"}}'\n")
    gws.chmod(0o755)
    monkeypatch.setenv("PATH", str(gws.parent))
    research("--format", "pptx")
    assert "no.potx" in storm("render", RUN, "--slides-theme", "no.potx").err
    assert not Path("bin/gws.called").exists()
    assert "/d/deck1/" in storm("render", RUN, "--google-slides", "--json").json["slides_url"]
    monkeypatch.setenv("STORM_FORMATS", "html")
    assert set(research("--google-slides", "--json").json["files"]) == {"md", "html", "pptx"}


def test_files_that_would_mislead_are_named(storm, research, monkeypatch):
    assert "earlier article" not in research("--format", "html", "--until", "RENDER").err
    other = storm("render", RUN, "--format", "md", "--template", "report")
    assert "article.html holds an earlier article" in other.err
    assert "links to it are broken" not in other.err
    monkeypatch.chdir(RUN)
    assert "links to it are broken" in storm("render", ".").err


def test_a_redo_that_cannot_forget_says_so(research):
    research("--until", "personas")
    (RUN / "steps/personas").rename("elsewhere")
    (RUN / "steps/personas").symlink_to(Path("elsewhere").absolute())
    outcome = research("--redo", "personas")
    assert (outcome.code, "Can't remove" in outcome.err) == (1, True)
