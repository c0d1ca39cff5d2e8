from pathlib import Path

from pptx import Presentation

from storm.core.records import OVERTAKEN, Evidence
from storm.writing.reports import confidence
from tests.mocks.scribe import marked, numbered


def advising(*texts):
    def advise(request):
        [finding, *_] = [n for n, text in marked(request).items() if "4096" in text]
        verdict, *steps = ({"text": text, "sentences": [finding]} for text in texts)
        return {"verdict": [verdict], "steps": steps, "risks": [], "unknown": ["Who pays?"]}

    return advise


def test_the_answer_comes_first_marked_as_an_inference_with_its_grounds(report, model):
    model.scribe.steps["advise"] = advising("Adopt it.", "Plan for 4096 slots.")
    assert report("-s", "docs", "--format", "pptx").code == 0
    [verdict] = report.load("article.json")["lead"][0]["sentences"]
    assert verdict["outcome"] == "inference" and "4096" in verdict["citations"][0]["quote"]
    assert "* Adopt it.[" in report.text.partition("## What Problem")[0]
    assert "Plan for 4096" in report.text.partition("## Steps to take")[2]
    assert "Who pays?" in report.text
    [deck] = report.path("").glob("*.pptx")
    first = Presentation(deck).slides[1]
    assert any("Adopt it." in shape.text for shape in first.shapes if shape.has_text_frame)


def test_advice_that_its_findings_do_not_bear_is_left_out(report, model):
    def weigh(request):
        unsound = [n for n, text in numbered(request, "Advice").items() if "unbounded" in text]
        return {"unsound": [{"advice": n, "reason": "it has a size"} for n in unsound]}

    advise = advising("Adopt it.", "Plan for 8192 slots.", "Rely on its unbounded buffer.")
    model.scribe.steps |= {"advise": advise, "weigh": weigh}
    assert report("-s", "docs").code == 0
    assert "Adopt it." in report.text and "Steps to take" not in report.text
    assert [each["section"] for each in report.load("article.json")["dropped"]].count("Advice") == 2


def test_advice_cites_the_finding_that_it_takes_a_figure_from(report, model):
    model.scribe.steps["advise"] = advising("Adopt it.", "Plan for 4096 slots on port 9443.")
    assert report("-s", "docs").code == 0
    [steps] = [s for s in report.load("article.json")["sections"] if "Steps" in s["heading"]]
    quotes = " ".join(each["quote"] for each in steps["blocks"][0]["sentences"][0]["citations"])
    assert "4096" in quotes and "9443" in quotes


def test_confidence_counts_neither_an_undone_entry_nor_a_copy():
    def quote(url, text, heading=""):
        return Evidence(
            finding_id=url, source_id="", url=url, title="", quote=text, heading=heading
        )

    def rating(*quotes):
        return confidence("Yes.", {each: each.url for each in quotes}, ())

    now, old = quote("a", "It is gone."), quote("b", "It works.", f"Release 1{OVERTAKEN}2")
    assert rating(old) == "low"
    assert rating(now, old) == rating(now, quote("c", "It is gone.")) == "medium"
    assert rating(now, quote("c", "It was removed.")) == "high"


def test_a_small_models_report_tells_nothing_that_rests_on_a_removed_name(report):
    design = Path("docs/design.md")
    design.write_text(design.read_text().replace("4096 slots.", "4096 slots, as `ring_size` says."))

    def slots():
        assert report("-s", "docs", "--model-size", "small").code == 0
        return next(s for s in report.load("article.json")["sections"] if "slots" in s["heading"])

    assert slots()["confidence"] == "medium" and "4096" in report.text
    Path("docs/CHANGELOG.md").write_text("# Changes\n\n## 2.0\n\n* Removed `ring_size`.\n")
    assert slots()["confidence"] in ("low", "none") and "4096" not in report.text
