"""A document, and the steps that make each kind of block of it, with how those are shown."""

import json
import re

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


def outline(request):
    notes = list(numbered(request, "Notes"))
    return {"sections": [{"heading": "All", "is_subsection": False, "plan": "", "notes": notes}]}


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


STEPS = {"outline": outline, "sections": sections}


def unmatched(text):
    return [pattern for pattern in SHOWN if not re.search(pattern, text)]
