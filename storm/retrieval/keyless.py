"""The search that needs no key: DuckDuckGo, and ddgs's other engines while it won't answer.

ddgs's engines are called one by one, because its `DDGS.text` reports a block as "No results".
"""

import asyncio
import os
import time
from functools import lru_cache
from typing import Any

from storm.core.errors import SourceError
from storm.core.settings import Settings
from storm.retrieval.search import Hit, NoSearch, within_domains
from storm.sources import walls
from storm.sources.pacing import Pacer

# Its wikipedia and grokipedia are left out: they look up one title, and don't search the web.
ENGINES = ("duckduckgo", "brave", "yahoo", "mojeek", "startpage")
INTERVAL = 2.0
TIMEOUT = 10
BLOCK = 3600.0  # seconds for which DuckDuckGo blocks an address
FAILURES = 3  # in a row, after which an engine is left alone
OUTAGE = 60.0  # for this many seconds
_SHOWN = "//text()[not(ancestor::script or ancestor::style)]"
_REMEDY = (
    "Check the network and any proxy; a block lasts about an hour. Or set EXA_API_KEY, choose "
    "another --retriever, or name documents with --source"
)


class _Standing:
    """How one engine has been treating this machine."""

    def __init__(self) -> None:
        self._turn, self._pacer = asyncio.Lock(), Pacer()
        self._troubles: list[str] = []  # since its last answer
        self._rests_until = float("-inf")

    @property
    def rests(self) -> bool:
        return time.monotonic() < self._rests_until

    async def ask(self, name: str, query: str) -> list[Hit]:
        async with self._turn:  # so that no search is on its way when a block is learnt of
            if self.rests:
                raise SourceError(self._troubles[-1])
            await self._pacer.turn(INTERVAL)
            try:
                hits = await asyncio.to_thread(_search, name, query)
            except SourceError as error:
                self._troubles.append(str(error))
                if not error.transient or len(self._troubles) >= FAILURES:
                    self._rests_until = time.monotonic() + (OUTAGE if error.transient else BLOCK)
                raise
            self._troubles.clear()
            return hits


@lru_cache(maxsize=8)
def _standings(_: asyncio.AbstractEventLoop) -> dict[str, _Standing]:
    """Engines count by address, so all the phases and pages of one command share these."""
    from ddgs.engines import ENGINES as offered

    return {name: _Standing() for name in ENGINES if name in offered["text"]}


class Keyless:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    async def __call__(self, query: str, limit: int) -> list[Hit]:
        standings = _standings(asyncio.get_running_loop())
        troubles: dict[str, SourceError] = {}
        for name, standing in standings.items():
            try:
                if hits := await standing.ask(name, within_domains(query, self._settings)):
                    return hits
            except SourceError as error:
                troubles[name] = error
        # A stand-in's empty page may be a challenge of a new kind, so it proves nothing.
        if next(iter(standings)) not in troubles:
            return []
        causes = "; ".join(f"{name} {troubles.get(name, 'found nothing')}" for name in standings)
        raise NoSearch(
            f"No search engine gives results ({causes}). {_REMEDY}",
            transient=any(not standings[name].rests for name in troubles),
        )


def _search(name: str, query: str) -> list[Hit]:
    """One engine's results. An error that isn't transient is a block."""
    from ddgs.engines import ENGINES as offered
    from ddgs.exceptions import DDGSException
    from ddgs.results import TextResult
    from lxml.etree import LxmlError
    from primp import PrimpError

    pages: list[str] = []

    class Result(TextResult):
        def __setattr__(self, field: str, value: str) -> None:
            # ddgs would unquote the address, and `/C%23/intro` would lead to `/C`.
            object.__setattr__(self, field, value)

    class Engine(offered["text"][name]):  # type: ignore[misc]
        result_type = Result

        def request(self, *arguments: Any, **options: Any) -> str:
            reply = self.http_client.request(*arguments, **options)
            if reply.status_code != 200:  # DuckDuckGo's challenge comes as 202
                passing = reply.status_code >= 500
                what = "fails" if passing else "blocks this address"
                raise SourceError(f"{what} with status {reply.status_code}", passing)
            pages.append(reply.text)
            return pages[-1]

    try:
        engine = Engine(proxy=os.environ.get("DDGS_PROXY"), timeout=TIMEOUT)
        found = [result for result in engine.search(query) or () if result.href]
        shown = "" if found else " ".join(engine.extract_tree(pages[-1]).xpath(_SHOWN))
    except (DDGSException, PrimpError) as error:
        distrusted = "certificate" in str(error)
        cause = "has a certificate that isn't trusted" if distrusted else "can't be reached"
        raise SourceError(cause, transient=True) from None
    except LxmlError:
        raise SourceError("sends an empty page", transient=True) from None
    # Startpage and Mojeek send their challenge with status 200.
    captcha = "captcha" in shown.lower() and "captcha" not in query.lower()
    if captcha or (not found and walls.has_wall_title(pages[-1].encode())):
        raise SourceError("blocks this address with a challenge")
    return [Hit(result.href, result.title, snippet=result.body) for result in found]
