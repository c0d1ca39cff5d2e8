"""Each kind of block, through writing, the gate, collect and a page's update."""

import json
import re
from pathlib import Path

import pytest

from tests.mocks.scribe import numbered

SOURCE = """# Zephyr queue

Zephyr is a durable message queue.
First, stop the followers. Each follower takes 12 seconds to stop. Then restart the leader.
The Basic plan costs 900 euros. The Team plan costs 1500 euros.
The project began in 2019. A foundation took over in 2023.
Mara Lindqvist said that losing 1 job is never acceptable.

```python
first = queue.slots[1]
```
"""
SHOWN = [
    r"1\. Stop the followers\.\[1\]\n +- Each needs 12 seconds\.\[1\]\n2\. Restart the leader",
    r"\| Plan \| Price \|\n.*\n\| Basic\[1\] \| 900 euros\[1\] \|\n\| Team\[1\] \| 1500 euros",
    r"2019.*The project started\.\[1\].*\n.*2023.*A foundation took it over",
    r"> .*losing 1 job is never acceptable.*\[1\](.|\n)*Mara Lindqvist",
    r"```python\nfirst = queue\.slots\[1\]\n```",
]


@pytest.fixture(autouse=True)
def blocks(research, model):
    for path in Path("docs").iterdir():
        path.unlink()
    Path("docs/zephyr.md").write_text(SOURCE)
    Path("storm.toml").write_text(
        "max_perspectives = 0\nmax_turns = 1\n"
        '[[pages]]\ntopic = "Zephyr queue"\noutput = "page.md"\nsources = ["docs"]\n'
    )

    def outline(request):
        notes = list(numbered(request, "Notes"))
        return {
            "sections": [{"heading": "All", "is_subsection": False, "plan": "", "notes": notes}]
        }

    def sections(request):
        def said(text, words, **more):
            [number] = re.findall(rf"(?m)^(\d+)\. .*{words}", request.user)
            return {"text": text, "notes": [int(number)], **more}

        steps = [
            said("Stop the followers.", "First", depth=0),
            said("Each needs 12 seconds.", "12 seconds", depth=1),
            said("Restart the leader.", "leader", depth=0),
        ]
        prices = {"Basic": "900 euros", "Team": "1500 euros"}
        events = [
            said("The project started.", "2019", date="2019"),
            said("A foundation took it over.", "2023", date="2023"),
        ]
        written = [
            {"paragraph": [said("Zephyr is a durable queue.", "durable")]},
            {"items": steps, "ordered": True},
            {
                "columns": ["Plan", "Price"],
                "rows": [[said(plan, plan), said(price, plan)] for plan, price in prices.items()],
            },
            {"timeline": events},
            said("losing 1 job is never acceptable", "losing", speaker="Mara Lindqvist"),
            {"code_of_note": said("", "queue code")["notes"][0], "language": "python"},
        ]
        return json.dumps({"sections": [{"section": 1, "blocks": written}]})

    model.scribe.steps |= {"outline": outline, "sections": sections}
    return sections


def unmatched(text):
    return [pattern for pattern in SHOWN if not re.search(pattern, text)]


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


def test_a_false_item_cell_date_or_quotation_goes_and_the_rest_stands(research, model, blocks):
    def spoiled(request):
        text = blocks(request).replace("needs 12", "needs 13").replace("1500", "1600")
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
