"""What an earlier storm stored opens whole, and what a later one stored is refused untouched."""

import json
import re
import shutil
from pathlib import Path

import pytest

from storm.render import template
from storm.sources.connectors import preset
from storm.stages.program import Program
from tests.formats import samples
from tests.formats.samples import PHASE, RESEARCH, RUN, STUDY
from tests.mocks import exa, zephyr
from tests.mocks.editor import Editor

VERSIONS = sorted(Path(__file__).parent.glob("v[0-9]*"))
GONE = [  # steps of released programs
    *(f"article.{name}" for name in ("infobox.extract", "prose.repair", "prose.retell")),
    *("article.prose.write", "dialogues.answer", "dialogues.recall"),
    *("outline.draft", "outline.place", "synthesis.problem"),
]
LOCK = "storm.lock/wiki/zephyr.md.json"


@pytest.fixture(params=VERSIONS, ids=lambda folder: folder.name, autouse=True)
def web(request, model, monkeypatch):
    """The sample project in the working folder, and a search engine that now finds nothing."""
    shutil.copytree(request.param, ".", dirs_exist_ok=True)
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", ".")  # loading the usual certificates is slow
    with exa.Exa() as server:
        samples.in_one_place(monkeypatch, server)
        yield server


def files():
    paths = (path for path in Path().rglob("*") if path.is_file() and path.name[-5:] != ".lock")
    return {path: path.read_bytes() for path in paths}


def test_no_sample_names_the_machine_that_made_it():
    assert not re.search(rb"/(tmp|home|Users|root|work|var)/", b"".join(files().values()))


def test_a_run_is_shown_searched_exported_and_rendered_with_no_model(storm, model):
    status = storm("status", RUN, "--json").json
    assert (status["state"], status["stages"]["personas"]["collected"]) == ("done", True)
    assert status["stages"]["dialogues"]["counts"]["turns"] > 0
    assert storm("query", RUN, "survey", "--json").json["results"][0]["text"] == samples.SURVEY
    for stage in list(status["stages"])[:-1]:
        assert storm("export", RUN, "--stage", stage).json["input"]
    lines = re.findall(r"(?m)^.*\]$", (RUN / "article.md").read_text())
    (RUN / "article.md").unlink()
    assert storm("render", RUN, "--format", "html").code == 0
    assert lines and set(lines) <= set((RUN / "article.md").read_text().splitlines())
    assert not model.requests


@pytest.mark.parametrize("size", ["large", "small"])
def test_a_run_goes_on_with_its_steps_collected_output_outline_and_notes(storm, web, size):
    notes = set(Path("notes").rglob("*.md"))
    with Path("docs/design.md").open("a") as source:
        source.write("\nThe network port of the Zephyr queue can be changed with one flag.\n")
    result = storm(*RESEARCH, "--model-size", size, "--json").json
    assert zephyr.TOPIC not in [search["query"] for search in web.searches]
    assert "https://survey.example/" in (RUN / "sources.json").read_text()
    names = [persona["name"] for persona in json.loads((RUN / "personas.json").read_text())]
    assert names == ["Archivist", *["You"] * (RUN / "steering.json").exists()]
    assert set(samples.OUTLINE.split("\n")) <= set((RUN / "article.md").read_text().split("\n"))
    assert result["warnings"] == []
    assert {Path(note) for note in result["vault_notes"][:2]} <= notes  # known again as ours


@pytest.mark.parametrize("size", ["large", "small"])
def test_a_run_answers_a_question(storm, model, size):
    model.reply = Editor(model.scribe)
    outcome = storm("ask", RUN, "Which port does the server listen on?", "--model-size", size)
    assert (outcome.code, "9443" in outcome.out) == (0, True), outcome.err


def test_the_small_author_writes_with_a_saved_program(storm, model, monkeypatch):
    saved = json.loads(Path("program.json").read_text())
    del saved["metadata"], saved["format"]
    tuned = {step["signature"]["instructions"]: name for name, step in saved.items()}

    monkeypatch.setenv("STORM_PROGRAM", "program.json")
    outcome = storm("research", "Zephyr server", "-s", "docs", "--model-size", "small", "--json")
    assert outcome.json["sentences"]["written"] > 3
    seen = {tuned[text] for text in tuned for r in model.requests if r.system.startswith(text)}
    assert seen >= {"dialogues.ask", "outline.name", "article.open"}


@pytest.mark.parametrize("command", [RESEARCH, ("render", RUN)])
@pytest.mark.parametrize("edit", ["", "My own line.\n"])
def test_an_article_gets_a_copy_only_if_it_was_edited(storm, command, edit):
    text = (RUN / "article.md").read_text() + edit
    (RUN / "article.md").write_text(text)
    warnings = storm(*command, "--json").json["warnings"]
    assert [path.read_text() for path in RUN.glob("article.md.*.bak")] == [text] * bool(edit)
    assert ["edited by hand" in warning for warning in warnings] == [True] * bool(edit)


def test_a_page_is_fresh_and_is_then_updated_from_its_lock(storm):
    assert storm("build", "--check").code == 0
    page, source = Path("wiki/zephyr.md").read_text(), Path("docs/design.md")
    source.write_text(source.read_text().replace("9443", "9444"))
    assert storm("build").code == 0
    assert "9443" in page and samples.REGION in page
    assert Path("wiki/zephyr.md").read_text() == page.replace("9443", "9444")


def test_a_page_stays_fresh_when_a_shipped_template_changes_but_not_its_own(storm, monkeypatch):
    own, page = Path("templates/article.md.j2"), Path("wiki/zephyr.md").read_text()
    own.write_text(own.read_text() + "\nA new last line.\n")
    assert "its template changed" in "".join(
        storm("build", "--check", "--json").json["pages"][0]["reasons"]
    )
    upgraded = Path("templates").rename("upgraded").absolute()
    monkeypatch.setattr(template, "shipped", lambda _: upgraded)
    assert storm("build", "--check").code == 0
    source = Path("docs/design.md")
    source.write_text(source.read_text().replace("9443", "9444"))
    assert storm("build").code == 0
    before, added, after = Path("wiki/zephyr.md").read_text().partition("\nA new last line.\n")
    assert added and before + after == page.replace("9443", "9444")
    lock = json.loads(Path(LOCK).read_text())
    assert lock["format"] == lock["article"]["format"] == 2
    assert storm("build", "--check").code == 0


def test_memory_lists_every_fact(storm):
    [file] = Path("data/memory").glob("*.json")
    texts = [fact["passage"]["text"] for fact in json.loads(file.read_text())["facts"]]
    assert [fact["text"] for fact in storm("memory", "list", "--json").json["facts"]] == texts
    assert len(texts) > 1 and texts[0] == samples.FACT


def test_a_workflow_runs_with_its_persona_and_the_command_that_was_allowed(storm):
    assert storm(*STUDY).code == 0
    personas = json.loads(Path("runs/zephyr-server/personas.json").read_text())
    assert [persona["name"] for persona in personas] == ["Official", "Risks", "Auditor"]
    shutil.rmtree("data/allowed")
    assert "have not allowed" in storm(*STUDY).err


def test_a_phases_command_is_still_given_every_key(storm):
    old = json.loads(PHASE.read_text())
    assert storm(*STUDY).code == 0
    new = json.loads(PHASE.read_text())
    assert old.keys() <= new.keys() and old["findings"][0].keys() <= new["findings"][0].keys()


def test_a_saved_program_keeps_every_step_that_exists_and_reaches_the_prompt(
    storm, model, monkeypatch, request
):
    saved = json.loads(Path("program.json").read_text())
    del saved["metadata"], saved["format"]
    for step in saved.values():  # as if this version had reordered and added fields
        step["signature"]["fields"] = step["signature"]["fields"][:0:-1]
    Path("program.json").write_text(json.dumps(saved))
    loaded, default = Program("program.json").dump_state(), Program().dump_state()
    gone = sorted(saved.keys() - loaded.keys())
    assert gone == Program("program.json").unknown_steps()
    assert gone == (GONE if request.node.callspec.id == "v1" else [])
    for name, step in ((name, saved[name]) for name in saved.keys() - gone):
        assert loaded[name]["demos"] == step["demos"]
        assert loaded[name]["signature"]["instructions"] == step["signature"]["instructions"]
        fields = [each[name]["signature"]["fields"] for each in (loaded, default)]
        assert all(
            field in [own, *step["signature"]["fields"]] for field, own in zip(*fields, strict=True)
        )
    monkeypatch.setenv("STORM_PROGRAM", "program.json")
    model.reply = lambda ask: (
        json.dumps(model.scribe.personas(ask)) if model.requests[1:] else model.scribe(ask)
    )
    outcome = storm("research", "Zephyr server", "-s", "docs", "--until", "personas", "--json")
    assert samples.TUNED in model.requests[1].system
    warnings = [each for each in outcome.json["warnings"] if "no longer has" in each]
    assert [all(name in each for name in gone) for each in warnings] == [True] * bool(gone)


def test_a_preset_still_matches_its_sources():
    read, variables = preset.load("crm.toml").read_for("Neil", link=False)
    assert (read.calls[0].tool, variables) == ("read_query", {"name": "Neil"})


@pytest.mark.parametrize(
    ("pattern", "command"),
    [
        (f"{RUN}/run.json", RESEARCH),
        (f"{RUN}/run.json", ("status", RUN)),
        (f"{RUN}/article.json", ("render", RUN)),
        (LOCK, ("build",)),
        ("storm.lock/wiki/index.md.json", ("build",)),
        ("storm.toml", ("build",)),
        ("personas/auditor.toml", RESEARCH),
        ("study.toml", STUDY),
        ("crm.toml", ("research", "Neil", "-s", "crm:Neil")),
        ("program.json", RESEARCH),
        ("data/memory/*.json", ("memory", "add", "Another fact.")),
    ],
)
def test_a_newer_format_is_refused_by_name_and_no_file_changes(
    storm, model, monkeypatch, pattern, command
):
    [path] = Path().glob(pattern)
    if path.suffix == ".json":
        path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 99, "novel": 1}))
    else:
        path.write_text(f"format = 99\nnovel = 1\n{path.read_text().removeprefix('format = 1')}")
    if pattern == "program.json":
        monkeypatch.setenv("STORM_PROGRAM", pattern)
    before, outcome = files(), storm(*command)
    assert outcome.code and str(path) in outcome.err and "Upgrade storm" in outcome.err
    assert before.items() <= files().items() and not model.requests


def test_a_note_from_a_newer_storm_is_kept(storm):
    [note] = Path("notes").rglob("*(brief).md")
    text = re.sub("checksum: c", "checksum: d", note.read_text())
    note.write_text(text := text.replace("format: 1", "format: 99"))
    assert "newer storm" in storm(*RESEARCH).err
    assert note.read_text() == text
