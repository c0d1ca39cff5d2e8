from pathlib import Path

import pytest

from tests.mocks import zephyr
from tests.mocks.editor import Editor


@pytest.fixture
def editor(model):
    model.reply = Editor(model.scribe)
    model.reply.leave_out("backups")
    return model.reply


@pytest.fixture
def run(storm, editor):
    """A finished run's folder."""
    zephyr.write()
    done = storm("research", zephyr.TOPIC, "-s", "docs", "--effort", "low", "--json")
    assert done.code == 0, done.err
    return Path(done.json["run_dir"])
