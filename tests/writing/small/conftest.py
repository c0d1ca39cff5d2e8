import pytest

from tests.reports.conftest import plan, report  # noqa: F401 (fixtures)


@pytest.fixture(autouse=True)
def small(isolated, monkeypatch):
    monkeypatch.setenv("STORM_MODEL_SIZE", "small")
