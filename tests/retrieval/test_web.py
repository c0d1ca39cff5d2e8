import json
from pathlib import Path

import pytest

from storm.core.errors import SourceError, StormError, UsageError
from storm.core.progress import Progress
from storm.core.settings import Settings
from storm.core.steps import Steps
from storm.retrieval import arxiv
from storm.retrieval.web import web_retrievers
from storm.sources.fetch import Fetcher
from tests.mocks import mcp_services
from tests.mocks.exa import KEY, Exa, result
from tests.mocks.searching import FACT, search
from tests.mocks.site import Response, Site, page


@pytest.fixture
def exa(monkeypatch):
    with Exa([result("https://example.org/wal", "Logs", f"{FACT}[3]")]) as exa:
        exa.use(monkeypatch)
        yield exa


@pytest.mark.parametrize(
    ("values", "key", "names"),
    [
        ({}, "", ["web"]),
        ({}, KEY, ["exa"]),
        ({"sources": ["docs"]}, KEY, []),
        ({"vault": "notes"}, KEY, []),
        ({"sources": ["docs"], "retrievers": ["web", "arxiv", "web"]}, KEY, ["web", "arxiv"]),
    ],
)
def test_private_sources_keep_the_web_off_unless_it_is_asked_for(monkeypatch, values, key, names):
    monkeypatch.setenv("EXA_API_KEY", key)
    settings = Settings(**values)
    chosen = web_retrievers(settings, Steps(Path("steps")), Fetcher(settings), Progress())
    assert [retriever.name for retriever in chosen] == names


async def test_exa_gives_clean_passages_and_a_rerun_needs_no_key(exa, ddg, monkeypatch):
    first = await search('"quoted" AND (C++')
    (passage,) = first[0]
    assert (passage.text, passage.title, passage.date) == (FACT, "Logs", "2025-01-02")
    monkeypatch.delenv("EXA_API_KEY")
    assert await search('"quoted" AND (C++') == first
    assert [sent["query"] for sent in exa.searches] == ['"quoted" AND (C++']
    assert not any(KEY in path.read_text() for path in Path("steps").rglob("*.json"))


async def test_a_page_that_two_searches_find_is_stored_once(exa):
    assert await search("one") == await search("two")
    assert sum(FACT in path.read_text() for path in Path("steps").rglob("*.json")) == 1


async def test_a_damaged_page_is_searched_for_again(exa):
    first = await search()
    next(path for path in Path("steps").rglob("*.json") if FACT in path.read_text()).write_text("{")
    assert await search() == first


async def test_results_are_filtered_by_code_whatever_the_engine_returns(exa):
    links = [
        "https://example.org/a",
        "http://www.example.org/a#b",
        "https://spam.test/",
        "file:///a",
    ]
    exa.results = [result(link, "T", FACT) for link in links]
    exa.results.append(result("https://example.org/wall", "T", "Verify you are human to go on."))
    passages, warnings = await search(exclude_domains=["spam.test"])
    assert [passage.url for passage in passages] == ["https://example.org/a"]
    assert exa.searches[0]["excludeDomains"] == ["spam.test"]
    assert "bot wall" in warnings[0]


async def test_passing_faults_are_retried_and_a_failed_search_is_not_stored(exa):
    exa.faults = [500] * 4 + [429, 503]
    with pytest.raises(
        SourceError, match=r"exa search for 'write-ahead log' failed.*500"
    ) as caught:
        await search()
    assert caught.value.transient
    assert (await search())[0][0].text == FACT


@pytest.mark.parametrize("key", ["", "wrong-key-123456", "two\nlines"])
async def test_a_missing_or_wrong_key_fails_at_once_naming_the_variable(exa, monkeypatch, key):
    monkeypatch.setenv("EXA_API_KEY", key)
    with pytest.raises(StormError, match="EXA_API_KEY") as caught:
        await search(retrievers=["exa"])
    assert not isinstance(caught.value, SourceError) and "wrong-key" not in str(caught.value)
    assert len(exa.searches) <= 1


async def test_a_query_that_exa_forbids_fails_alone(exa):
    exa.faults = [403]
    with pytest.raises(SourceError, match="403"):
        await search("one")
    assert (await search("two"))[0][0].text == FACT


async def test_later_hits_replace_unreadable_ones_and_a_rerun_contacts_nothing(
    ddg, site, loopback_is_public
):
    pages = [site.add(f"/{n}", page(f"Page {n}", FACT)) for n in range(3)]
    ddg.links = [f"{site.url}/gone", *pages]
    passages, warnings = await search("COVID-19", limit=2)
    assert [(passage.url, passage.text) for passage in passages] == [(u, FACT) for u in pages[:2]]
    assert len(warnings) == 1 and "/gone: the server answered 404" in warnings[0]
    site.requests.clear()
    assert await search("COVID-19", limit=2) == (passages, warnings)
    assert (ddg.asked, site.requests) == ([("duckduckgo", "COVID-19")], [])


async def test_a_search_whose_pages_all_fail_for_now_is_not_stored(ddg, site, loopback_is_public):
    ddg.links = [site.add("/a", Response(status=503), Response(status=503), page("Logs", FACT))]
    with pytest.raises(SourceError, match="no result could be read"):
        await search()
    assert (await search())[0][0].text == FACT


async def test_an_empty_or_missing_page_is_reported_and_asked_for_once(
    ddg, site, loopback_is_public
):
    ddg.links = [
        site.add("/app", Response("<html><script>start()</script></html>")),
        f"{site.url}/gone",
    ]
    settings, progress = Settings(), Progress()
    async with Fetcher(settings) as fetcher:
        (retriever,) = web_retrievers(settings, Steps(Path("steps")), fetcher, progress)
        assert await retriever.search("one", 3) == await retriever.search("two", 3) == []
    assert "/app" in progress.warnings[0] and "/gone" in progress.warnings[1]
    assert (site.visits("/app"), site.visits("/gone")) == (1, 1)


async def test_a_private_result_is_skipped_with_its_reason(ddg, site):
    ddg.links = [site.add("/admin", page("Admin", FACT))]
    passages, warnings = await search()
    assert (passages, site.requests) == ([], [])
    assert "private address" in warnings[0]


def searxng_reply(*urls, silent=()):
    results = [{"url": url, "title": "T", "content": "Cut ...", "engine": "brave"} for url in urls]
    empty = {name: [] for name in ("answers", "corrections", "infoboxes", "suggestions")}
    body = {"query": "q", "results": results, **empty, "unresponsive_engines": list(silent)}
    return Response(json.dumps(body), content_type="application/json")


async def test_a_search_server_may_lead_to_itself_but_not_to_its_neighbours(site):
    with Site() as neighbour:
        links = neighbour.add("/admin", page("Admin", FACT)), site.add("/a", page("Logs", FACT))
        site.add("/search", Response(status=503), searxng_reply(*links))
        passages, warnings = await search(retrievers=["searxng"], searxng_url=f"{site.url}/")
    assert ([passage.url for passage in passages], neighbour.requests) == ([links[1]], [])
    assert "private address" in warnings[0]


async def test_searxng_takes_no_word_of_a_query_as_a_command(site):
    site.add("/search", searxng_reply())
    found = await search("!!g C++ & std::map :fr <5", retrievers=["searxng"], searxng_url=site.url)
    assert found == ([], [])
    assert site.requests[0].query == {"q": "g C++ & std::map fr 5", "format": "json"}


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (searxng_reply(silent=[["google", "CAPTCHA"]]), "google: CAPTCHA"),
        (Response("Too Many Requests", 429), "limiter.toml"),
    ],
)
async def test_a_searxng_that_cannot_search_says_why(site, reply, cause):
    site.add("/search", reply)
    with pytest.raises(SourceError, match=cause):
        await search(retrievers=["searxng"], searxng_url=site.url)


async def test_a_searxng_that_is_not_set_up_says_what_to_change(site):
    with pytest.raises(UsageError, match="searxng_url"):
        await search(retrievers=["searxng"])
    site.add("/search", Response(status=403))
    with pytest.raises(UsageError, match=r"search\.formats"):
        await search(retrievers=["searxng"], searxng_url=site.url)


def feed(entry="", total=1, status=200):
    return Response(
        f"""<?xml version='1.0' encoding='UTF-8'?>
        <feed xmlns="http://www.w3.org/2005/Atom"
              xmlns:opensearch="http://a9.com/-/spec/opensearch/1.1/">
        <id>https://arxiv.org/api/abc</id><title>arXiv Query</title>
        <opensearch:totalResults>{total}</opensearch:totalResults>{entry}</feed>""",
        status,
        "application/atom+xml",
    )


async def test_arxiv_tells_no_papers_from_a_refused_query(site, monkeypatch):
    error = "<entry><id>http://arxiv.org/api/errors#start</id><summary>bad start</summary></entry>"
    monkeypatch.setattr(arxiv, "URL", site.add("/q", feed(error, status=400), feed(total=0)))
    with pytest.raises(SourceError, match="refused the query: bad start"):
        await search(retrievers=["arxiv"])
    assert await search(retrievers=["arxiv"]) == ([], [])
    assert site.visits("/q") == 2


async def test_arxiv_gives_abstracts_through_passing_faults(site, monkeypatch):
    paper = f"""<entry><id>http://arxiv.org/abs/2401.00001v2</id><title>Faster\n logs</title>
        <published>2024-01-02T03:04:05Z</published><summary>\n {FACT}</summary></entry>"""
    faults = Response(status=406), Response("Rate exceeded."), feed(total=7)
    monkeypatch.setattr(arxiv, "URL", site.add("/api/query", *faults, feed(paper)))
    (passage,), _ = await search('"COVID-19" AND (logs', retrievers=["arxiv"])
    assert (passage.url, passage.title) == ("https://arxiv.org/abs/2401.00001v2", "Faster logs")
    assert (passage.text, passage.date) == (FACT, "2024-01-02")
    assert site.requests[-1].query["search_query"] == 'all:"covid-19" OR all:"logs"'


async def test_the_mcp_retriever_reads_highlights_and_puts_the_category_in_the_query():
    calls = []
    with mcp_services.serving(mcp_services.services(calls)) as url:
        values = {"retrievers": ["mcp"], "servers": {"exa": {"url": url}}}
        passages, _ = await search("database startups", **values)
        await search("why the company failed", **values)
    assert [(p.text, p.url, p.date) for p in passages] == [
        ("A log is written first.", "https://example.org/logs", "2024-05-06"),
        ("Pages follow later.", "https://example.org/logs", "2024-05-06"),
        ("Recovery replays the log.", "https://example.net/wal", None),
    ]
    queries = [call["query"] for call in calls]
    assert queries == ["category:company database startups", "why the company failed"]
    assert (await search("database startups", **values))[0] == passages  # the server is gone


async def test_the_mcp_retriever_uses_the_tool_and_category_names_that_it_discovers():
    calls = []
    with mcp_services.serving(mcp_services.advanced_exa(calls)) as url:
        servers = {"exa": {"url": url}}
        passages, _ = await search("papers on ARIES", retrievers=["mcp"], servers=servers)
        server = {"url": url, "headers": {"Authorization": "Bearer wrong"}}
        with pytest.raises(StormError, match=r"401.*EXA_API_KEY"):
            await search(retrievers=["mcp"], servers={"exa": server})
        await search("logs", retrievers=["mcp"], servers=servers, exclude_domains=["spam.test"])
        with pytest.raises(SourceError, match=r"rate limit.*Try again later"):
            await search("too often", retrievers=["mcp"], servers=servers)
        with pytest.raises(StormError, match=r"402.*EXA_API_KEY"):
            await search("no credit", retrievers=["mcp"], servers=servers)
    assert calls[0] == {"query": "papers on ARIES", "category": "research paper", "exclude": []}
    assert calls[1]["exclude"] == ["spam.test"]
    assert passages[0].text == "ARIES repeats history."
