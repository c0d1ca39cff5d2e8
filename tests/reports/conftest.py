import json
from pathlib import Path

import pytest

from tests.mocks import zephyr
from tests.mocks.scribe import field

QUESTIONS = [
    "How many slots does the ring buffer hold?",
    "Which port does the server listen on?",
    "Who audits the firmware?",
]


class Report:
    """Runs `storm research --template report`, and reads what the last run left."""

    def __init__(self, storm):
        self._storm = storm

    def __call__(self, *flags, topic=(zephyr.TOPIC,)):
        fixed = ["--template", "report", "--format", "md", "--effort", "low"]
        return self._storm("research", *topic, *fixed, *flags)

    def path(self, name):
        return (
            max(Path("runs").glob("*/run.json"), key=lambda p: p.stat().st_mtime_ns).parent / name
        )

    def load(self, name):
        return json.loads(self.path(name).read_text())

    @property
    def text(self):
        return self.path("article.md").read_text()


@pytest.fixture
def plan(model):
    """What the model answers at intake. A test may change it."""
    reply = {"sub_questions": QUESTIONS, "depth": "deep", "ambiguities": []}
    model.scribe.steps["plan"] = lambda request: {"subject": field(request, "Request"), **reply}
    return reply


@pytest.fixture
def report(storm, plan):
    zephyr.write()
    return Report(storm)
