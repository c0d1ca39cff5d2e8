"""Turns a search engine into a retriever: fetches its pages, and stores all that it learns."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from storm.core.errors import SourceError
from storm.core.progress import Progress
from storm.core.records import Document, Passage, Record, digest
from storm.core.settings import Settings
from storm.core.steps import Steps
from storm.core.urls import allowed, canonical, is_web, without_secrets
from storm.sources import walls
from storm.sources.fetch import Fetcher
from storm.sources.labels import cited_as, from_text
from storm.sources.pacing import retrying

FORMAT = 1
ATTEMPTS = 4


class Hit(NamedTuple):
    """One search result. Without `text`, which is Markdown, its page is fetched."""

    url: str
    title: str = ""
    date: str | None = None
    text: str = ""


# Given a query and how many pages are wanted, it makes one attempt at finding them.
Engine = Callable[[str, int], Awaitable[list[Hit]]]


class _Result(Record):
    url: str
    page: str | None = None  # the key of its stored document
    skipped: str | None = None
    transient: bool = False


def has_answered(name: str, steps: Steps) -> bool:
    return steps.get("dialogues", ("answered", name)) is not None


class WebSearch:
    def __init__(
        self,
        name: str,
        engine: Engine,
        settings: Settings,
        steps: Steps,
        fetcher: Fetcher,
        progress: Progress,
    ) -> None:
        self.name = name
        self._engine = engine
        self._settings = settings
        self._steps = steps
        self._fetcher = fetcher
        self._progress = progress
        self._turns: dict[str, asyncio.Lock] = {}
        self._unreadable: dict[str, _Result] = {}

    async def search(self, query: str, limit: int) -> list[Passage]:
        if not query.strip():
            return []
        domains = sorted(self._settings.include_domains), sorted(self._settings.exclude_domains)
        inputs = ("search", FORMAT, self.name, query, limit, domains)
        # Two personas with one query must see one result, or a rerun would differ for one of them.
        async with self._turns.setdefault(digest(inputs), asyncio.Lock()):
            results = self._stored(inputs)
            if results is None:
                results = await self._search(query, limit)
                self._steps.put("dialogues", ("answered", self.name), True)
                self._steps.put("dialogues", inputs, [result.model_dump() for result in results])
        passages: list[Passage] = []
        for result in results:
            if document := self._page(result.page):
                passages += cited_as(document, result.url).passages
            elif result.skipped:
                self._progress.warn(f"Skipped a search result. {result.skipped}")
        return passages

    def _stored(self, inputs: object) -> list[_Result] | None:
        if (stored := self._steps.get("dialogues", inputs)) is None:
            return None
        results = [_Result.model_validate(result) for result in stored]
        return results if all(r.skipped or self._page(r.page) for r in results) else None

    def _page(self, key: str | None) -> Document | None:
        stored = self._steps.get("dialogues", ("page", key)) if key else None
        return Document.model_validate(stored) if stored else None

    async def _search(self, query: str, limit: int) -> list[_Result]:
        failed = f"The {self.name} search for {query!r} failed"
        try:
            hits = await retrying(lambda: self._engine(query, limit), ATTEMPTS)
        except SourceError as error:
            raise SourceError(f"{failed}: {str(error).rstrip('.')}.", error.transient) from None
        distinct: dict[str, Hit] = {}
        for hit in hits:
            if is_web(hit.url) and allowed(hit.url, self._settings):
                distinct.setdefault(canonical(hit.url), hit)
        waiting = list(distinct.values())
        results: list[_Result] = []
        # The next hits stand in for those that can't be read.
        while waiting and (short := limit - sum(1 for result in results if result.page)):
            results += await asyncio.gather(*map(self._read, waiting[:short]))
            del waiting[:short]
        if results and all(result.transient for result in results):
            raise SourceError(f"{failed}: no result could be read. {results[0].skipped}", True)
        return results

    async def _read(self, hit: Hit) -> _Result:
        url = without_secrets(hit.url)
        if not hit.text and (refused := self._unreadable.get(url)):
            return refused
        key = _page_key(url, hit[1:] if hit.text else None)
        if self._page(key) is None:
            try:
                document = await (
                    asyncio.to_thread(_from_text, hit, url)
                    if hit.text
                    else self._fetcher.document(hit.url, named=False)
                )
            except SourceError as error:
                result = _Result(url=url, skipped=str(error), transient=error.transient)
                if not (error.transient or hit.text):
                    self._unreadable[url] = result
                return result
            if not document.passages:
                return _Result(url=url, skipped=f"Can't read {url}: it shows no text.")
            self._steps.put("dialogues", ("page", key), document.model_dump(mode="json"))
        return _Result(url=url, page=key)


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
