import asyncio

import pytest

from storm.core.errors import SourceError, StormError
from storm.retrieval import keyless
from storm.retrieval.snippets import whole_sentences
from storm.sources import guard
from tests.mocks.engines import BLOCK
from tests.mocks.searching import FACT, search
from tests.mocks.site import Response, page

pytestmark = pytest.mark.usefixtures("loopback_is_public")


@pytest.mark.parametrize("blocked", range(len(BLOCK)))
async def test_each_engine_stands_in_and_gives_addresses_as_they_are(ddg, site, blocked):
    paths = ["/C%23/intro", "/Annual%20report", "/wiki/C++", "/a%2Fb%3Fc", "/100%25"]
    ddg.links = [site.add(path, page("A", FACT)) for path in paths]
    ddg.faults = dict(list(BLOCK.items())[:blocked])
    passages, warnings = await search(limit=5)
    assert ([passage.url for passage in passages], warnings) == (ddg.links, [])
    assert [name for name, _ in ddg.asked] == list(BLOCK)[: blocked + 1]


async def test_an_engine_that_blocks_is_asked_once_by_all_who_search(ddg, site):
    ddg.links, ddg.faults = [site.add("/a", page("A", FACT))], {"duckduckgo": BLOCK["duckduckgo"]}
    found = await asyncio.gather(*(search(f"query {n}") for n in range(3)))
    assert [passages[0].text for passages, _ in found] == [FACT] * 3
    assert [name for name, _ in ddg.asked] == ["duckduckgo", "brave", "brave", "brave"]


async def test_an_engine_is_asked_again_when_its_block_is_over(ddg, monkeypatch):
    monkeypatch.setattr(keyless, "BLOCK", 0)
    ddg.faults = dict(BLOCK)
    with pytest.raises(StormError):
        await search()
    ddg.faults.clear()
    assert await search() == ([], [])


def test_when_all_block_the_run_ends_before_any_model_call(ddg, storm, model):
    ddg.faults = dict(BLOCK)
    outcome = storm("research", "Write-ahead logging")
    assert (outcome.code, model.requests, len(ddg.asked)) == (1, [], len(BLOCK))
    assert "duckduckgo blocks this address" in outcome.err and "EXA_API_KEY" in outcome.err
    assert "startpage blocks this address with a challenge" in outcome.err


@pytest.mark.parametrize(
    ("faults", "cause", "asked"),
    [
        (dict.fromkeys(BLOCK, Response("Down", 503)), "yahoo fails with status 503", 15),
        (dict.fromkeys(BLOCK, Response(b"", headers={"Content-Length": "9"})), "be reached", 12),
        ({"duckduckgo": BLOCK["duckduckgo"]}, "brave found nothing", 5),
    ],
)
async def test_no_other_failure_passes_for_an_empty_result(ddg, faults, cause, asked):
    ddg.faults = faults
    with pytest.raises(StormError, match=cause) as caught:
        await search()
    assert not isinstance(caught.value, SourceError) and len(ddg.asked) == asked


@pytest.mark.parametrize("has", ["sources", "pages"])
async def test_a_run_with_something_to_read_goes_on_and_sends_no_more(ddg, site, has):
    values = {"sources": ["docs"], "retrievers": ["web"]} if has == "sources" else {}
    if has == "pages":
        ddg.links = [site.add("/a", page("A", FACT))]
        await search("first")
    ddg.faults, ddg.asked = dict(BLOCK), []
    second, third = await search("second", **values), await search("third", **values)
    assert second == third and second[0] == [] and "Going on without" in second[1][0]
    assert ddg.asked == [(name, "second") for name in BLOCK]


async def test_a_recheck_hears_of_a_block_as_an_outage(ddg):
    ddg.faults = dict(BLOCK)
    with pytest.raises(SourceError, match="blocks this address") as caught:
        await search(rechecking=True)
    assert caught.value.transient


def wikimedia(request):
    if "@" not in request.headers["User-Agent"]:
        return Response("Please set a user-agent and respect our robot policy", 403, "text/plain")
    return page("Logs", FACT, "Recovery replays the log from the last checkpoint.")


async def test_a_refused_page_gives_its_snippet_until_a_contact_is_set(ddg, site):
    ddg.links = [site.add("/wiki/Logs", wikimedia), site.add("/b", page("B", "Logs grow fast."))]
    ddg.snippet = f"{FACT} Recovery replays the ..."
    passages, [warning] = first = await search(limit=1)
    assert [p.text for p in passages] == [FACT, "Logs grow fast."]
    assert passages[0].url == ddg.links[0] and "snippet" in warning and "`contact`" in warning
    assert await search(limit=1) == first and len(ddg.asked) == 1
    passages, warnings = await search(limit=1, contact="me@example.org")
    assert "checkpoint" in passages[1].text and not warnings


async def test_a_snippet_stands_in_for_no_missing_page_and_in_no_recheck(ddg, site):
    ddg.links, ddg.snippet = [f"{site.url}/gone"], FACT
    assert (await search("one"))[0] == []
    ddg.links = [site.add("/wiki/Logs", wikimedia)]
    assert (await search("two", rechecking=True))[0] == []


@pytest.mark.parametrize(
    ("snippet", "kept"),
    [
        ("Logs grow. They are cut. Then the ...", ["Logs grow. They are cut."]),
        ("... Smith took the money. He denied it.", ["He denied it."]),
        ("that Smith took it. He denied it. Later he", ["He denied it."]),
        ("Jan 5, 2024 · Logs grow. A cut … Tail ends. Logs end.", ["Logs grow.", "Logs end."]),
        ("3 days ago - Logs grow.", ["Logs grow."]),
        ("", []),
    ],
)
def test_only_whole_sentences_of_a_snippet_are_kept(snippet, kept):
    assert whole_sentences(snippet) == kept


async def test_a_vpn_that_hides_every_page_ends_the_run_naming_the_setting(ddg, site, monkeypatch):
    async def resolve(host):
        return ["198.18.0.7"]

    monkeypatch.setattr(guard, "resolve", resolve)
    ddg.links = [site.add("/a", page("A", FACT))]  # a connection goes to loopback, whatever it says
    with pytest.raises(StormError, match="allow_vpn_addresses") as caught:
        await search()
    assert not isinstance(caught.value, SourceError) and not site.requests
    assert (await search(allow_vpn_addresses=True))[0][0].text == FACT
