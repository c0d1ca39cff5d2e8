"""The files of questions, versions, steering and the web app, which the second samples added."""

import json
import shutil
from pathlib import Path

import httpx
import pytest

from tests.formats import samples
from tests.formats.samples import RUN
from tests.mocks.serving import serving


@pytest.fixture(autouse=True)
def project():
    shutil.copytree(Path(__file__).parent / "v2", ".", dirs_exist_ok=True)


def test_the_app_shows_them_all():
    with serving() as url, httpx.Client(base_url=url.partition("/?")[0] + f"/{RUN}") as client:
        client.get(url)
        questions = client.get("questions").text
        assert all(text in questions for text in (samples.QUESTION, "200 people", "Who pays?"))
        assert samples.TALK in client.get("source", params={"url": "https://talks.example/"}).text
        assert "<ins>The conference" in client.get("changes", params={"version": 2}).text
        assert samples.STEER.subject in client.get("research").text


def test_a_stored_version_comes_back_with_no_model(storm):
    assert storm("revise", RUN, "--to", 2).code == 0
    assert "## The conference" in (RUN / "article.md").read_text()


@pytest.mark.parametrize(
    "name",
    ["versions/index.json", "questions.json", "later-pages.json", "steering.json", "dossier.json"],
)
def test_a_newer_format_is_refused_by_name(storm, model, name):
    (RUN / name).write_text(newer := json.dumps({"format": 99}))
    outcome = storm("ask", RUN, "Which port?")
    assert f"{name} was written by a newer storm" in outcome.err
    assert ((RUN / name).read_text(), model.requests) == (newer, [])
