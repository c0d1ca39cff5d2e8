import random
from pathlib import Path

import pytest

from storm.core.words import shorten
from storm.runs.folder import Run
from storm.stages import opening
from tests.mocks import mcp_services, zephyr
from tests.mocks.scribe import field, numbered, sharing, step_of
from tests.mocks.site import Response, Site, page
from tests.mocks.terminal import typing

GONE = Response("Gone", 404)
BLOG = page("Zephyr queue", "Users of the Zephyr queue reported stalls after a disk filled up.")


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setattr(opening, "PAUSE", 0)
    with Site() as site:
        yield site


def test_a_skipped_source_is_named_in_the_report_and_by_status(report, storm, site):
    url = site.add("/gone", GONE)
    outcome = report("-s", "docs", "-s", url, "--json")
    assert any(url in warning for warning in outcome.json["warnings"])
    (row,) = [line for line in report.text.splitlines() if "src-002" in line]
    assert url in row and "404" in row
    assert url in storm("status", zephyr.TOPIC, "--json").json["errors"][0]


@pytest.mark.parametrize(
    ("flag", "typed", "failures", "code", "visits", "skipped"),
    [
        ("abort", [], 1, 1, 1, None),
        ("retry", [], 2, 0, 3, False),
        ("retry", [], 3, 1, 3, None),
        (None, ["Retry", "retry"], 2, 0, 3, False),
        (None, ["retry", "what?", "skip"], 2, 0, 2, True),
        (None, ["abort"], 1, 1, 1, None),
    ],
)
def test_a_failed_source_is_retried_skipped_or_fatal_as_chosen(
    report, site, monkeypatch, flag, typed, failures, code, visits, skipped
):
    url = site.add("/blog", *[GONE] * failures, BLOG)
    if typed:
        typing(monkeypatch, *typed)
    choice = ["--on-error", flag] if flag else []
    outcome = report("-s", "docs", "-s", url, "--until", "ingest", *choice)
    assert (outcome.code, site.visits("/blog")) == (code, visits)
    assert "404" in outcome.err or flag == "retry"
    if code == 0:
        assert bool(report.load("sources.json")[1]["error"]) == skipped


def test_a_conflict_lowers_an_answers_confidence_and_both_sides_are_told(report, model):
    def suspects(request):
        clash = {"about": "Slots", "notes": sharing(numbered(request, "Notes"), "buffer")}
        return model.scribe.synthesis(request) | {"conflicts": [clash]}

    model.scribe.steps["synthesis"] = suspects
    Path("a.md").write_text(
        "# Zephyr queue\n\nThe ring buffer holds 4096 slots.\n\n"
        "Zephyr had 120 customers in 2021.\n\nThe free plan of Zephyr allows 5 workers.\n"
    )
    Path("b.md").write_text(
        "# Zephyr queue notes\n\nThe ring buffer holds 8192 slots.\n\n"
        "Zephyr had 340 customers in 2023.\n\nThe team plan of Zephyr allows 50 workers.\n"
    )
    assert report("-s", "a.md", "-s", "b.md", "-s", "docs/overview.md").code == 0
    synthesis = report.load("synthesis.json")
    (contradiction,) = synthesis["contradictions"]
    assert {(side["source_id"], side["quote"]) for side in contradiction["sides"]} == {
        ("src-001", "The ring buffer holds 4096 slots."),
        ("src-002", "The ring buffer holds 8192 slots."),
    }
    assert synthesis["answers"][0]["confidence"] == "low"
    assert "Who audits the firmware?" in synthesis["gaps"]
    section = report.text.split("## Contradictions")[1].split("## Gaps")[0]
    assert "4096" in section and "8192" in section


def test_every_claim_keeps_the_ids_of_a_stored_finding(report):
    report(*(part for name in zephyr.FILES for part in ("-s", f"docs/{name}")))
    uris = {source["source_id"]: source["uri"] for source in report.load("sources.json")}
    stored = {
        (source_id, finding["finding_id"], finding["url"], finding["quote"])
        for source_id in uris
        for finding in report.load(f"ingestion/{source_id}.json")["findings"]
    }
    cited = [item.model_dump() for item in Run(report.path("")).study().article.evidence()]
    cited += [
        item for each in report.load("synthesis.json")["answers"] for item in each["evidence"]
    ]
    claims = {(c["source_id"], c["finding_id"], c["url"], c["quote"]) for c in cited}
    assert claims <= stored
    assert {(source_id, url) for source_id, _, url, _ in claims} == set(uris.items())


def test_an_added_source_pays_only_for_what_is_new(report, model, site):
    url = site.add("/blog", BLOG)
    first = report("-s", "docs", "-s", url, "--json").json["usage"]["calls"]
    before = list(model.requests)
    Path("audit.md").write_text("# Zephyr queue\n\nThe Nordic Lab audits the firmware of Zephyr.")
    second = report("-s", "docs", "-s", url, "-s", "audit.md", "--json").json["usage"]["calls"]
    new = model.requests[first:]
    assert 0 < second == len(new) < first
    assert not any(request in before or step_of(request) == "plan" for request in new)
    assert (site.visits("/blog"), "Nordic Lab" in report.text) == (1, True)


@pytest.mark.parametrize(
    ("author", "effort", "bound"), [("large", "low", 30_000), ("small", "medium", 35_000)]
)
def test_five_long_sources_stay_within_the_token_bound(report, model, author, effort, bound):
    def notes(request):  # as few as are asked for, and of a sentence's length
        reply = model.scribe.notes(request)
        taken = reply["notes"][: int(field(request, "Most notes"))]
        return reply | {"notes": [each | {"text": shorten(each["text"], 24)} for each in taken]}

    model.scribe.steps["notes"] = notes
    chance = random.Random(5)
    nouns = ["".join(chance.choices("bcdfglmnprstaeiou", k=7)) for _ in range(900)]
    subjects = ["ring buffer", "server port", "firmware", "journal", "worker"]
    flags, size = [], 0
    for number in range(5):
        lines = [
            f"Zephyr's {chance.choice(subjects)} replaced {' and '.join(chance.sample(nouns, 39))}."
            for _ in range(66)
        ]
        size += Path(f"{number}.md").write_text("# Zephyr queue\n\n" + "\n\n".join(lines))
        flags += ["-s", f"{number}.md"]
    usage = report(*flags, "--effort", effort, "--model-size", author, "--json").json["usage"]
    assert size / 4 > bound  # the mock counts four characters a token
    assert usage["prompt_tokens"] + usage["completion_tokens"] <= bound
    assert len(report.load("article.json")["sources"]) == 5


def test_a_connectors_reply_is_cited_by_a_link_and_read_once(storm, model):
    command = ["research", "Postgres", "-s", "github:acme/api#13", "--effort", "low", "--json"]
    with mcp_services.serving(mcp_services.services([])) as url:
        Path("storm.toml").write_text(f'[servers.github]\nurl = "{url}"\n')
        first = storm(*command)
    text = Path(first.json["article"]).read_text()
    assert "MySQL" in text and f"{mcp_services.REPO}/pull/13" in text
    assert storm(*command).json["usage"]["calls"] == 0
    assert Path(first.json["article"]).read_text() == text


def test_a_later_run_answers_from_the_vault_and_from_memory(storm, report):
    def files():
        found = [*Path("vault").rglob("*.md"), *Path("runs").glob("*/article.*")]
        return {path: path.read_bytes() for path in found}

    Path("vault").mkdir()
    Path("vault/Decisions.md").write_text(
        "# Zephyr queue decisions\n\nThe team decided to run the Zephyr queue on three machines.\n"
    )
    first = [
        "research",
        zephyr.TOPIC,
        "-s",
        "docs",
        "--vault",
        "vault",
        "--effort",
        "low",
        "--json",
    ]
    assert Path(storm(*first).json["vault_notes"][0]).is_file()
    written = files()
    assert storm(*first).json["usage"]["calls"] == 0
    assert files() == written

    Path("docs").rename("elsewhere")
    later = {"topic": ["What did we decide about the Zephyr queue?"]}
    outcome = report("--vault", "vault", "--json", **later)
    article = Run(Path(outcome.json["run_dir"])).study().article
    kinds = {source.source_id: source.source_type for source in article.sources}
    cited = {(kinds[item.source_id], item.url.split("/")[0]) for item in article.evidence()}
    assert cited == {("vault", "vault"), ("memory", "docs")}
    assert "three machines" in report.text
    written = files()
    assert report("--vault", "vault", "--json", **later).json["usage"]["calls"] == 0
    assert files() == written
