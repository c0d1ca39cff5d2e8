import json
import os
import sys
from typing import NamedTuple

import pytest
from hypothesis import settings

from storm.cli.app import main
from tests.mocks.chat import ChatServer
from tests.mocks.scribe import Scribe

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated(tmp_path, tmp_path_factory, monkeypatch):
    """Each test gets an empty working folder, its own cache and data, and nobody's keys."""
    for name in list(os.environ):
        if name.startswith("STORM_") or name.endswith("_API_KEY"):
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("STORM_CACHE_DIR", str(home / "cache"))
    monkeypatch.setenv("STORM_DATA_DIR", str(home / "data"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def light(monkeypatch):
    """As in a base install, whatever is cached here: the model judges, and search is by words."""
    monkeypatch.setenv("STORM_CHECKER", "model")
    monkeypatch.setenv("STORM_EMBEDDINGS", "off")


@pytest.fixture
def model(light, monkeypatch):
    """The mock model that every run goes to. Set `model.scribe.steps[name]` to change a step."""
    scribe = Scribe()
    with ChatServer(scribe) as server:
        server.scribe = scribe
        monkeypatch.setenv("STORM_MODEL", "mock")
        monkeypatch.setenv("STORM_API_BASE", server.url)
        yield server


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def storm(monkeypatch, capsys):
    """Runs the command line in this process: `storm("research", "Topic").code`."""

    def call(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["storm", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return call
