"""Turns a search engine into a retriever: fetches its pages, and stores all that it learns."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from storm.core.errors import SourceError, StormError
from storm.core.progress import Progress
from storm.core.records import Document, Passage, Record, digest
from storm.core.settings import Settings
from storm.core.steps import Steps
from storm.core.urls import allowed, canonical, domain, is_web, without_secrets
from storm.retrieval.snippets import whole_sentences
from storm.sources import walls
from storm.sources.fetch import Fetcher
from storm.sources.guard import VPN_REMEDY
from storm.sources.labels import cited_as, from_text
from storm.sources.network import CONTACT_REMEDY
from storm.sources.pacing import Refused, retrying

FORMAT = 1
ATTEMPTS = 4
_FOUND = "a search has found a page"  # a step, which the phases of a run share


class Hit(NamedTuple):
    """One search result. Without `text`, which is Markdown, its page is fetched."""

    url: str
    title: str = ""
    date: str | None = None
    text: str = ""
    snippet: str = ""  # the engine's excerpt, for a page that turns storm away


class NoSearch(SourceError):
    """The engine can't be used for now, whatever the query."""


# Given a query and how many pages are wanted, it makes one attempt at finding them.
Engine = Callable[[str, int], Awaitable[list[Hit]]]


class _Result(Record):
    url: str
    page: str | None = None  # the key of its stored document
    skipped: str | None = None  # why it wasn't read; with `page`, that holds its snippet
    transient: bool = False


def within_domains(query: str, settings: Settings) -> str:
    """The query with `site:` operators, so that few results are lost to the domain filter."""
    sites = " OR ".join(f"site:{domain(entry)}" for entry in settings.include_domains)
    return f"{query} {sites}" if sites else query


def has_answered(name: str, steps: Steps) -> bool:
    return steps.get("dialogues", ("answered", name)) is not None


class WebSearch:
    """`rechecking` is for a page that stands: it needs whole pages, and to hear of any outage."""

    def __init__(
        self,
        name: str,
        engine: Engine,
        settings: Settings,
        steps: Steps,
        fetcher: Fetcher,
        progress: Progress,
        rechecking: bool = False,
    ) -> None:
        self.name = name
        self._engine = engine
        self._settings = settings
        self._steps = steps
        self._fetcher = fetcher
        self._progress = progress
        self._turns: dict[str, asyncio.Lock] = {}
        self._rechecking = rechecking
        self._unreadable: dict[str, SourceError] = {}
        self._has_found = self._has_warned = False
        self.failure: SourceError | None = None  # of the latest search, if it failed

    async def search(self, query: str, limit: int) -> list[Passage]:
        if not query.strip():
            return []
        domains = sorted(self._settings.include_domains), sorted(self._settings.exclude_domains)
        inputs = ("search", FORMAT, self.name, query, limit, domains)
        # Two personas with one query must see one result, or a rerun would differ for one of them.
        async with self._turns.setdefault(digest(inputs), asyncio.Lock()):
            results = self._stored(inputs)
            if results is None:
                try:
                    results = await self._search(query, limit)
                except SourceError as error:
                    self.failure = error
                    if not isinstance(error, NoSearch):
                        raise
                    self._do_without(error)
                    return []
                if any(result.page for result in results):
                    self._steps.put("dialogues", _FOUND, True)
                self._steps.put("dialogues", ("answered", self.name), True)
                self._steps.put("dialogues", inputs, [result.model_dump() for result in results])
        self.failure = None
        passages: list[Passage] = []
        for result in results:
            if document := self._page(result.page):
                passages += cited_as(document, result.url).passages
            if result.skipped:
                what = "Used only the snippet of" if result.page else "Skipped"
                self._progress.warn(f"{what} a search result. {result.skipped}")
        self._has_found |= bool(passages)
        return passages

    def _do_without(self, error: NoSearch) -> None:
        """Go on with what the run has, or else end it before a model is paid to find nothing."""
        settings = self._settings
        if self._rechecking:
            raise SourceError(f"{error}.", transient=True) from None
        others = settings.sources or settings.vault or set(settings.retrievers) - {self.name}
        if not (others or self._has_found or self._steps.get("dialogues", _FOUND)):
            raise StormError(f"Can't search the web. {error}.") from None
        if not self._has_warned:
            self._has_warned = True
            self._progress.warn(f"Going on without some {self.name} searches. {error}.")

    def _is_mended(self, result: _Result) -> bool:
        """Whether the user has since made the setting that its reason names."""
        made = {
            CONTACT_REMEDY: self._settings.contact,
            VPN_REMEDY: self._settings.allow_vpn_addresses,
        }
        return any(value and remedy in (result.skipped or "") for remedy, value in made.items())

    def _stored(self, inputs: object) -> list[_Result] | None:
        if (stored := self._steps.get("dialogues", inputs)) is None:
            return None
        results = [_Result.model_validate(result) for result in stored]
        whole = all(self._page(r.page) if r.page else r.skipped for r in results)
        return results if whole and not any(map(self._is_mended, results)) else None

    def _page(self, key: str | None) -> Document | None:
        stored = self._steps.get("dialogues", ("page", key)) if key else None
        return Document.model_validate(stored) if stored else None

    async def _search(self, query: str, limit: int) -> list[_Result]:
        failed = f"The {self.name} search for {query!r} failed"
        try:
            hits = await retrying(lambda: self._engine(query, limit), ATTEMPTS)
        except NoSearch:
            raise
        except SourceError as error:
            raise SourceError(f"{failed}: {str(error).rstrip('.')}.", error.transient) from None
        distinct: dict[str, Hit] = {}
        for hit in hits:
            if is_web(hit.url) and allowed(hit.url, self._settings):
                distinct.setdefault(canonical(hit.url), hit)
        waiting = list(distinct.values())
        results: list[_Result] = []
        # The next hits stand in for those that can't be read.
        while waiting and (short := limit - sum(not result.skipped for result in results)):
            results += await asyncio.gather(*map(self._read, waiting[:short]))
            del waiting[:short]
        if results and all(VPN_REMEDY in (result.skipped or "") for result in results):
            raise NoSearch(f"Every result leads to an address that is not public. {VPN_REMEDY}")
        if results and all(result.transient for result in results):
            raise SourceError(f"{failed}: no result could be read. {results[0].skipped}", True)
        return results

    async def _read(self, hit: Hit) -> _Result:
        url = without_secrets(hit.url)
        if not hit.text and (refused := self._unreadable.get(url)):
            return self._unread(hit, url, refused)
        key = _page_key(url, (hit.title, hit.date, hit.text) if hit.text else None)
        if self._page(key) is None:
            try:
                document = await (
                    asyncio.to_thread(_from_text, hit, url)
                    if hit.text
                    else self._fetcher.document(hit.url, named=False)
                )
            except SourceError as error:
                if not (error.transient or hit.text):
                    self._unreadable[url] = error
                return self._unread(hit, url, error)
            if not document.passages:
                return _Result(url=url, skipped=f"Can't read {url}: it shows no text.")
            self._steps.put("dialogues", ("page", key), document.model_dump(mode="json"))
        return _Result(url=url, page=key)

    def _unread(self, hit: Hit, url: str, error: SourceError) -> _Result:
        turned_away = isinstance(error, Refused) and error.turned_away
        if not turned_away or self._rechecking or not (texts := whole_sentences(hit.snippet)):
            return _Result(url=url, skipped=str(error), transient=error.transient)
        key = _page_key(url, (hit.title, texts))
        document = from_text("\n\n".join(texts), url, hit.title, media_type="text/plain")
        self._steps.put("dialogues", ("page", key), document.model_dump(mode="json"))
        return _Result(url=url, page=key, skipped=str(error))


def _page_key(url: str, given: object = None) -> str:
    """`given` is what a search engine sent in place of the page."""
    return digest(FORMAT, canonical(url), given)


def fetched_page(url: str, steps: Steps) -> Document | None:
    """A page that a search of this run found and fetched."""
    stored = steps.get("dialogues", ("page", _page_key(url)))
    return Document.model_validate(stored) if stored else None


def _from_text(hit: Hit, url: str) -> Document:
    document = from_text(hit.text, url, hit.title, hit.date)
    if walls.reads_like_a_wall(document):
        raise SourceError(f"Can't read {url}: {walls.BotWall()}.")
    return document
