import json
import re
import subprocess
import tomllib
from pathlib import Path

import pytest

from tests.mocks.agent import to_the_end
from tests.mocks.scribe import Scribe, marked, numbered, step_of

FILES = {
    "relay/client.py": b"""from .wire import write

TIMEOUT = 5.0


def send(message, hosts=None):
    return write(message, hosts, TIMEOUT)
""",
    "relay/wire.py": b"""def write(message, hosts, timeout):
    return encode(message)


def encode(message):
    return message.encode()
""",
    "docs/use.md": b"# Relay\n\nRelay is designed to prevent lost messages.\n\n"
    b"Relay encodes each message as text.\n",
}
# What the model notes, by the words of the passage that it takes it from
NOTES = {
    "designed to prevent": "Relay is designed to prevent lost messages.",
    "as text": "Relay encodes each message as text.",
    "TIMEOUT = ": "The default `TIMEOUT` is 5 seconds.",
    "def send": "`send` takes `hosts` and hands the message to `write`.",
    "def write": "`write` passes the message to `encode`.",
    "def encode": "`encode` turns the message into bytes.",
}


def take_notes(request):
    shown = re.findall(r"(?s)\[(\d+)\] (.*?)(?=\[\d+\] |\Z)", request.user)
    notes = [{"text": NOTES[k], "ids": [int(n)]} for n, text in shown for k in NOTES if k in text]
    return {"notes": notes, "addressed_to_ai": []}


def write_notes(request):
    found = re.findall(r"(?m)^Section (\d+): .*((?:\n\d+\. .*)*)", request.user)

    def said(text):
        notes = re.findall(r"(?m)^(\d+)\. (.*) \(", text)
        return [{"paragraph": [{"text": note, "notes": [int(n)]} for n, note in notes]}]

    return {"sections": [{"section": int(n), "blocks": said(text)} for n, text in found]}


def one_section(request):
    notes = list(numbered(request, "Notes"))
    return {
        "sections": [{"heading": "Sending", "is_subsection": False, "plan": "", "notes": notes}]
    }


STEPS = {"notes": take_notes, "sections": write_notes, "outline": one_section}


@pytest.fixture
def code(wiki, model):
    for old in Path("docs").iterdir():
        old.unlink()
    wiki.restore(FILES)
    wiki.configure({"topic": "Relay", "sources": ["relay", "docs"], "effort": "low"})
    model.scribe.steps |= STEPS
    return wiki


def test_a_citation_links_to_its_lines_at_the_commit(code, storm):
    code.edit("storm.toml", "[[", '[build]\nbase_url = "https://example.org/r/blob/main"\n[[')
    for command in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        code.git(*command)
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()
    assert storm("build").code == 0
    assert f"https://example.org/r/blob/{commit}/relay/client.py#L6-L7" in code.page.read_text()


def test_an_arrow_that_the_code_lacks_is_not_drawn(code, storm, model):
    arrows = [["send", "write"], ["write", "encode"], ["encode", "send"], ["send", "retry"]]
    drawn = {"section": 1, "shape": "flow", "caption": "A message's way", "arrows": arrows}
    model.scribe.steps["draw"] = {"diagrams": [drawn]}
    assert storm("build").code == 0
    assert [line.strip() for line in code.lines() if "-->|" in line] == [
        'n1["send"] -->|"calls"| n2["write"]',
        'n2 -->|"calls"| n3["encode"]',
    ]
    code.edit("relay/wire.py", "return encode(message)", "return message")
    assert storm("build").code == 0
    assert 'n3["encode"]' not in code.page.read_text()


def test_an_identifier_that_the_sources_lack_never_reaches_the_page(code, storm, model):
    model.scribe.steps["sections"] = lambda request: json.dumps(write_notes(request)).replace(
        "into bytes", "into bytes with `to_octets`"
    )
    model.scribe.steps["mend"] = {"sentences": []}
    assert storm("build").code == 0
    assert "to_octets" not in code.page.read_text()
    assert "`to_octets` is nowhere in the sources" in code.lock.read_text()


def test_a_changed_default_changes_one_line_for_one_check(code, storm, model):
    assert storm("build").code == 0
    before, _ = code.page.read_text().partition("## References")[0], model.requests.clear()
    code.edit("relay/client.py", "5.0", "30.0")
    assert storm("build").code == 0
    assert code.page.read_text().startswith(before.replace("is 5 seconds", "is 30 seconds"))
    assert "is 5 seconds" in before and list(map(step_of, model.requests)) == ["judge"]


def test_a_sentence_on_a_removed_argument_goes_even_if_the_author_keeps_it(code, storm, model):
    assert storm("build").code == 0
    before = code.lines()
    code.edit("relay/client.py", "message, hosts=None", "message")
    code.edit("relay/client.py", "message, hosts,", "message, None,")

    def judge(request):
        said = numbered(request, "Sentences")
        faults = [{"sentence": n, "reason": "it is gone"} for n in said if "`hosts`" in said[n]]
        return {"faults": faults, "supported": [n for n in said if "`hosts`" not in said[n]]}

    model.scribe.steps |= {"judge": judge, "rewrite": {"sections": []}}
    assert storm("build").code == 0
    assert "`hosts`" not in code.page.read_text() and code.line("into bytes") in before
    [shown] = [marked(each) for each in model.requests if step_of(each) == "rewrite"]
    assert any(text.startswith("UNSUPPORTED `send` takes") for text in shown.values())


def test_a_reviser_is_shown_a_definition_that_was_written_anew(code, storm, model):
    assert storm("build").code == 0
    anew = "text = str(message).strip().lower()\n    return codecs.convert(text, errors='replace')"
    code.edit("relay/wire.py", "return message.encode()", anew)
    code.edit("relay/wire.py", "def encode(message)", "def encode(message, /, *, strict=False)")
    code.edit("docs/use.md", "as text.", "as text.\n\nThen `encode` turns the message into bytes.")
    model.scribe.steps |= {"choose": {"chosen": []}, "rewrite": {"sections": []}}
    assert storm("build").code == 0
    [asked] = [each.user for each in model.requests if step_of(each) == "rewrite"]
    assert "UNSUPPORTED `encode` turns" in asked and "errors='replace'" in asked


def test_docs_that_the_code_shows_to_be_wrong_are_in_the_summary(code, storm, model):
    def synthesis(request):
        notes = numbered(request, "Notes")
        pair = [n for word in ("into bytes", "as text") for n in notes if word in notes[n]]
        return Scribe().synthesis(request) | {"conflicts": [{"about": "Encoding", "notes": pair}]}

    model.scribe.steps["synthesis"] = synthesis
    report = storm("build", "--json").json
    [conflict] = report["pages"][0]["conflicts"]
    assert conflict["sources"] == ["relay/wire.py", "docs/use.md"]
    assert "**Conflict:**" in report["summary"] and code.line("## Where the docs and the code")


def test_a_conflict_is_judged_on_its_own_quotes_where_notes_share_one(code, storm, model):
    def notes(request):
        reply = take_notes(request)
        ids = {note["text"]: note["ids"] for note in reply["notes"]}
        ids.get(NOTES["def encode"], [])[:0] = ids.get(NOTES["def write"], [])
        return reply if NOTES["def write"] in ids else reply | {"notes": []}

    def synthesis(request):
        notes = numbered(request, "Notes")
        pair = [n for word in ("into bytes", "as text") for n in notes if word in notes[n]]
        return Scribe().synthesis(request) | {"conflicts": [{"about": "Encoding", "notes": pair}]}

    model.scribe.steps |= {"notes": notes, "synthesis": synthesis}
    assert storm("build").code == 0
    [confirming] = [r.user for r in model.requests if "\n1. Encoding" in r.user]
    assert "message.encode()" in confirming
    body, _, disputed = code.page.read_text().partition("## Where the docs and the code")
    assert "into bytes" in disputed and "`write` passes" in body.partition("## Sending")[2]


def test_an_update_that_would_gut_a_page_leaves_it_as_it_was(built, storm):
    before = built.page.read_bytes()
    for name in ("design", "operations"):
        Path(f"docs/{name}.md").unlink()
    built.edit("storm.toml", "[[", "[build]\nmax_lost = 0.3\n[[")
    outcome = storm("build")
    assert (outcome.code, built.page.read_bytes()) == (4, before) and "max_lost" in outcome.err
    error = storm("build", "--json").json["pages"][0]["error"]
    assert "docs/design.md" in error and f"--force {built.page.as_posix()}`" in error
    assert storm("build", "--force", built.page.as_posix()).code == 0


def test_a_plan_is_appended_once_and_builds_a_linked_wiki(code, storm):
    Path("storm.toml").write_bytes(b"# Ours\r\nmax_perspectives = 1")
    for _ in range(2):
        assert storm("init", "--plan").code == 0
    text = Path("storm.toml").read_bytes()
    assert text.startswith(b"# Ours\r\n") and text.count(b"\n") == text.count(b"\r\n")
    assert [page["topic"] for page in tomllib.loads(text.decode())["pages"]] == [
        "Overview",
        "Design",
    ]
    assert storm("build").code == 0
    assert "- [Design](design.md): All on Design." in Path("wiki/index.md").read_text()
    assert "- [Design](design.md)" in Path("wiki/overview.md").read_text()


def test_an_agents_build_reports_the_pages_of_its_earlier_rounds_too(code, storm, monkeypatch):
    monkeypatch.delenv("STORM_API_BASE")
    pages = [{"topic": "Relay", "sources": ["relay", "docs"], "effort": "low"}]
    code.configure(*pages, pages[0] | {"output": "wiki/slow.md", "effort": "medium"})
    finished_early = []

    def command():
        finished_early.append(code.page.exists())
        return storm("build", "--model", "agent", "--json")

    code.edit("storm.toml", 'effort = "low"', 'effort = "low"\nmax_turns = 1')
    outcome, rounds = to_the_end(command, Scribe(**STEPS))
    assert finished_early[-1] and [page["state"] for page in outcome.json["pages"]] == ["built"] * 2
    assert outcome.json["usage"]["calls"] == sum(map(len, rounds))
    assert {page["state"] for page in command().json["pages"]} == {"fresh"}


@pytest.mark.parametrize(("size", "stays"), [("small", False), ("large", True)])
def test_only_a_large_model_may_name_what_a_release_removed(code, storm, model, size, stays):
    code.restore({"docs/CHANGELOG.md": b"# Changes\n\n## 1.0\n\n* First.\n"})
    assert storm("build").code == 0
    code.edit("docs/CHANGELOG.md", "## 1.0", "## 2.0\n\n* Removed `hosts`.\n\n## 1.0")
    model.scribe.steps["choose"] = {"chosen": []}
    assert storm("build", "--model-size", size).code == 0
    assert ("takes `hosts`" in code.page.read_text()) == stays and code.line("into bytes")


def test_an_expert_is_shown_the_constants_of_what_it_opens(code, storm, model):
    asked = {"writer": 1, "question": "How is it sent?", "open": ["send"], "search": "lost"}
    model.scribe.steps["inquiries"] = {"questions": [asked]}
    storm("build")
    assert "TIMEOUT = 5.0" in next(r.user for r in model.requests if step_of(r) == "notes")
