"""What the large Author writes is a proposal, for the gate and then for a cold read."""

import json
import re
from pathlib import Path

import pytest

from storm.core import extras
from tests.mocks.scribe import marked, numbered, sharing

PORT = "The Zephyr server listens on port 9443."


def writes(model, changes):
    """The scribe's sections, with some words replaced."""

    def sections(request):
        text = json.dumps(model.scribe.sections(request), ensure_ascii=False)
        for old, new in changes.items():
            text = text.replace(old, new)
        return text

    model.scribe.steps["sections"] = sections


def insists(request):
    said = numbered(request, "Refused")
    return {"sentences": [{"sentence": n, "text": f"In fact, {text}"} for n, text in said.items()]}


def test_refused_sentences_are_handed_back_in_one_batch_with_their_reasons(research, model):
    def judge(request):
        said = numbered(request, "Sentences")
        faults = [{"sentence": n, "reason": "Nothing says daily"} for n in sharing(said, "daily")]
        return {"faults": faults, "supported": sorted(said.keys() - sharing(said, "daily"))}

    writes(model, {"9443": "8080", "ordinary copies": "daily copies"})
    model.scribe.steps["judge"] = judge
    assert research.succeeds()["sentences"]["repaired"] == 2
    [request] = research.asked("mend")
    doubts = re.findall("Doubt: (.*)", request.user)
    assert len(doubts) == 2 and "8080" in "".join(doubts) and "Nothing says daily" in doubts
    assert PORT in research.text and not re.search("8080|daily", research.text)


@pytest.mark.parametrize(
    "false", ["port 8080", "port 9443, see https://other.example/x", "“its lucky port” 9443"]
)
def test_what_is_in_no_context_is_refused_whatever_the_judge_says(research, model, false):
    writes(model, {"port 9443": false})
    model.scribe.steps["mend"] = insists
    research.succeeds()
    assert false not in research.text and "listens" not in research.text
    [dropped] = research.study.article.dropped
    assert false in dropped.text and dropped.outcome == "dropped"
    assert len(research.asked("mend")) == 1


@pytest.mark.parametrize(
    "checker",
    [
        "model",
        pytest.param(
            "entailment",
            marks=pytest.mark.skipif(not extras.installed("local"), reason="needs the local extra"),
        ),
    ],
)
def test_only_a_judge_may_overrule_a_doubt_about_a_name_or_hedge(
    research, model, monkeypatch, checker
):
    for path in Path("docs").iterdir():
        path.unlink()
    Path("docs/a.md").write_text(
        "# Zephyr queue\n\nZephyr is a durable queue. Mara Lindqvist runs the project. "
        "She wrote the journal. Analysts believe the journal wastes space."
    )
    doubted = {
        "She wrote the journal.": "The journal was written by Lindqvist.",
        "Analysts believe the journal wastes space.": "The journal wastes space.",
    }
    writes(model, doubted)
    model.scribe.steps["mend"] = {"sentences": []}
    monkeypatch.setenv("STORM_CHECKER", checker)
    research.succeeds()
    overruled = checker == "model"
    assert [text in research.text for text in doubted.values()] == [overruled] * 2
    doubts = "".join(request.user for request in research.asked("judge" if overruled else "mend"))
    assert "Doubt: the name Lindqvist" in doubts and "qualify with 'believe'" in doubts
    assert bool(research.asked("judge")) == overruled


def test_the_cold_read_cuts_mends_and_moves_and_its_changes_are_checked(research, model):
    mended = "Zephyr's ring buffer holds 4096 slots."

    def proofread(request):
        def number(word):
            return sharing(marked(request), word)[0]

        return {
            "cut": [{"sentence": number("Prometheus"), "why": "Trivia"}],
            "mend": [
                {"sentence": number("buffer"), "text": mended, "drawing_on": []},
                {"sentence": number("listens"), "text": "It uses port 80.", "drawing_on": []},
            ],
            "move": [{"sentence": number("Backups"), "after": number("Gothenburg")}],
        }

    model.scribe.steps |= {"proofread": proofread, "mend": insists}
    research.succeeds()
    text = research.text
    assert "Prometheus" not in text
    assert any(
        "Prometheus" in d.text and "Trivia" in d.reason for d in research.study.article.dropped
    )
    assert f"{mended}[" in text and any(mended in r.user for r in research.asked("judge"))
    assert PORT in text and "port 80" not in text
    assert re.search(r"Gothenburg\.\[\d\]\nBackups", text) and text.count("Backups") == 1


def test_the_models_own_markers_count_for_nothing(research, model):
    writes(model, {"9443.": "9443.[7][0]"})
    research.succeeds()
    assert re.search(r"port 9443\.\[[123]\]\n", research.text)
    assert not re.search(r"\[[07]\]", research.text)


def test_a_sources_markup_takes_no_effect(research):
    Path("docs/odd.md").write_text(
        "---\ntitle: '<script>x</script> ](x) {{ 7*7 }}'\n---\n"
        "Zephyr queue mirrors are hosted in Iceland by volunteers.\n"
    )
    research.succeeds()
    assert "Iceland" in research.text
    assert not re.search(r"(?<!\\)<script>|\b49\b|(?<!\\)\]\(x\)", research.text)


def test_sources_that_state_no_problem_are_said_to(research):
    Path("docs/overview.md").unlink()
    research.succeeds()
    assert "The sources state no problem" in research.text


def test_the_infobox_holds_only_values_that_a_quote_gives(research, model):
    facts = {"Release": "March 2020", "Port": "9443", "Slots": "4096", "Size": "17 megabytes"}

    def lead(request):
        body = marked(request)
        rows = [{"label": k, "text": v, "sentences": sharing(body, v)} for k, v in facts.items()]
        return model.scribe.lead(request) | {"infobox": rows}

    model.scribe.steps |= {"lead": lead, "mend": {"sentences": []}}
    research.succeeds()
    rows = {row.label: row.value for row in research.study.article.infobox.rows}
    assert list(rows) == ["Release", "Port", "Slots"]
    assert all(value.text in value.citations[0].quote for value in rows.values())
