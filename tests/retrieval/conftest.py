import pytest

from storm.retrieval import arxiv, exa_mcp, keyless, searxng
from storm.sources import guard, pacing
from tests.mocks.engines import Engines
from tests.mocks.site import Site


@pytest.fixture(autouse=True)
def no_waits(monkeypatch):
    monkeypatch.setattr(pacing, "FIRST_WAIT", 0)
    for engine in (arxiv, keyless, exa_mcp, searxng):
        monkeypatch.setattr(engine, "INTERVAL", 0)


@pytest.fixture
def site():
    with Site() as site:
        yield site


@pytest.fixture
def ddg(monkeypatch):
    with Engines() as engines:
        engines.use(monkeypatch)
        yield engines


@pytest.fixture
def loopback_is_public(monkeypatch):
    monkeypatch.setattr(guard, "is_public", lambda address: True)
