"""Real processes: killed, interrupted, out of space, side by side, and in a poor locale."""

import asyncio
import errno
import io
import json
import os
import signal
import sys
import threading
from pathlib import Path

import pytest
from filelock import FileLock

from storm.cli import session
from storm.core.background import Background
from storm.core.errors import StormError
from storm.runs.folder import Run
from tests.faults import chaos
from tests.faults.launcher import Launcher, Stop
from tests.mocks import zephyr
from tests.mocks.chat import Fault
from tests.mocks.site import Response, Site

RUN = Path("runs/zephyr-queue")


@pytest.fixture(scope="module")
def world(launch, tmp_path_factory):
    with chaos.world(tmp_path_factory.mktemp("chaos"), launch) as ours:
        yield ours


@pytest.mark.parametrize("seed", range(4))
def test_faults_and_kills_change_no_byte_of_the_result(world, seed):
    world.disturb(seed)


@pytest.mark.parametrize("name", ["wiki/zephyr.md", "storm.lock/wiki/zephyr.md.json"])
def test_a_kill_between_a_page_and_its_lock_leaves_nothing_to_commit_by_mistake(world, name):
    kills = world.tally["kill"]
    world.disturb(0, "update", [Stop("kill", name)])
    assert world.tally["kill"] == kills + 1


@pytest.mark.parametrize(
    ("kind", "name"), [("ask", "questions.json"), ("revise", "article.md"), ("undo", "article.md")]
)
def test_a_follow_up_that_is_killed_as_it_writes_is_finished_and_not_done_twice(world, kind, name):
    kills = world.tally["kill"]
    world.disturb(0, kind, [Stop("kill", str(RUN / name))])
    assert world.tally["kill"] == kills + 1


def test_ctrl_c_waits_for_no_server(launch, command, model):
    model.reply = lambda _: Fault(hang=True)
    model.pages["/v1/models"] = Fault(hang=True)
    ended = launch(*command, stop=Stop("interrupt", "socket.connect"))
    assert (ended.code, "resumes" in ended.err) == (130, True)
    sized = (*command[:2], "--model-size", "large", "-s")  # so that no context is asked for
    with Site() as site:
        url = site.add("/slow", lambda _: model.closing.wait() and Response())
        for source in (url, "docs"):
            ended = launch(*sized, source, stop=Stop("interrupt", "socket.connect"))
            assert (ended.code, "resumes" in ended.err) == (130, True)
            assert "interrupted" in Run(RUN).record.stages.values()


def test_a_second_process_is_refused_until_the_first_is_dead(launch, storm, command, model):
    reached, ends = threading.Event(), []
    model.reply = lambda _: reached.set() or Fault(hang=True)
    first = threading.Thread(target=lambda: ends.append(launch(*command).code))
    first.start()
    try:
        assert reached.wait(30)
        Path("output.json").write_text('[{"name": "A", "perspective": "B", "rationale": "C"}]')
        collect = ("collect", RUN, "--stage", "personas", "--input", "output.json")
        before = sorted(RUN.rglob("*"))
        for second in (command, (*command, "--redo", "intake"), ("render", RUN), collect):
            outcome = storm(*second)
            assert (outcome.code, "Another storm process" in outcome.err) == (1, True)
        assert sorted(RUN.rglob("*")) == before
    finally:
        launch.kill()
        first.join()
    model.reply = model.scribe
    assert (ends, storm(*command).code) == ([-signal.SIGKILL], 0)


def test_a_killed_stage_has_counted_its_calls(launch, command, model):
    model.scribe.steps["lead"] = lambda _: launch.kill() or Fault(drop=True)
    assert launch(*command).code == -signal.SIGKILL
    record = Run(RUN).record
    assert (record.stages["article"], record.usage.calls) == ("running", len(model.requests) - 1)


def test_a_glance_at_the_lock_turns_no_run_away(monkeypatch):
    """`storm status` holds the lock for a moment to learn whether a run is alive."""
    glance = FileLock(RUN / ".lock")
    glance.acquire()
    monkeypatch.setattr("time.sleep", lambda _: glance.release())
    with Run(RUN).locked():
        assert not glance.is_locked


def test_an_interrupted_redo_goes_on_where_it_stopped(storm, command):
    def calls(*flags):
        before = Run(RUN).record.usage.calls
        code = storm(*command, "--redo", "article", *flags).code
        return code, Run(RUN).record.usage.calls - before

    storm(*command)
    tries = (calls("--max-tokens", limit) for limit in range(3000, 20_000, 500))
    stopped, first = next(each for each in tries if each[1])  # the least that buys a call
    (_, second), (_, whole) = calls(), calls()
    assert stopped == 5
    assert 0 < first == whole - second


def test_output_to_a_full_disk_is_an_error_with_its_cause(storm, command, monkeypatch):
    class Full(io.StringIO):
        def write(self, text):
            if super().write(text):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return 0

    monkeypatch.setattr(sys, "stdout", Full())
    outcome = storm(*command)
    assert (outcome.code, "No space left" in outcome.err) == (1, True)
    assert (RUN / "article.md").exists()


def test_once_a_reply_cannot_be_stored_no_other_is_paid_for(storm, command, model, monkeypatch):
    storm(*command, "--until", "outline")
    model.requests.clear()
    (RUN / "steps/article").mkdir(exist_ok=True)
    write = Path.write_bytes

    def full(path, data):
        if path.parent == RUN / "steps/article":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write(path, data)

    monkeypatch.setattr(Path, "write_bytes", full)
    monkeypatch.setenv("STORM_CONCURRENCY", "1")
    assert "No space left" in storm(*command).err
    assert len(model.requests) == 1


def test_work_that_fails_again_as_it_is_cancelled_prints_no_traceback(caplog):
    async def stubborn():
        try:
            await asyncio.Event().wait()
        finally:
            raise StormError("Second")

    async def fail():
        raise StormError("First")

    async def job(*_):
        await asyncio.gather(stubborn(), fail())

    for start in (lambda: session.run(job), lambda: Background(job()).result()):
        with pytest.raises(StormError, match="First"):
            start()
    assert not caplog.records


def test_files_that_a_power_cut_emptied_are_made_again(storm, command):
    storm(*command)
    text = (RUN / "article.md").read_bytes()
    for path in [*RUN.rglob("*.json"), RUN / "article.md"]:
        if path.name != "run.json":
            path.write_bytes(b"")
    assert storm(*command).code == 0
    assert (RUN / "article.md").read_bytes() == text


def test_the_c_locale_takes_any_topic_file_name_and_text(launch, command):
    topic = "β-blockers"
    text = f"# {topic}\n\n{topic} slow the heart, as Sjögren showed in 1964."
    Path("docs/β.md").write_text(text, "utf-8")
    project = Path("storm.toml").read_text().replace(zephyr.TOPIC, topic)
    Path("storm.toml").write_text(project.replace("zephyr.md", "β.md"), "utf-8")
    Path("語").mkdir()
    first = launch("research", topic, "-s", "docs/β.md", "--vault", "語", "--json")
    article = Path(json.loads(first.out)["article"])
    assert all(part in article.read_text("utf-8") for part in (f"# {topic}", "Sjögren", "β.md"))
    assert "Sjögren" in launch("query", topic, "heart").out
    assert "Sjögren" in launch("memory", "list").out
    assert launch("verify", article).code == launch("build").code == 0
    assert "Sjögren" in Path("wiki/β.md").read_text("utf-8")


def test_an_ascii_locale_and_another_hash_order_give_the_same_bytes(launch, command):
    arguments = (*command, "--context", "Für Ärzte", "--format", "html", "--max-turns", 2)
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    Path("docs/note.md").write_text("The Zephyr queue is run by Sjögren in Malmö.", "utf-8")
    with Launcher(**ascii_only, PYTHONHASHSEED="2") as other:
        assert other(*arguments).code == 0
        first = {path: path.read_bytes() for path in RUN.glob("article.*")}
        assert json.loads(launch(*arguments, "--json").out)["usage"]["calls"] == 0
        assert {path: path.read_bytes() for path in RUN.glob("article.*")} == first
        assert other("research", "β-blockers", "-s", "docs", "--until", "ingest").code == 0
        assert json.loads(other("status", "β-blockers", "--json").out)["topic"] == "β-blockers"
        Path("β.md").touch()
        assert "PYTHONUTF8=1" in other("research", "Topic", "-s", "β.md").err


@pytest.mark.parametrize("flag", ["--context", "--answer", "--include-domain"])
def test_an_argument_in_another_encoding_is_refused(storm, command, flag):
    outcome = storm(*command, flag, os.fsdecode("Für".encode("cp1252")))
    assert (outcome.code, "UTF-8" in outcome.err) == (2, True)
