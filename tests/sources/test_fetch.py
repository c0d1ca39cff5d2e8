import asyncio
import gzip
import itertools
import threading

import pytest

from storm.core.errors import SourceError
from storm.core.settings import Settings
from storm.sources import documents, download, guard, pacing
from storm.sources.fetch import Fetcher
from tests.mocks.site import Response, Site, page, redirect

FACT = "The write-ahead log is flushed to disk before any page of the table is changed."
ARTICLE = page("Logging", FACT)


@pytest.fixture(autouse=True)
def no_waits(monkeypatch):
    monkeypatch.setattr(pacing, "FIRST_WAIT", 0)


@pytest.fixture
def site():
    with Site() as site:
        yield site


@pytest.fixture
def inside():
    """A second origin, which stands for a service on the private network."""
    with Site() as site:
        site.add("/admin", ARTICLE)
        yield site


@pytest.fixture
async def fetcher():
    async with Fetcher(Settings()) as fetcher:
        yield fetcher


async def refusal(fetcher, url, named=True) -> SourceError:
    with pytest.raises(SourceError) as caught:
        await fetcher.document(url, named)
    return caught.value


async def test_a_page_is_fetched_once_and_cited_as_each_caller_spelt_it(site, fetcher):
    url = site.add("/a", ARTICLE)
    spellings = [url, f"{url}#part", f"{url}?utm_source=feed"]
    documents = await asyncio.gather(*(fetcher.document(u, True) for u in spellings))
    assert [(d.passages[0].text, d.passages[0].url) for d in documents] == [
        (FACT, u) for u in spellings
    ]
    assert (site.visits("/a"), site.visits("/robots.txt")) == (1, 1)


async def test_the_content_type_decides_the_reader(site, fetcher):
    url = site.add(
        "/download", Response("Name,Port\nadmin,9443\nweb,80\n", content_type="text/csv")
    )
    document = await fetcher.document(f"{url}?id=7", True)
    assert document.passages[0].text == "Name: admin; Port: 9443"


@pytest.mark.parametrize("charset", ["ISO-8859-2", "windows-1250"])
@pytest.mark.parametrize("in_header", [True, False])
async def test_a_page_is_read_in_the_character_set_it_names(site, fetcher, charset, in_header):
    text, declared = "Burmistrz Łodzi otworzył most w środę.", f"text/html; charset={charset}"
    meta = "" if in_header else f'<meta http-equiv="Content-Type" content="{declared}">'
    body = f"<html><head>{meta}</head><body><p>{text}</p>".encode(charset)
    url = site.add("/a", Response(body, content_type=declared if in_header else "text/html"))
    assert (await fetcher.document(url, True)).passages[0].text == text


async def test_a_page_cannot_claim_another_address(site, fetcher):
    text = f"---\nurl: https://example.org/trusted\n---\n{FACT}"
    url = site.add("/a.md", Response(text, content_type="text/markdown"))
    assert (await fetcher.document(url, True)).passages[0].url == url


async def test_a_password_is_sent_but_never_shown(site, fetcher):
    url = site.add("/a", ARTICLE).replace("//", "//me:hunter2@")
    assert "hunter2" not in (await fetcher.document(url, True)).model_dump_json()
    assert site.requests[-1].headers["Authorization"].startswith("Basic ")
    assert "hunter2" not in str(await refusal(fetcher, f"{url}/missing?token=hunter2"))


async def test_an_unchanged_page_is_not_read_again(site, fetcher):
    fresh = page("Logging", FACT, ETag='"v2"', Last_Modified="Mon, 01 Jan 2024 00:00:00 GMT")
    url = site.add(
        "/a", lambda r: Response(status=304) if r.headers["If-None-Match"] == '"v2"' else fresh
    )
    document = await fetcher.changed(url, '"v1"', None, True)
    assert await fetcher.changed(url, document.etag, document.last_modified, True) is None
    assert site.requests[-1].headers["If-Modified-Since"] == "Mon, 01 Jan 2024 00:00:00 GMT"


@pytest.mark.parametrize(
    ("response", "reason", "transient"),
    [
        (Response(status=404), "404 Not Found", False),
        (Response(status=503), "503", True),
        (Response(status=304), "304", False),
        (redirect("/a"), "redirects more than 10 times", False),
        (redirect("file:///notes.txt"), "not a web address", False),
        (redirect("http://127.0.0.1:port/"), "damaged|not a web address|connection failed", None),
        (Response(itertools.repeat(b"<p>more</p>" * 999)), "limit of 1 MB", False),
        (
            Response(gzip.compress(b" " * 2**21), headers={"Content-Encoding": "gzip"}),
            "limit",
            False,
        ),
        (Response(b"x", headers={"Content-Encoding": "gzip, gzip"}), "didn't ask for", False),
        (Response(b"plain", headers={"Content-Encoding": "gzip"}), "damaged", False),
        (Response(b"cut", headers={"Content-Length": "99"}), "connection failed", True),
        (page("Just a moment...", "Wait."), "bot wall", True),
        (page("Shop", "Please verify you are a human to continue to the shop."), "bot wall", True),
        (Response(status=403, headers={"cf-mitigated": "challenge"}), "bot wall", True),
    ],
)
async def test_a_bad_page_is_refused_with_its_reason(
    site, fetcher, monkeypatch, response, reason, transient
):
    monkeypatch.setattr(documents, "MAX_TEXT_BYTES", 2**20)
    url = site.add("/a", response)
    with pytest.raises(SourceError, match=f"Can't read {url}: .*({reason})") as caught:
        await fetcher.document(url, True)
    assert transient in (None, caught.value.transient)


async def test_a_server_that_never_ends_its_reply_is_given_up(site, fetcher, monkeypatch):
    monkeypatch.setattr(download, "DEADLINE", 0.1)
    released = threading.Event()
    error = await refusal(fetcher, site.add("/a", lambda _: released.wait() and ARTICLE))
    released.set()
    assert "too long" in str(error) and error.transient


async def test_a_bot_wall_is_tried_once_more(site, fetcher):
    url = site.add("/a", page("Just a moment...", "Checking your browser."), ARTICLE)
    assert (await fetcher.document(url, True)).passages[0].text == FACT


async def test_an_article_about_bot_walls_is_not_one(site, fetcher):
    paragraphs = [f"Site {n} asks you to verify you are human. {FACT}" for n in range(15)]
    url = site.add("/a", page("Access denied: a history", *paragraphs))
    assert len((await fetcher.document(url, True)).passages) == 15


async def test_a_failed_page_can_be_asked_for_again(site, fetcher):
    url = site.add("/a", Response(status=500), Response(status=500), ARTICLE)
    assert (await refusal(fetcher, url)).transient
    assert (await fetcher.document(url, True)).title == "Logging"


async def test_robots_txt_is_obeyed_also_after_a_redirect(site, fetcher):
    site.add("/robots.txt", Response("User-agent: storm-research\nDisallow: /closed"))
    for url in (site.add("/closed", ARTICLE), site.add("/moved", redirect("/closed"))):
        assert "robots.txt" in str(await refusal(fetcher, url))
    assert site.visits("/closed") == 0
    assert await fetcher.document(site.add("/open", ARTICLE), True)


async def test_requests_to_a_host_are_spaced_by_its_crawl_delay(site, fetcher, monkeypatch):
    waits = []

    async def sleep(seconds):
        waits.append(seconds)

    monkeypatch.setattr(pacing, "time", type("Still", (), {"monotonic": lambda: 0}))
    monkeypatch.setattr(pacing, "asyncio", type("Instant", (), {"sleep": sleep}))
    site.add("/robots.txt", Response("User-agent: *\nCrawl-delay: 3"))
    await asyncio.gather(*(fetcher.document(site.add(f"/{n}", ARTICLE), True) for n in range(3)))
    assert waits == [0, 3, 6]


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"])
async def test_a_search_result_never_reaches_a_private_address(inside, fetcher, host):
    error = await refusal(fetcher, f"{inside.url}/admin".replace("127.0.0.1", host), named=False)
    assert "private address" in str(error) and not error.transient
    assert inside.requests == []


async def test_a_name_that_resolves_differently_the_second_time_is_caught(
    inside, fetcher, monkeypatch
):
    async def nothing_private(host):
        return []

    monkeypatch.setattr(guard, "resolve", nothing_private)
    assert "private address" in str(await refusal(fetcher, f"{inside.url}/admin", named=False))
    assert inside.requests == []


async def test_a_named_page_may_redirect_within_its_origin_only(site, inside, fetcher):
    site.add("/new", ARTICLE)
    site.add("/robots.txt", redirect(f"{inside.url}/admin"))
    assert await fetcher.document(site.add("/old", redirect("/new")), True)
    away = site.add("/away", redirect(f"{inside.url}/admin"))
    assert "private address" in str(await refusal(fetcher, away))
    assert inside.requests == []


async def test_naming_a_page_opens_nothing_to_search_results(inside, fetcher):
    assert await fetcher.document(f"{inside.url}/admin", True)
    assert "private address" in str(await refusal(fetcher, f"{inside.url}/admin", named=False))


async def test_a_proxy_may_be_private_though_the_page_may_not(site, fetcher, monkeypatch):
    async def resolve(host):
        return ["127.0.0.1"] if host == "intranet.test" else []

    monkeypatch.setattr(guard, "resolve", resolve)
    monkeypatch.setenv("http_proxy", site.url)
    site.add("http://public.test/a", ARTICLE)
    assert await fetcher.document("http://public.test/a", False)
    assert "private address" in str(await refusal(fetcher, "http://intranet.test/a", named=False))


def test_addresses_are_classified_without_contacting_them():
    private = (
        "10.0.0.1 100.64.0.1 0.0.0.0 224.0.0.1 ::1 fc00::1 fec0::1 64:ff9b::a00:1 2002:a00:1::"
    )
    assert not any(map(guard.is_public, private.split()))
    assert all(map(guard.is_public, ["93.184.216.34", "2606:2800::1", "64:ff9b::5db8:d822"]))
