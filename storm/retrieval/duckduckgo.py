"""DuckDuckGo, which needs no key. Its snippets are cut mid-sentence, so only pages are used."""

import asyncio
import re

from storm.core.errors import SourceError
from storm.core.settings import Settings
from storm.core.urls import domain
from storm.retrieval.search import Hit
from storm.sources.pacing import Pacer

INTERVAL = 2.0
TIMEOUT = 10
_FILE = re.compile(r"[^?#]*\.(?:pdf|docx|csv|txt)", re.IGNORECASE)
_SPACE = re.compile(r"(?<!\+)\+(?!\+)")


def within_domains(query: str, settings: Settings) -> str:
    """The query with `site:` operators, so that few results are lost to the domain filter."""
    sites = " OR ".join(f"site:{domain(entry)}" for entry in settings.include_domains)
    return f"{query} {sites}" if sites else query


class DuckDuckGo:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._pacer = Pacer()

    async def __call__(self, query: str, limit: int) -> list[Hit]:
        await self._pacer.turn(INTERVAL)
        return await asyncio.to_thread(_search, within_domains(query, self._settings), limit)


def _search(query: str, limit: int) -> list[Hit]:
    from ddgs import DDGS
    from ddgs.exceptions import DDGSException

    try:
        # An instance keeps parsers that threads can't share.
        found = DDGS(timeout=TIMEOUT).text(query, backend="duckduckgo", max_results=max(limit, 10))
    except DDGSException as error:
        # ddgs says "No results found." for throttling too, and hides the status that would tell.
        cause = (
            "DuckDuckGo gave no results, possibly because it is throttling this address. "
            "Wait a few minutes, or set EXA_API_KEY"
            if "No results found" in str(error)
            else "DuckDuckGo can't be reached. Check the network, or name documents with --source"
        )
        raise SourceError(cause, transient=True) from None
    return [Hit(_with_spaces(result["href"]), result["title"]) for result in found]


def _with_spaces(url: str) -> str:
    """ddgs turns `%20` into `+`, which in a file's path leads nowhere."""
    return _SPACE.sub("%20", url) if _FILE.fullmatch(url) else url
