"""Each kind of block, through writing, the gate, collect and a page's update."""

import re
from pathlib import Path

import pytest

from tests.mocks.blocks import SOURCE, STEPS, sections, unmatched


@pytest.fixture(autouse=True)
def blocks(research, model):
    for path in Path("docs").iterdir():
        path.unlink()
    Path("docs/zephyr.md").write_text(SOURCE)
    Path("storm.toml").write_text(
        "max_perspectives = 0\nmax_turns = 1\n"
        '[[pages]]\ntopic = "Zephyr queue"\noutput = "page.md"\nsources = ["docs"]\n'
    )
    model.scribe.steps |= STEPS


def test_each_kind_is_written_judged_and_collected_again(storm, research):
    research.succeeds()
    article = research.study.article
    kinds = [block.kind for block in article.sections[0].blocks]
    assert kinds == ["paragraph", "list", "grid", "timeline", "quotation", "code"]
    assert not article.dropped and not unmatched(research.text)
    judged = "".join(request.user for request in research.asked("judge"))
    assert all(s in judged for s in ("Team, Price: 1500", "2023: A found", "Lindqvist: “losing"))

    own, text = (research.folder / "article.json").read_text(), research.text

    def collect(output):
        Path("mine.json").write_text(output)
        return storm("collect", research.folder, "--stage", "article", "--input", "mine.json")

    for true, false in [
        ('"Each needs 12', '"Each needs 13'),
        ('"1500 euros', '"1600 euros'),
        ('"label": "2023', '"label": "2024'),
        ('"losing 1 job is never', '"losing 1 job is seldom'),
    ]:
        assert true in own and collect(own.replace(true, false)).code == 2
    assert (outcome := collect(own)).code == 0, outcome.err
    assert storm("render", research.folder).code == 0 and research.text == text


def test_a_false_item_cell_date_or_quotation_goes_and_the_rest_stands(research, model):
    def spoiled(request):
        text = sections(request).replace("needs 12", "needs 13").replace("1500", "1600")
        return text.replace("2023", "2024").replace("never", "seldom")

    model.scribe.steps |= {"sections": spoiled, "mend": {"sentences": []}}
    research.succeeds()
    assert len(research.study.article.dropped) == 4
    assert not re.search("needs|Team|1600|2024|seldom", research.text)
    assert all(kept in research.text for kept in ("2. Restart", "| 900 euros", "project started"))


def test_each_kind_follows_its_source_when_a_page_is_updated(storm, model):
    assert storm("build").code == 0
    page, source = Path("page.md").read_text(), SOURCE
    assert not unmatched(page)
    del model.scribe.steps["sections"]
    changes = {
        "12 sec": "14 sec",
        "1500": "1700",
        "2023": "2022",
        "1 job": "2 job",
        "s[1]\n`": "s[0]\n`",
    }
    for old, new in changes.items():
        assert old in page
        page, source = page.replace(old, new), source.replace(old, new)
    Path("docs/zephyr.md").write_text(source)
    assert (outcome := storm("build")).code == 0, outcome.err
    assert Path("page.md").read_text() == page

    Path("docs/zephyr.md").write_text(re.sub(r"The Team plan.*|A foundation.*|Mara.*", "", source))
    assert storm("build").code == 0
    page = Path("page.md").read_text()
    assert not re.search("Team|foundation|Lindqvist", page)
    assert all(kept in page for kept in ("14 seconds", "| 900 euros", "project started"))
