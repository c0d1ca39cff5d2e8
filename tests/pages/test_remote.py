import json

import pytest

from storm.pages import freshness, gather
from storm.sources import pacing
from tests.mocks.site import Response, Site, page

FACTS = [
    "Zephyr is a durable message queue for small teams.",
    "Zephyr was designed to prevent the loss of jobs when a worker crashes.",
    "The Zephyr server listens on port 9443.",
    "The Zephyr queue appends every message to a journal on disk before replying.",
]
MORE = [
    "Operators upgrade a Zephyr cluster by restarting followers before the leader.",
    "Commercial support for the Zephyr queue costs 900 euros a year.",
]


def serving(facts, etag):
    def answer(request):
        if request.headers["If-None-Match"] == etag:
            return Response(status=304)
        return page("Zephyr queue", *facts, ETag=etag)

    return answer


def results(*urls):
    found = [{"url": url, "title": "Zephyr queue"} for url in urls]
    return Response(json.dumps({"results": found}), content_type="application/json")


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setattr(pacing, "FIRST_WAIT", 0)
    with Site() as site:
        yield site


@pytest.fixture
def on(monkeypatch):
    def set_date(date):
        for module in (freshness, gather):
            monkeypatch.setattr(module, "today", lambda: date)

    set_date("2030-01-01")
    return set_date


def test_a_named_page_is_rechecked_after_max_age_with_a_conditional_request(
    wiki, storm, model, site, on
):
    url = site.add("/zephyr", serving(FACTS, '"1"'))
    wiki.configure({"sources": [url.replace("//", "//me:hunter2@")], "max_age": "1w"})
    assert storm("build").code == 0
    text = wiki.page.read_text()
    assert "hunter2" not in text + wiki.lock.read_text()
    on("2030-01-07")
    assert storm("build").code == 0 and site.visits("/zephyr") == 1

    on("2030-01-08")
    model.requests.clear()
    assert "last read on 2030-01-01" in storm("build", "--check").out
    assert storm("build").code == 0 and site.requests[-1].headers["If-None-Match"] == '"1"'
    assert wiki.page.read_text() == text and not model.requests
    assert storm("build", "--check").code == 0

    on("2030-02-01")
    before = wiki.files()
    for status, said in [(503, "Unreachable for now"), (404, "Dead link")]:
        site.add("/zephyr", Response(status=status))
        outcome = storm("build")
        assert outcome.code == 1 and said in outcome.out and wiki.files() == before
    wiki.edit("storm.toml", "max_age", "on_error = 'skip'\nmax_age")
    outcome = storm("build")
    assert outcome.code == 0 and "Dead link" in outcome.out and wiki.page.read_text() == text

    on("2030-03-01")
    site.add("/zephyr", serving([fact.replace("9443", "9444") for fact in FACTS], '"2"'))
    assert storm("build").code == 0
    assert wiki.page.read_text() == text.replace("9443", "9444")


def test_a_page_from_searches_gains_new_sources_and_outlasts_outages(wiki, storm, site, on):
    first = site.add("/first", serving(FACTS, '"1"'))
    site.add("/search", results(first))
    wiki.configure({"sources": [], "retrievers": "searxng", "searxng_url": site.url})
    assert storm("build").code == 0
    lines = wiki.lines()

    on("2030-02-01")
    site.add("/search", results(site.add("/second", serving(MORE, '"2"'))))
    assert storm("build").code == 0
    assert [r for r in site.requests if r.path == "/first"][-1].headers["If-None-Match"] == '"1"'
    assert wiki.line("900 euros").endswith("[2]") and set(lines) <= set(wiki.lines())

    on("2030-04-01")
    lines = wiki.lines()
    site.add("/first", Response(status=503))
    site.add("/search", Response(status=503))
    outcome = storm("build")
    assert outcome.code == 0 and "Unreachable for now" in outcome.out and wiki.lines() == lines
    assert storm("build", "--check").code == 3

    site.add("/first", Response(status=404))
    site.add("/search", results())
    outcome = storm("build")
    assert "Dead link" in outcome.out and first in outcome.out and wiki.lines() == lines
    assert storm("build", "--check").code == 0


def test_a_connector_is_a_source_and_is_read_again_when_due(wiki, storm, monkeypatch, on):
    services = pytest.importorskip("tests.mocks.mcp_services")
    monkeypatch.setitem(services.FILES, "README.md", "# Zephyr queue\n\n" + " ".join(FACTS))
    with services.serving(services.services([])) as url:
        wiki.configure({"sources": ["github:acme/api"]}, top=f"[servers.github]\nurl = '{url}'")
        assert storm("build").code == 0
        services.FILES["README.md"] = services.FILES["README.md"].replace("9443", "9444")
        assert storm("build").code == 0 and wiki.line("9443")
        on("2031-01-01")
        assert storm("build").code == 0 and wiki.line("9444")
    assert services.REPO in wiki.page.read_text()
