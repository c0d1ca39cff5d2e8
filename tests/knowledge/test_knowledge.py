import re
from pathlib import Path

import orjson
import pytest
import yaml
from typer.testing import CliRunner

from storm.cli.memory import app
from storm.core.errors import StormError, UsageError
from storm.core.paths import data_dir
from storm.core.progress import Progress
from storm.core.records import Evidence
from storm.core.settings import Settings
from storm.core.tree import PROBLEM_HEADING, Article, Paragraph, Section, Sentence
from storm.knowledge import keep, memory, open_knowledge

VAULT = Settings(vault="vault")
REMEMBER = Settings(remember=True)


def article(quote="The log is written before the page.", title="Logs: why/how?"):
    def said(quote, url):
        evidence = Evidence(
            finding_id=quote, source_id="src-001", url=url, title="WAL", quote=quote, page=4
        )
        return (Paragraph(sentences=(Sentence(text="In other words.", citations=(evidence,)),)),)

    problem = Section(
        heading=PROBLEM_HEADING,
        role="problem",
        blocks=said("We chose Postgres.", "vault/Choice.md"),
    )
    return Article(
        title=title, lead=said(quote, "https://example.org/wal"), problem=problem, sections=()
    )


@pytest.fixture(autouse=True)
def note(isolated):
    Path("vault").mkdir()
    Path("vault/Choice.md").write_text("We chose [[Postgres]].\n")


def contents():
    return {path: path.read_bytes() for path in Path("vault").rglob("*.md")}


async def known(run, settings=VAULT):
    shelves = await open_knowledge(settings, run, Progress())
    return [(s.source.source_id, p.url, p.text) for s in shelves for p in await s.survey("", 99)]


def test_notes_are_typed_their_links_resolve_and_keeping_twice_changes_nothing():
    paths = keep(article(), VAULT, "one", Progress())
    before = contents()
    types = [yaml.safe_load(path.read_text().split("---\n")[1])["type"] for path in paths]
    targets = {t for path in paths for t in re.findall(r"\[\[([^|\]]+)\|", path.read_text())}
    assert types == ["note", "episode", "fact"]
    assert {Path("vault", f"{t}.md") for t in targets} == {
        paths[0],
        paths[2],
        Path("vault/Choice.md"),
    }
    assert keep(article(), VAULT, "one", Progress()) == paths
    assert contents() == before


async def test_a_later_run_gets_the_original_quote_once_and_the_same_run_gets_nothing_new():
    before = await known("one")
    keep(article(), VAULT, "one", Progress())
    assert await known("one") == before == [("vault", "vault/Choice.md", "We chose Postgres.")]
    later = await known("two")
    assert later == [
        ("memory", "https://example.org/wal", "The log is written before the page."),
        *before,
    ]
    keep(article(), VAULT, "two", Progress())
    assert await known("two") == later
    assert await known("two", Settings()) == []


def test_our_own_brief_is_updated_but_an_edit_survives():
    brief = keep(article(), VAULT, "one", Progress())[0]
    assert keep(article("A second version."), VAULT, "one", Progress())[0] == brief
    edited = brief.read_text() + "\nMy own remark.\n"
    brief.write_text(edited)
    assert keep(article("A second version."), VAULT, "one", Progress())[0] == brief
    progress = Progress()
    beside = keep(article("A third version."), VAULT, "one", progress)[0]
    assert brief.read_text() == edited
    assert "third version" in beside.read_text()
    assert "was edited" in progress.warnings[0]


def test_a_persons_note_of_the_same_name_is_never_overwritten():
    theirs = Path("vault/Storm/Logs (brief).md")
    theirs.parent.mkdir()
    theirs.write_text("Mine.")
    assert keep(article(title="Logs"), VAULT, "one", Progress())[0] != theirs
    assert theirs.read_text() == "Mine."


@pytest.mark.parametrize("title", ["../..", "地" * 200, "a]]|#b\nid: x"])
def test_any_title_stays_inside_the_vault(title):
    brief = keep(article(title=title), VAULT, "one", Progress())[0]
    assert brief.resolve().parent == Path("vault/Storm").resolve()
    assert yaml.safe_load(brief.read_text().split("---\n")[1])["title"] == title


async def test_a_broken_note_is_a_warning_and_a_missing_vault_an_error():
    Path("vault/Bad.md").write_text("---\ntags: [a\n---\nText.")
    progress = Progress()
    assert len(await open_knowledge(VAULT, "one", progress)) == 1
    assert "vault/Bad.md: its front matter" in progress.warnings[0]
    with pytest.raises(UsageError, match="not a folder"):
        await open_knowledge(Settings(vault="gone"), "one", progress)


async def test_facts_are_added_listed_and_forgotten_for_good(monkeypatch):
    def run(*arguments):
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    keep(article(), REMEMBER, "one", Progress())
    mine = run("add", "We deploy on [bold]Fridays.").strip()
    first, *rest = orjson.loads(run("list", "--json"))["facts"]
    assert (first["url"], first["page"]) == ("https://example.org/wal", 4)
    assert f"{mine}  We deploy on [bold]Fridays." in run("list")
    with pytest.raises(UsageError, match="nope"):
        run("forget", mine, "nope")
    run("forget", first["id"])
    keep(article(), REMEMBER, "one", Progress())
    assert [fact.id for fact in memory.facts()] == [fact["id"] for fact in rest]
    monkeypatch.chdir("vault")
    assert await known("two", REMEMBER) == []


def test_a_store_of_format_1_opens_and_a_later_one_is_left_alone():
    memory.add("A fact.")
    (file,) = data_dir().rglob("*.json")
    stored = (
        '{"format":1,"facts":[{"id":"a","passage":{"text":"T.","url":"u","title":"t"},"run":"r"}]}'
    )
    file.write_text(stored)
    assert memory.facts()[0].passage.text == "T."
    file.write_text(later := stored.replace(":1,", ":2,"))
    with pytest.raises(StormError, match="later storm"):
        memory.add("Another.")
    assert file.read_text() == later
