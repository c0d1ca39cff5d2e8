"""arXiv's API. A paper's abstract is its text; name a paper as a source to read all of it."""

import asyncio
import re
from xml.etree import ElementTree

from storm.core.errors import SourceError
from storm.core.words import STOP_WORDS
from storm.retrieval.search import Hit
from storm.sources.download import Reply
from storm.sources.fetch import Fetcher
from storm.sources.pacing import Pacer

URL = "https://export.arxiv.org/api/query"
INTERVAL = 3.0  # arXiv's terms: one request in three seconds, on one connection
_ATOM = "{http://www.w3.org/2005/Atom}"
_TOTAL = "{http://a9.com/-/spec/opensearch/1.1/}totalResults"
_THROTTLED = 406  # its front end sends this as well as 429


class Arxiv:
    def __init__(self, fetcher: Fetcher) -> None:
        self._fetcher = fetcher
        self._pacer = Pacer()
        self._connection = asyncio.Lock()

    async def __call__(self, query: str, limit: int) -> list[Hit]:
        # Quotes, brackets and AND are syntax to arXiv, so only the query's words are sent.
        words = [w for w in re.findall(r"\w+(?:-\w+)*", query.lower()) if w not in STOP_WORDS]
        if not words:
            return []
        search = " OR ".join(f'all:"{word}"' for word in words)
        parameters = {"search_query": search, "max_results": str(limit), "sortBy": "relevance"}
        async with self._connection:
            await self._pacer.turn(INTERVAL)
            reply = await self._fetcher.api(URL, parameters)
        return _hits(reply)


def _hits(reply: Reply) -> list[Hit]:
    try:
        feed = ElementTree.fromstring(reply.body)
    except ElementTree.ParseError:
        feed = ElementTree.Element("none")
    hits = [_hit(entry) for entry in feed.iterfind(f"{_ATOM}entry")]
    if reply.status < 500 and hits and "/api/errors" in hits[0].url:
        raise SourceError(f"arXiv refused the query: {hits[0].text}")
    if reply.status == _THROTTLED:
        raise SourceError("arXiv is throttling this address. Wait a few minutes", transient=True)
    reply.raise_for_status()
    # Now and then a feed comes empty, though it counts results.
    if not hits and feed.findtext(_TOTAL, "").strip() != "0":
        raise SourceError("arXiv's reply holds no list of results. Try again later", transient=True)
    return hits


def _hit(entry: ElementTree.Element) -> Hit:
    url, title, date, abstract = (
        " ".join(entry.findtext(_ATOM + name, "").split())
        for name in ("id", "title", "published", "summary")
    )
    return Hit(url.replace("http://", "https://", 1), title, date, abstract)
