import os

import pytest
from hypothesis import settings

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
