import json
from pathlib import Path

import jsonschema
import pytest

from storm.core.records import Passage
from storm.core.tree import PROBLEM_HEADING
from storm.evidence.grounding import whole_quote
from tests.mocks import zephyr
from tests.mocks.exa import Exa, result

RUN = Path("runs/zephyr-queue")
PORT = {"url": "docs/design.md", "quote": "The Zephyr server listens on port 9443."}
LOSS = {
    "url": "docs/overview.md",
    "quote": "Zephyr was designed to prevent the loss of jobs when a worker crashes.",
}
PERSONA = {"name": "Auditor", "perspective": "Network security", "rationale": "Asked for"}


def paragraph(text, *citations):
    return {"kind": "paragraph", "sentences": [{"text": text, "citations": list(citations)}]}


def article(lead="Zephyr uses port 9443.[7]", cites=(PORT,), **changes):
    problem = paragraph("Zephyr prevents the loss of jobs.", LOSS)
    return {
        "lead": [paragraph(lead, *cites)],
        "problem": {"heading": PROBLEM_HEADING, "blocks": [problem]},
        "sections": [],
    } | changes


def dialogue(evidence):
    cited = {"url": evidence["url"], "snippets": [evidence["quote"]]}
    turn = {"question": "Which port?", "queries": [], "answer": "9443.", "cited_sources": [cited]}
    return [{"persona": PERSONA, "turns": [turn]}]


@pytest.fixture
def research(storm, model):
    zephyr.write()
    return lambda *more: storm("research", zephyr.TOPIC, "-s", "docs", "--effort", "low", *more)


@pytest.fixture
def collect(storm):
    def call(stage, output, encoding="utf-8"):
        text = output if isinstance(output, str) else json.dumps(output)
        Path("output.json").write_text(text, encoding)
        return storm("collect", RUN, "--stage", stage, "--input", "output.json")

    return call


def stored():
    files = (path for path in RUN.rglob("*") if path.is_file() and "steps" not in path.parts)
    return {path: path.read_bytes() for path in files}


def test_every_stage_can_be_done_by_hand_in_turn(storm, research, collect):
    question = "Which port does it use?"
    answer = {"sub_question": question, "answer": "Zephyr uses port 9443.", "confidence": "high"}
    gap = paragraph("Who runs it?")
    outputs = {
        "intake": {"topic": "Zephyr", "sub_questions": [question]},
        "ingest": [{"findings": [PORT | {"sub_question": question}]}],
        "personas": [PERSONA],
        "dialogues": dialogue(LOSS),
        "synthesis": {"answers": [answer | {"evidence": [PORT]}], "gaps": ["Who audits it?"]},
        "outline": {"parts": [{"heading": question, "role": "question", "evidence": [PORT]}]},
        "article": article(sections=[{"heading": "Gaps", "role": "gaps", "blocks": [gap]}]),
    }
    for stage, output in outputs.items():
        assert research("--template", "report", "--until", stage).code == 0
        exported = storm("export", RUN, "--stage", stage).json
        assert all(value for name, value in exported["input"].items() if name != "context")
        jsonschema.validate(output, exported["schema"])
        if stage == "article":
            assert research("--template", "report").code == 0
            assert "Who audits it?" in (RUN / "article.md").read_text()
        assert (outcome := collect(stage, output, "utf-16")).code == 0, outcome.err
    assert storm("status", RUN, "--json").json["stage"] == "render"
    assert storm("render", RUN).code == 0
    kept = json.loads((RUN / "article.json").read_text())["sections"][0]["blocks"][0]
    assert kept["sentences"][0]["outcome"] == "note"
    text = (RUN / "article.md").read_text()
    assert "Zephyr uses port 9443.[1]" in text.replace("\\", "")
    assert research("--template", "report", "--json").json["usage"]["calls"] == 0
    assert (RUN / "article.md").read_text() == text


def test_storms_own_outputs_pass_its_rules(research, collect):
    research("--template", "report")
    for stage in ("synthesis", "outline", "article"):
        own = json.loads((RUN / f"{stage}.json").read_text())
        assert (outcome := collect(stage, own)).code == 0, outcome.err
        kept = json.loads((RUN / f"{stage}.json").read_text())
        assert kept | {"models": None} == own | {"models": None}


def test_ids_titles_and_places_come_from_code(research, collect):
    research("--until", "ingest")
    forged = {"finding_id": "f-1", "source_id": "src-009", "title": "Forged", "page": 7}
    cut = {"url": "docs/design.md", "quote": "require a separate\ncoordinator.[4]"}
    assert collect("ingest", [{"source_id": "src-009", "findings": [cut | forged]}]).code == 0
    (finding,) = json.loads((RUN / "ingestion/src-001.json").read_text())["findings"]
    assert finding["quote"] == "A cluster does not require a separate coordinator."
    assert (finding["title"], finding["heading"]) == ("Zephyr design", "Network")
    assert all(finding[key] != value for key, value in forged.items())


def test_bad_input_is_refused_with_its_cause_and_changes_nothing(research, collect):
    research()
    assert collect("article", article()).code == 0
    before = stored()
    code = {"kind": "code", "code": "x = 1.5", "citations": [PORT]}
    for stage, output, cause in [
        ("outline", '{"parts": [', "not valid JSON"),
        ("outline", "[" * 50 + "]" * 50, "nested"),
        ("outline", {"parts": [{"title": "History"}]}, "$.parts[0]"),
        ("outline", {"parts": []}, "needs sections"),
        ("synthesis", {"problem_evidence": [PORT | {"quote": "It cures colds."}]}, "cures colds"),
        ("synthesis", {"problem_evidence": [PORT | {"quote": " "}]}, "is not in"),
        ("synthesis", {"problem_evidence": [PORT | {"url": LOSS["url"]}]}, "not in docs/overview"),
        ("synthesis", {"problem_being_solved": "Colds."}, "needs problem_evidence"),
        ("dialogues", dialogue(PORT | {"url": "other.md"}), "has not read"),
        ("personas", [PERSONA, PERSONA], "a name of its own"),
        ("ingest", [{"findings": [PORT | {"sub_question": "Why?"}]}], "sub-questions"),
        ("article", article("Zephyr uses port 8080."), "8080"),
        ("article", article(cites=()), "cites nothing"),
        ("article", article("Zephyr uses port 9443 at https://a.example/x."), "link"),
        ("article", article(problem={"heading": "Why"}), PROBLEM_HEADING),
        ("article", article(sections=[{"heading": "Use", "blocks": [code]}]), "x = 1.5"),
        ("render", {}, "storm render"),
    ]:
        outcome = collect(stage, output)
        assert (outcome.code, cause in outcome.err) == (2, True), outcome.err
    assert stored() == before


def test_an_article_that_the_checker_refuses_is_refused(research, collect, model):
    research("--until", "outline")
    model.scribe.steps["judge"] = {
        "faults": [{"sentence": 1, "reason": "Not said"}],
        "supported": [2],
    }
    outcome = collect("article", article())
    assert (outcome.code, "Zephyr uses port 9443.”: Not said." in outcome.err) == (2, True)
    assert not (RUN / "article.json").exists()


def test_a_stage_is_not_handed_over_before_its_input_exists(storm, research):
    research("--until", "intake")
    assert "--until synthesis" in storm("export", RUN, "--stage", "outline").err


def test_a_collected_quote_is_checked_again_when_its_source_changes(research, collect):
    research("--until", "personas")
    collect("dialogues", dialogue(PORT))
    Path("docs/design.md").write_text(zephyr.FILES["design.md"].replace("9443", "7000"))
    assert "--redo dialogues" in research().err
    assert research("--redo", "dialogues").code == 0
    assert "9443" in next(RUN.glob("collected/dialogues.json.*.bak")).read_text()


def test_a_page_from_a_search_that_no_longer_runs_can_still_be_quoted(
    storm, model, collect, monkeypatch
):
    first = result("https://a.example/1", "Zephyr queue", zephyr.FILES["overview.md"])
    later = result("https://b.example/2", "Zephyr design", zephyr.FILES["design.md"])
    with Exa([first]) as exa:
        exa.use(monkeypatch)
        storm("research", zephyr.TOPIC, "--effort", "low", "--until", "ingest")
        exa.results = [later]
        storm("research", zephyr.TOPIC, "--effort", "low", "--until", "dialogues")
        assert collect("dialogues", dialogue(PORT | {"url": later["url"]})).code == 0
        assert storm("research", zephyr.TOPIC, "--effort", "low").code == 0
    assert "https://b.example/2" in (RUN / "article.md").read_text()


def test_a_quote_grows_to_whole_sentences():
    passage = Passage(text="Yes. Ada left. She did not stay. It rained.", url="a", title="A")
    assert whole_quote(passage, "stay") == "Ada left. She did not stay."
    assert whole_quote(passage, "stay. It") == "She did not stay. It rained."
    assert whole_quote(passage, "Ada stayed") is None
