import os
from pathlib import Path

import pytest

from tests.faults.launcher import Launcher
from tests.mocks import zephyr

collect_ignore_glob = [] if os.name == "posix" else ["test_*.py"]


@pytest.fixture(scope="session")
def launch():
    with Launcher(LC_ALL="C", PYTHONHASHSEED="1") as launcher:
        yield launcher


@pytest.fixture
def command(model):
    """The arguments of a short run on the sample documents, which is also a project's page."""
    zephyr.write()
    Path("storm.toml").write_text(
        'effort = "low"\nmax_perspectives = 1\nmax_turns = 1\n'
        f'[[pages]]\ntopic = "{zephyr.TOPIC}"\noutput = "wiki/zephyr.md"\nsources = ["docs"]\n'
    )
    return "research", zephyr.TOPIC, "-s", "docs"
