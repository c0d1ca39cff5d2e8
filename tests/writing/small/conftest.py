from pathlib import Path

import pytest

from storm.runs.folder import Run
from tests.reports.conftest import plan, report  # noqa: F401 (fixtures)


@pytest.fixture(autouse=True)
def small(isolated, monkeypatch):
    monkeypatch.setenv("STORM_MODEL_SIZE", "small")


@pytest.fixture
def study(storm, model):
    """Researches a topic in the given pages, and gives the article's text and its study."""

    def run(topic, pages, *flags):
        Path("pages").mkdir(exist_ok=True)
        for name, text in pages.items():
            Path("pages", name).write_text(text)
        outcome = storm("research", topic, "-s", "pages", "--json", *flags)
        assert outcome.code == 0, outcome.err
        folder = Path(outcome.json["run_dir"])
        return (folder / "article.md").read_text(), Run(folder).study()

    return run
