import pytest

import storm as library
from storm.core.editing import as_section, lines
from storm.core.progress import Progress
from storm.followups.revising import edit
from storm.runs.folder import Run
from tests.mocks import zephyr
from tests.mocks.scribe import numbered


def article(run):
    return Run(run).study().article


def headings(run):
    return [section.heading for section in article(run).sections]


def test_only_what_is_asked_changes_and_every_version_stays(storm, run, model):
    draft, text = article(run), (run / "article.md").read_text()
    storm("render", run, "--format", "html")
    added = storm("revise", run, "Add a section on backups")
    assert "+ ## Backups\n+ Backups are ordinary copies" in added.out
    assert headings(run) == ["History", "Backups", "Design", "Operation"]
    assert [s for s in article(run).sections if s.heading != "Backups"] == list(draft.sections)
    assert 'id="backups"' in (run / "article.html").read_text()

    shorter = library.revise(run, "Shorten Design")
    assert shorter.version == 3
    assert {line[0] for line in shorter.diff.splitlines()} == {" ", "-"}
    revised, calls = (run / "article.md").read_text(), len(model.requests)
    again = storm("research", zephyr.TOPIC, "-s", "docs", "--effort", "low", "--json").json
    assert ((run / "article.md").read_text(), again["warnings"]) == (revised, [])

    assert [library.revise(run, undo=True).version for _ in range(2)] == [2, 1]
    assert (run / "article.md").read_text() == text
    assert "nothing to undo" in storm("revise", run, "--undo").err
    assert storm("revise", run, "--to", "3").code == 0
    assert ((run / "article.md").read_text(), len(model.requests)) == (revised, calls)
    assert not list(run.glob("*.bak"))


def test_a_new_draft_waits_beside_a_revised_article(storm, run):
    library.revise(run, "Add a section on backups")
    again = library.research(zephyr.TOPIC, sources="docs", effort="low", sections=["Metrics"])
    assert "--to 3" in again.warnings[0]
    assert "Backups" in headings(run)
    library.revise(run, to=3)
    assert "Metrics" in headings(run)


def test_sections_are_moved_renamed_and_deleted_with_one_call(run, editor):
    editor.steps["plan"] = {
        "move": [{"section": 4, "after": 0}],
        "rename": [{"section": 2, "heading": "Origins"}],
        "remove": [1, 3],
    }
    problem = article(run).problem
    assert library.revise(run, "Rearrange it").usage.calls == 1
    assert (headings(run), article(run).problem) == (["Operation", "Origins"], problem)


def test_a_dropped_source_is_never_cited_again(run, editor, model):
    cited = list(dict.fromkeys(item.url for item in article(run).evidence()))
    others = [s for s in article(run).sentences() if s.citations[0].url != "docs/design.md"]
    editor.steps["plan"] = {"drop_sources": [cited.index("docs/design.md") + 1]}
    assert library.revise(run, "Don't use the design notes").changed
    assert list(article(run).sentences()) == others
    sought = next(r.user for r in model.requests if "tell of these points" in r.user)
    assert "9443" in sought.partition("tell of these points")[2]
    assert not library.ask(run, "Which port does it listen on?").sentences
    library.revise(run, undo=True)
    assert "9443" in library.ask(run, "Which port does it listen on?").answer


def test_what_cannot_be_done_is_said_and_changes_nothing(storm, run, editor):
    text = (run / "article.md").read_text()
    unmet = library.revise(run, "Add a section on mascots")
    assert "The sources tell nothing" in unmet.message
    small = library.revise(run, "Write it for children", model_size="small")
    assert "name a large one with --model" in small.message
    editor.steps["plan"] = {"remove": [1]}
    assert "problem section" in library.revise(run, "Delete the problem").message
    assert (unmet.changed, small.changed, (run / "article.md").read_text()) == (False, False, text)
    assert not (run / "versions").exists()
    assert storm("revise", run).code == storm("revise", run, "Shorten", "--undo").code == 2


def test_a_small_model_shortens_and_deletes_only_what_is_named(run, editor):
    draft = article(run)
    editor.steps["read"] = {"action": "shorten", "about": "", "section": "Design"}
    library.revise(run, "Trim the design part", model_size="small")
    old, new = ([n.sentence for n in lines(a.sections[1])] for a in (draft, article(run)))
    assert 0 < len(new) < len(old)
    assert (new, article(run).sections[0]) == (old[: len(new)], draft.sections[0])
    editor.steps["read"] = {"action": "delete section", "about": "", "section": "History"}
    assert not library.revise(run, "Remove the costs", model_size="small").changed
    library.revise(run, "Remove the history", model_size="small")
    assert headings(run) == ["Design", "Operation"]


async def test_a_sentence_edited_by_hand_is_marked_where_its_quotes_fail_it(editor):
    zephyr.write()
    run = (await library.aresearch(zephyr.TOPIC, sources="docs", effort="low")).run_dir
    number = next(n for n, s in enumerate(lines(as_section(article(run)))) if "4096" in s.statement)
    await edit(Run(run), number, "The buffer has 512 slots.", {}, Progress())
    marked = "*Not borne out by its sources:* The buffer has 512 slots.["
    assert marked in (run / "article.md").read_text()
    await edit(Run(run), number, "The buffer has 4096 slots.", {}, Progress())
    assert "\nThe buffer has 4096 slots.[" in (run / "article.md").read_text()
    with pytest.raises(library.UsageError, match="no such sentence"):
        await edit(Run(run), 999, "Anything.", {}, Progress())


def test_a_new_section_does_not_reword_what_the_article_tells(run, editor):
    editor.steps["read"] = {"action": "add section", "about": "port 9443", "section": "Design"}
    editor.scribe.steps["reword"] = lambda request: {
        "sentences": [
            s.replace("The Zephyr", "Zephyr") for s in numbered(request, "Lines").values()
        ]
    }
    library.revise(run, "Add a section on port 9443", model_size="small")
    assert sum("9443" in n.statement for n in lines(as_section(article(run)))) == 1
