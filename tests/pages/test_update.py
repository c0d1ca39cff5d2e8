import json
from pathlib import Path

import pytest

from storm.core.records import Evidence
from storm.core.tree import Article
from storm.pages.mend import mended
from tests.mocks.scribe import step_of


def updated(wiki, storm) -> tuple[list[str], list[str]]:
    """The lines that a build takes out and puts in."""
    before = wiki.lines()
    outcome = storm("build")
    assert outcome.code == 0, outcome.err
    assert storm("build", "--check").code == 0
    after = wiki.lines()
    return [x for x in before if x and x not in after], [x for x in after if x and x not in before]


def test_a_changed_figure_changes_only_its_sentence(built, storm, model):
    old = built.line("9443")
    built.edit("docs/design.md", "9443", "9444")
    assert updated(built, storm) == ([old], [old.replace("9443", "9444")])
    assert {step_of(request) for request in model.requests} <= {"judge"}


def test_a_fact_changes_in_the_lead_the_infobox_and_the_problem_section(built, storm):
    lock = json.loads(built.lock.read_text())
    article = Article.model_validate(lock["article"])
    cited = next(s for s in article.sentences() if "2019" in s.text).model_dump(mode="json")
    lock["article"]["lead"][0]["sentences"].append(cited)
    values = {"Started": "2019", "City": "Gothenburg"}
    rows = [{"label": k, "value": cited | {"text": v}} for k, v in values.items()]
    lock["article"]["infobox"] = {"kind": "table", "rows": rows}
    built.lock.write_text(json.dumps(lock))
    built.edit("docs/overview.md", "2019", "2018")
    built.edit("docs/overview.md", "a worker crashes", "the power fails")
    updated(built, storm)
    text = built.page.read_text()
    assert "2019" not in text and "crashes" not in text
    assert "| Started | 2018[1] |" in text and "| City | Gothenburg[1] |" in text
    assert "2018" in text.split("|")[0]
    assert "power fails" in text.split("## What Problem")[1].split("##")[0]


def test_a_reworded_quote_is_written_again_in_its_place(built, storm, model):
    place = built.lines().index(built.line("16 megabytes"))
    built.edit("docs/operations.md", "may be at most 16", "may not be more than 32")
    gone, new = updated(built, storm)
    assert len(gone) == 1 and new == [built.lines()[place]] and "32 megabytes" in new[0]
    assert [step_of(request) for request in model.requests].count("sections") == 1


def test_a_rewrite_that_the_quote_does_not_bear_out_is_never_published(built, storm, model):
    false = {"text": "A message may be 64 megabytes.", "sentence": 1}
    model.scribe.steps["sections"] = lambda ask: json.dumps(model.scribe.sections(ask)).replace(
        "32", "64"
    )
    model.scribe.steps["mend"] = {"sentences": [false]}
    built.edit("docs/operations.md", "may be at most 16", "may not be more than 32")
    updated(built, storm)
    assert "64 mega" not in built.page.read_text() and "16 mega" not in built.page.read_text()


def test_a_sentence_goes_with_its_quote_at_no_cost(built, storm, model):
    old = built.line("4096")
    built.edit("docs/design.md", "The ring buffer holds 4096 slots.\n", "")
    assert updated(built, storm) == ([old], [])
    assert not model.requests


def test_a_code_block_follows_its_source(built, storm, model):
    built.edit("docs/design.md", "x = 0.9", "x = 0.7")
    assert updated(built, storm) == (["x = 0.9"], ["x = 0.7"])
    assert not model.requests


@pytest.mark.parametrize(
    "edit",
    [
        ("docs/design.md", "## Network", "The cafeteria serves soup on Fridays.\n\n## Network"),
        ("docs/design.md", "disk before replying.\n", "disk\nbefore   replying. "),
        ("docs/overview.md", "# Zephyr queue\n", "# Zephyr queue\n\n<!-- reviewed -->\n\n"),
    ],
)
def test_an_irrelevant_edit_leaves_the_page_alone(built, storm, model, monkeypatch, edit):
    monkeypatch.delenv("STORM_MODEL")
    before = built.page.read_bytes()
    built.edit(*edit)
    Path("docs/cake.md").write_text("# Cake\n\nBake the batter for 40 minutes in a hot oven.\n")
    report = storm("build", "--json").json
    assert [page["state"] for page in report["pages"]] == ["unchanged"]
    assert built.page.read_bytes() == before and not model.requests
    assert storm("build", "--check").code == 0


def test_new_material_joins_the_section_that_cites_its_neighbours(built, storm, monkeypatch):
    monkeypatch.setenv("STORM_MODEL_SIZE", "small")  # a large model chooses the place itself
    neighbour = "The Zephyr server listens on port 9443."
    built.edit("docs/design.md", neighbour, f"{neighbour} It also accepts 300 clients at once.")
    built.edit("docs/operations.md", "## Limits\n", "## Limits\n\nZephyr keeps 12 replicas.\n")
    gone, new = updated(built, storm)
    assert not gone and len(new) == 2
    sections = built.page.read_text().split("\n#")
    assert any("300 clients" in part and ("9443" in part or "certif" in part) for part in sections)
    assert any("12 replicas" in part and ("16 mega" in part or "900" in part) for part in sections)


def test_new_material_need_not_name_the_topic(built, storm):
    added = "Each cluster encrypts the messages in its journal."
    built.edit("docs/design.md", "## Network", f"{added}\n\n## Network")
    gone, [new] = updated(built, storm)
    assert not gone and "encrypts" in new


def test_references_keep_their_numbers(built, storm):
    references = built.lines()[-3:]
    Path("docs/audit.md").write_text("# Audit\n\nAuditors praised the Zephyr queue in 2024.\n")
    gone, _ = updated(built, storm)
    assert not gone and built.lines()[-4:-1] == references
    assert built.line("Auditors").endswith("[4]")

    Path("docs/design.md").rename("docs/zz.md")
    gone, new = updated(built, storm)
    assert new == [line.replace("design.md", "zz.md") for line in gone] and len(new) == 1

    Path("docs/zz.md").unlink()
    updated(built, storm)
    assert built.line("No longer cited") and built.line("Auditors").endswith("[4]")
    assert "9443" not in built.page.read_text()


def test_an_old_copy_elsewhere_does_not_hide_a_correction(built, storm):
    Path("docs/old.md").write_text("# Zephyr notes\n\nThe Zephyr server listens on port 9443.\n")
    updated(built, storm)
    built.edit("docs/design.md", "9443", "9444")
    updated(built, storm)
    assert "9444" in built.line("listens")


def test_the_lead_and_the_problem_section_outlast_their_source(built, storm):
    Path("docs/overview.md").unlink()
    updated(built, storm)
    lead, problem, *_ = built.page.read_text().split("\n## ")
    assert lead.rstrip().endswith("]") and problem.startswith("What Problem It Is Solving\n\n")
    assert "Lindqvist" not in built.page.read_text()


def test_the_summary_lists_each_fact_with_its_source_and_the_tokens(built, storm):
    built.edit("docs/design.md", "9443", "9444")
    built.edit("docs/overview.md", "## History\n", "## History\n\nZephyr thanks @mara for <b>.\n")
    built.edit("docs/design.md", "The ring buffer holds 4096 slots.\n", "")
    report = storm("build", "--json", "--summary", "summary.md").json
    facts = {fact["change"]: fact for fact in report["pages"][0]["facts"]}
    assert "9443" in facts["changed"]["was"] and facts["removed"]["sources"] == ["docs/design.md"]
    summary = Path("summary.md").read_text()
    tokens = report["usage"]["prompt_tokens"] + report["usage"]["completion_tokens"]
    assert summary == report["summary"] and f"{tokens:,} tokens" in summary
    assert "**Changed:** The Zephyr server listens on port 9444. (docs/design.md)" in summary
    assert "**Added:**" in summary and "@mara" not in summary and "<b>" not in summary


def test_force_asks_the_model_afresh_each_time(wiki, storm):
    calls = storm("build", "--json").json["usage"]["calls"]
    before = wiki.files()
    assert storm("build", "--json").json["usage"]["calls"] == 0
    assert storm("build", "--force", "--json").json["usage"]["calls"] == calls > 0
    assert wiki.files() == before


@pytest.mark.parametrize(
    ("old", "new", "sentence", "result"),
    [
        ("It holds 4,096 slots.", "It holds 8,192 slots.", "With 4,096 of 4.", "With 8,192 of 4."),
        ("Ann led it in 2019.", "Ann led it in 2020.", "Ann was its head.", "Ann was its head."),
        ("Ann led it.", "Bo Li led it.", "Its head was Ann.", "Its head was Bo Li."),
        ("It is fast.", "It is slow.", "It runs quickly.", None),
        ("It is required.", "It is not required.", "It is required.", None),
        ("It has 3 of 3.", "It has 3 of 5.", "It has 3.", None),
    ],
)
def test_an_edit_carries_over_only_where_it_is_unambiguous(old, new, sentence, result):
    pair = [Evidence(finding_id="", source_id="", url="", title="", quote=q) for q in (old, new)]
    assert mended(sentence, [tuple(pair)]) == result
