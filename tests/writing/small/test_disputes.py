"""Contradictions, with the real entailment model as the gate's reader."""

from pathlib import Path

import pytest

from storm.writing.small.disputes import contradictions
from tests.writing.small.test_pool import pool_of
from tests.writing.test_gate import checking, local

pytestmark = local


async def about(one, other):
    pool = pool_of({"a.md": one, "b.md": other}, topic="")
    async with checking(Path("steps")) as gate:
        return [each.about for each in await contradictions(gate, "", pool.candidates)]


@pytest.mark.parametrize(
    ("one", "other", "subject"),
    [
        ("The ring buffer holds 4096 slots.", "The ring buffer has 8192 slots in all.", "slots"),
        ("The server listens on port 9443.", "The server listens on port 8080.", "port"),
        (
            "Messages are encrypted on disk.",
            "Messages are not encrypted on disk.",
            "whether this is so",
        ),
    ],
)
async def test_one_thing_with_two_values_is_a_dispute(one, other, subject):
    assert await about(one, other) == [subject]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("The ring buffer holds 4096 slots.", "The ring buffer holds 4,096 slots in all."),
        ("The input buffer holds 4096 slots.", "The output buffer holds 8192 slots."),
        ("In 2019 the buffer held 4096 slots.", "In 2023 the buffer held 8192 slots."),
        ("Version 1.0 of the buffer has 4096 slots.", "Version 2.0 of the buffer has 8192 slots."),
        ("The firm gave $1 million to the fund.", "The firm gave $1m to the fund."),
        ("The $2.1 billion project is the largest.", "The $2.1 billion project will be large."),
        ("The mill was not only sold but moved.", "The mill was sold and moved."),
        ("An EF-3 tornado killed six workers.", "An EF3 tornado killed the workers."),
    ],
)
async def test_figures_about_other_things_or_times_are_none(one, other):
    assert await about(one, other) == []


def test_4096_against_8192_is_a_contradiction_and_other_things_or_dates_are_not(
    report, monkeypatch
):
    monkeypatch.setenv("STORM_CHECKER", "entailment")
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
