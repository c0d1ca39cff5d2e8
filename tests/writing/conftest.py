from pathlib import Path

import pytest

from storm.runs.folder import Run
from tests.mocks import zephyr
from tests.mocks.scribe import step_of


class Research:
    """Runs a short `storm research` on the sample documents, and reads what it left."""

    folder = Path("runs/zephyr-queue")

    def __init__(self, storm, model):
        self._storm, self._model = storm, model
        zephyr.write()

    def __call__(self, *flags):
        return self._storm("research", zephyr.TOPIC, "-s", "docs", "--effort", "low", *flags)

    def succeeds(self, *flags):
        outcome = self("--json", *flags)
        assert outcome.code == 0, outcome.err
        return outcome.json

    def asked(self, step):
        return [request for request in self._model.requests if step_of(request) == step]

    @property
    def text(self):
        return (self.folder / "article.md").read_text()

    @property
    def study(self):
        return Run(self.folder).study()


@pytest.fixture
def research(storm, model):
    return Research(storm, model)
