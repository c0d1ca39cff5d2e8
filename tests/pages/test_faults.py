import errno
import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from storm.core.slug import slug
from storm.runs.folder import Run
from tests.mocks.chat import Fault


@pytest.mark.parametrize(
    ("pages", "top", "said"),
    [
        ([{"efort": "low"}], "", "page 1 (wiki/zephyr.md): unknown setting 'efort'. Did you mean"),
        ([{}, {"output": "b.md", "min_words": "many"}], "", "page 2 (b.md): 'min_words' is wrong"),
        ([{"topic": " "}], "", "'topic' is wrong"),
        ([{"max_age": "soon"}], "", "'max_age' is wrong"),
        ([{"max_tokens": 5}], "", "all pages share 'max_tokens'"),
        ([{"template": "gone.j2"}], "", "page wiki/zephyr.md: There is no template"),
        ([{}], "[build]\nindx = 'a.md'", "[build]: unknown setting 'indx'"),
        ([{}, {"output": "./Wiki/x/../Zephyr.md"}], "", "have one 'output'"),
        ([{}], "[build]\nindex = 'wiki/zephyr.md'", "the index and page 1"),
        ([{}, {"output": "../out.md"}], "", "outside the project"),
        ([{}, {"output": "away/out.md"}], "", "outside the project"),
        ([{"output": "storm.toml"}], "", "must name a Markdown file"),
    ],
)
def test_a_wrong_project_is_refused_before_any_work(wiki, storm, model, pages, top, said):
    Path("away").symlink_to(Path.cwd().parent)
    wiki.configure(*pages, top=top)
    outcome = storm("build")
    assert outcome.code == 2 and said in outcome.err
    assert not model.requests and not Path("wiki").exists()


@pytest.mark.parametrize("arguments", [["--shard", "0/2"], ["--shard", "x"], ["other.md"]])
def test_a_wrong_call_is_refused(wiki, storm, arguments):
    outcome = storm("build", *arguments)
    assert outcome.code == 2 and arguments[-1] in outcome.err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_project_file_is_read_as_editors_save_it(built, storm, encoding):
    text = "# Café pages\n" + Path("storm.toml").read_text()
    Path("storm.toml").write_text(text, encoding, newline="\r\n")
    assert storm("build", "--check").code == 0


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda text: text[:200], "is corrupt"),
        (lambda text: "[]", "is corrupt"),
        (lambda text: f"<<<<<<< HEAD\n{text}=======\n>>>>>>> other\n", "has merge markers"),
        (lambda text: text.replace('"format": 2', '"format": 3'), "was written by a newer storm"),
    ],
)
def test_a_bad_lock_is_named_with_the_way_out(built, storm, model, damage, said):
    built.lock.write_text(damage(built.lock.read_text()))
    before = built.files()
    for outcome in (storm("build", "--check"), storm("build")):
        assert outcome.code == 2 and f"{built.lock} {said}" in outcome.err
        assert "storm build --force wiki/zephyr.md" in outcome.err
    assert built.files() == before and not model.requests


def test_force_replaces_a_bad_lock(built, storm):
    before = built.files()
    built.lock.write_text("{")
    assert storm("build", "--force", "wiki/zephyr.md").code == 0
    assert built.files() == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda: Path("docs").rename("moved"),
        lambda: [path.unlink() for path in Path("docs").iterdir()],
        lambda: Path("docs/design.md").write_bytes(b"%PDF-1.7 torn"),
    ],
)
def test_sources_that_cannot_be_read_leave_the_last_good_page(built, storm, damage):
    damage()
    before, outcome = built.files(), storm("build")
    assert outcome.code == 1 and "docs" in outcome.err
    assert built.files() == before


def test_one_failing_page_of_three_stops_no_other(wiki, storm):
    small = {"sources": ["docs/overview.md"]}
    wiki.configure(
        small, {"output": "wiki/bad.md", "sources": ["gone"]}, small | {"output": "c.md"}
    )
    outcome = storm("build")
    assert outcome.code == 1 and "1 of 3 pages failed" in outcome.err
    assert wiki.page.exists() and Path("c.md").exists() and not Path("wiki/bad.md").exists()


@pytest.mark.parametrize("gate", [{"min_words": 5000}, {"min_sources": 3}])
def test_a_failed_gate_exits_4_and_keeps_the_last_good_page(built, storm, gate):
    built.configure(gate)
    Path("docs/design.md").unlink()
    before, outcome = built.files(), storm("build")
    assert outcome.code == 4 and next(iter(gate)) in outcome.err
    assert built.files() == before


def test_too_many_dropped_sentences_fail_the_gate(built, storm):
    lock = json.loads(built.lock.read_text())
    dropped = {"section": "Design", "text": "Untrue.", "reason": "no quote", "outcome": "dropped"}
    lock["article"]["dropped"] = [dropped] * 10
    built.lock.write_text(json.dumps(lock))
    for share, code in [(0.1, 4), (0.9, 0)]:
        built.configure({"max_dropped": share})
        assert storm("build").code == code


def test_a_dead_model_deletes_no_sentence(built, storm, model):
    model.reply = lambda _: Fault(text=None)
    built.edit("docs/operations.md", "may be at most 16", "may not be more than 32")
    before = built.files()
    assert storm("build").code == 1
    assert built.files() == before


def test_a_spent_budget_exits_5_and_resumes(built, storm):
    first = storm("build", "--force", "--json", "--max-tokens", 2000)
    second = storm("build", "--force", "--json")
    whole = storm("build", "--force", "--json").json["usage"]["calls"]
    assert (first.code, second.code) == (5, 0)
    assert 0 < first.json["usage"]["calls"] == whole - second.json["usage"]["calls"]


def test_a_second_process_on_a_page_is_refused(built, storm):
    built.edit("docs/design.md", "9443", "9444")
    with Run(Path("runs/pages", slug(str(built.page)))).locked():
        outcome = storm("build")
    assert outcome.code == 1 and "Another storm process" in outcome.err and built.line("9443")


@pytest.mark.parametrize("folder", ["wiki", "storm.lock"])
def test_a_full_disk_tears_nothing_and_the_rerun_finishes(built, storm, model, monkeypatch, folder):
    write = Path.write_bytes

    def full(path, data):
        if path.parts[0] == folder:
            write(path, data[:10])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write(path, data)

    expected, names = built.page.read_text().replace("9443", "9444"), built.files().keys()
    built.edit("docs/design.md", "9443", "9444")
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", full)
        assert "No space left" in storm("build").err
    assert built.files().keys() == names
    model.requests.clear()
    assert storm("build").code == 0 and not model.requests
    assert built.page.read_text() == expected


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_after_a_kill_only_the_call_in_flight_is_repeated(built, storm, model, stop, code):
    reached = threading.Event()

    def hang(_):
        reached.set()
        return Fault(hang=True)

    built.edit("docs/operations.md", "may be at most 16", "may not be more than 32")
    before, model.scribe.steps["judge"] = built.files(), hang
    with subprocess.Popen([sys.executable, "-m", "storm", "build"]) as process:
        try:
            assert reached.wait(120)
        finally:
            process.send_signal(stop)
    assert process.returncode == code and built.files() == before
    model.scribe.steps.clear()
    assert storm("build", "--json").json["usage"]["calls"] == 1
    assert built.line("32 megabytes")
