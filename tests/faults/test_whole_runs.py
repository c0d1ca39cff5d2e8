"""Misbehaving models, searches and pages, followed all the way to the article."""

import json
import re
from base64 import b64encode
from itertools import count
from pathlib import Path

import pytest

from storm.core.paths import cache_dir
from storm.runs.folder import Run
from storm.sources import pacing
from tests.mocks import exa, zephyr
from tests.mocks.chat import Fault
from tests.mocks.site import Response, page, redirect

RUN = Path("runs/zephyr-queue")
SURVEY = "A survey in 2024 found that 61 firms run the Zephyr queue in production."
REVIEW = "The Zephyr queue was slower than two rivals in a test of small messages."


@pytest.fixture
def web(monkeypatch):
    monkeypatch.setattr(pacing, "FIRST_WAIT", 0)
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", ".")  # loading the usual certificates is slow
    with exa.Exa() as server:
        server.use(monkeypatch)
        yield server


def article():
    return (RUN / "article.md").read_text()


def stored() -> bytes:
    """Every file under the working folder, the cache and the data folder."""
    paths = (path for root in (Path(), cache_dir().parent) for path in root.rglob("*"))
    return b"\n".join(bytes(path) + path.read_bytes() for path in paths if path.is_file())


@pytest.mark.parametrize("size", ["large", "small"])
def test_reasoning_chatter_and_loops_reach_no_query_file_or_article(storm, command, model, size):
    seen = set()

    def noisy(request):
        if (prompt := request.system + request.user[:30]) not in seen:
            seen.add(prompt)
            return Fault(text="Wombat again and again.\n" * 200, finish="length")
        reply = (
            f"```json\n{model.scribe(request)}\n```" if request.schema else model.scribe(request)
        )
        return f"<think>A wombat ponders.</think>\nSure! Here is the wombat answer:\n\n{reply}"

    model.reply = noisy
    outcome = storm(*command, "--model-size", size)
    assert outcome.code == 0, outcome.err
    assert b"wombat" not in stored().lower()
    assert "9443" in article()


def test_a_failing_model_leaves_the_last_article_and_no_apology(storm, command, model):
    storm(*command)
    text = article()
    model.reply = lambda _: Fault(500, "Sorry, wombat", headers={"Retry-After": "0.001"})
    outcome = storm(*command, "--redo", "dialogues")
    assert (outcome.code, article()) == (1, text)
    assert "run the command again" in outcome.err
    assert not any(b"wombat" in path.read_bytes() for path in RUN.glob("*/**/*.json"))


def test_searches_that_are_all_empty_give_no_article_and_are_named(storm, command, web):
    outcome = storm(*command[:2])
    assert (outcome.code, list(RUN.glob("article.*"))) == (1, [])
    assert len(web.searches) > 1
    assert all(search["query"] in outcome.err.splitlines()[-1] for search in web.searches)


def test_searches_that_were_empty_can_be_tried_again(storm, command, web):
    advice = storm(*command[:2]).err.splitlines()[-1]
    web.results = [exa.result("https://a.example/", "Zephyr queue", SURVEY)]
    assert storm(*command[:2], *re.findall(r"--redo|(?<=--redo )\w+", advice)).code == 0


def test_one_search_that_fails_is_reported_and_the_run_goes_on(storm, command, web):
    failing, answer = "Zephyr queue limits", web.answer
    web.answer = lambda sent: Response("Later", 500) if failing in str(sent.body) else answer(sent)
    web.results = [exa.result("https://a.example/", "Zephyr queue", f"{SURVEY}\n\n{REVIEW}")]
    result = storm(*command[:2], "--max-perspectives", 0, "--json").json
    assert [failing in warning for warning in result["warnings"]] == [True]
    assert "61" in article()


def test_an_outage_of_every_search_stops_the_run_before_any_call(storm, command, model, web):
    web.faults += [503] * 4
    outcome = storm(*command[:2])
    assert (outcome.code, model.requests) == (1, [])
    assert all(part in outcome.err.splitlines()[-1] for part in ("Every search failed", "503"))
    web.faults += [503] * 4
    assert storm(*command, "--retriever", "exa", "--until", "ingest").code == 0
    web.results = [exa.result("https://a.example/", "Zephyr queue", SURVEY)]
    assert storm(*command[:2]).code == 0


def test_spellings_of_a_page_are_one_source_and_bad_pages_are_none(storm, command, web):
    spellings = ["https://a.example/x", "http://www.a.example/x/#top", "//a.example/x?utm_id=1"]
    wall = page("Just a moment...", "The Zephyr queue site asks you to verify that you are human.")
    bad = [web.add("/wall", wall), web.add("/loop", redirect("/loop")), f"{web.url}/gone"]
    turns = count()
    web.results = lambda _: [
        exa.result(re.sub("^//", "https://", spellings[next(turns) % 3]), "Zephyr queue", SURVEY),
        *(exa.result(url, "Zephyr queue", None) for url in bad),
    ]
    result = storm(*command[:2], "--max-turns", 3, "--json").json
    assert len(web.searches) >= 3
    assert [s["uri"] for s in json.loads((RUN / "sources.json").read_text())] == spellings[:1]
    assert all(any(url in warning for warning in result["warnings"]) for url in bad)
    assert b"are human" not in stored()


def test_a_sources_markers_are_gone_before_anything_is_stored(storm, command, web):
    marked = "The Zephyr queue has {} users[412][413] in Norway [414, 415].[citation needed]"
    Path("docs/users.md").write_text(f"# Zephyr queue\n\n{marked.format(70)}")
    web.results = [
        exa.result("https://a.example/", "Zephyr queue", marked.format(71)),
        exa.result(web.add("/b", page("Zephyr queue", marked.format(72))), "", None),
    ]
    assert storm(*command, "--retriever", "exa").code == 0
    Path("docs/users.md").unlink()
    assert all(f"has {n} users in Norway.".encode() in stored() for n in (70, 71, 72))
    assert not re.search(rb"\[41\d|citation needed", stored())


def test_no_secret_reaches_a_file_or_a_message(storm, command, model, web, monkeypatch):
    def locked(url):
        return url.replace("://", "://me:hunter2@") + "?access_token=hunter2"

    monkeypatch.setenv("STORM_API_KEY", "sk-hunter2")
    monkeypatch.setenv("STORM_API_BASE", f"{model.url}?code=hunter2")
    monkeypatch.setenv("STORM_SEARXNG_URL", locked(web.url))
    web.results = [exa.result(locked("https://a.example/"), "Zephyr queue", REVIEW)]
    good = web.add("/survey", page("Zephyr queue survey", SURVEY))
    bad = [
        web.add("/no", Response("hunter2 is wrong", 401)),
        web.add("/on", redirect(locked("/x"))),
    ]
    sources = [flag for url in (good, *bad) for flag in ("-s", locked(url))]
    project = Path("storm.toml").read_text().replace('"docs"', f'"docs", "{locked(good)}"')
    Path("storm.toml").write_text(f'{project}\n[servers.github]\nurl = "{locked(web.url)}"')
    Path("notes").mkdir()
    Path("cited.md").write_text(f"{SURVEY}[1][2]\n\n## References\n\n")
    with Path("cited.md").open("a") as cited:
        print(f"1. <{locked(good)}>\n2. <{locked(bad[0])}>", file=cited)
    outcomes = [
        storm(*command, *sources, "--retriever", "exa", "--vault", "notes", "--format", "html"),
        storm("research", *sources[:2], "--template", "report", "--json"),
        storm("status", RUN, "--json"),
        storm("export", RUN, "--stage", "ingest"),
        storm("query", RUN, "survey"),
        storm("memory", "list"),
        storm("build", "--json"),
    ]
    assert [outcome.code for outcome in outcomes] == [0] * len(outcomes)
    Path("storm.toml").write_text(project.replace(locked(good), locked(bad[0])))
    outcomes += [storm("build", "--check"), storm("build"), storm(*command[:2], *sources[2:])]
    outcomes += [storm("verify", "cited.md", "--trust-links", *more) for more in (["--json"], [])]
    assert [outcome.code for outcome in outcomes[-5:-2]] == [3, 1, 1]
    assert outcomes[-2].json["sentences"][0]["urls"][0] == good
    for own in ("storm.toml", "cited.md"):
        Path(own).unlink()
    everything = stored() + str(outcomes).encode()
    assert good.encode() in everything
    for secret in (b"hunter2", b64encode(b"me:hunter2"), exa.KEY.encode()):
        assert not re.findall(rb".{0,80}" + re.escape(secret), everything)


def test_collect_reaches_the_runs_server_with_the_secret_that_the_run_left_out(
    storm, command, model, monkeypatch
):
    monkeypatch.setenv("STORM_API_BASE", f"{model.url}?code=hunter2")
    storm(*command, "--until", "intake")
    assert Run(RUN).settings(["api_base"], {}).api_base == f"{model.url}?code=hunter2"


@pytest.mark.parametrize("topic", ["..", "What is TCP/IP?", "語" * 90, "../../x", "run.json"])
def test_any_topic_writes_only_inside_a_folder_of_its_own(storm, model, topic):
    zephyr.write()
    folder = Path(
        storm("research", topic, "-s", "docs", "--until", "ingest", "--json").json["run_dir"]
    )
    assert sorted(Path().glob("*")) == [Path("docs"), Path("runs")]
    assert list(Path("runs").iterdir()) == [folder]
    assert storm("status", topic, "--json").json["topic"] == topic
