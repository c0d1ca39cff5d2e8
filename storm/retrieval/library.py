"""All that one run may read: its sources in order of trust, and then the web."""

import asyncio
from collections.abc import Collection, Iterable, Sequence

from storm.core.errors import SourceError
from storm.core.progress import Progress
from storm.core.records import Evidence, Passage, Source
from storm.core.settings import Settings
from storm.core.urls import allowed, canonical
from storm.core.words import terms
from storm.evidence.quotes import locate
from storm.retrieval.protocol import Retriever, WebRetriever
from storm.retrieval.shelf import Shelf

SURVEYED = 15_000  # passages read from one source before any question is asked
PASSAGES = 20  # from one source for one query
PAGES = 4  # from the web for one query

# A passage with the id of the named source that holds it, or None if a search found it.
Hit = tuple[str | None, Passage]


class Library:
    def __init__(
        self,
        topics: Sequence[str],
        named: Sequence[Source],
        shelves: Sequence[Shelf],
        web: Sequence[WebRetriever],
        settings: Settings,
        progress: Progress,
    ) -> None:
        self.topics, self.sources = topics, list(named)
        self._shelves, self._web = shelves, web
        self._settings, self._progress = settings, progress
        self.material: dict[Passage, str] = {}  # with its source's id
        self.queries: list[str] = []
        self.pages: dict[str, list[Passage]] = {}  # the same passages, by their address
        self._addresses: dict[str, tuple[str, str]] = {}
        self._excluded: set[str] = set()

    async def survey(self, with_web: bool = True) -> None:
        """Read what the sources and the web have on the topic itself."""
        await self._look(with_web)
        self._require_a_search()

    def _require_a_search(self) -> None:
        """With nothing read and no search working, a model would be paid to find nothing."""
        failures = [web.failure for web in self._web if web.failure]
        if failures and len(failures) == len(self._web) and not self.material:
            causes = " ".join(f"{str(failure).rstrip('.')}." for failure in failures)
            raise SourceError(
                f"Every search failed, and nothing else was read. {causes} Run the command again "
                "later, or name sources with -s.",
                transient=any(failure.transient for failure in failures),
            )

    async def _look(self, with_web: bool) -> None:
        subject = " ".join(self.topics)
        shelved = await asyncio.gather(*(s.survey(subject, SURVEYED) for s in self._shelves))
        hits: list[Hit] = [
            (shelf.source.source_id, passage)
            for shelf, passages in zip(self._shelves, shelved, strict=True)
            for passage in passages
        ]
        self.add(hits)
        if self._web and not self._settings.retrievers and self._knows_the_topic():
            # Queries are drawn from what has been read, and memory may be private.
            self._progress.warn(
                "Memory knows this topic, so the web is off. Add --retriever web to search it too."
            )
            self._web = ()
        if with_web:
            self.add(await self.search(self.topics[:1]))

    def _knows_the_topic(self) -> bool:
        wanted = set(terms(self.topics[0]))
        texts = (
            f"{page[0].title} {' '.join(p.text for p in page)}" for page in self.pages.values()
        )
        return any(2 * len(wanted.intersection(terms(text))) > len(wanted) for text in texts)

    @property
    def uses_web(self) -> bool:
        return bool(self._web)

    async def part(
        self, focus: str, source_ids: Collection[str] | None, web: Sequence[WebRetriever] | None
    ) -> "Library":
        """A surveyed library that shares no state with this one. None stands for all it has."""
        shelves = [
            s for s in self._shelves if source_ids is None or s.source.source_id in source_ids
        ]
        part = Library(
            [*self.topics, focus],
            self.sources,
            shelves,
            self._web if web is None else web,
            self._settings,
            self._progress,
        )
        await part._look(with_web=True)
        if not self.material:
            part._require_a_search()
        return part

    def merge(self, part: "Library") -> None:
        """Take in what a part has read. Pages that it found get their ids here."""
        shelved = {shelf.source.source_id for shelf in self._shelves}
        self.queries.extend(part.queries)
        self.add((id_ if id_ in shelved else None, p) for p, id_ in part.material.items())

    def search_in(self, shelves: Sequence[Shelf], web: Sequence[WebRetriever]) -> None:
        """Let a library that was loaded from a run look further."""
        self._shelves, self._web = shelves, web

    def exclude(self, urls: Collection[str]) -> None:
        """Forget these pages, and never take them in again."""
        self._excluded.update(map(canonical, urls))
        for url in map(self.address, urls):
            for passage in self.pages.pop(url, ()):
                del self.material[passage]

    async def search(self, queries: Sequence[str]) -> list[Hit]:
        """What the queries find. Only `add` makes it material, in the caller's order."""
        self.queries.extend(queries)
        local: list[tuple[Retriever, str | None, int]]
        local = [(s, s.source.source_id, PASSAGES) for s in self._shelves]
        searches = [
            self._search(retriever, source_id, query, limit)
            for retriever, source_id, limit in [*local, *((w, None, PAGES) for w in self._web)]
            for query in queries
        ]
        return [hit for hits in await asyncio.gather(*searches) for hit in hits]

    async def _search(
        self, retriever: Retriever, source_id: str | None, query: str, limit: int
    ) -> list[Hit]:
        try:
            return [(source_id, passage) for passage in await retriever.search(query, limit)]
        except SourceError as error:
            self._progress.warn(f"A search of {retriever.name} for '{query}' failed. {error}")
            return []

    def add(self, hits: Iterable[Hit]) -> None:
        for found_in, found in hits:
            if not allowed(found.url, self._settings):
                continue
            if (key := canonical(found.url)) in self._excluded:
                continue
            # One page goes by the first of its addresses that was seen.
            if key not in self._addresses:
                self._addresses[key] = found.url, found_in or self._register(found)
            url, source_id = self._addresses[key]
            passage = found if found.url == url else found.model_copy(update={"url": url})
            if passage not in self.material:
                self.material[passage] = source_id
                self.pages.setdefault(url, []).append(passage)

    def address(self, url: str) -> str:
        """The one that a page goes by here."""
        return self._addresses.get(canonical(url), (url,))[0]

    def _register(self, page: Passage) -> str:
        source_id = f"src-{len(self.sources) + 1:03}"
        self.sources.append(
            Source(
                source_id=source_id, source_type="web", title=page.title, uri=page.url, named=False
            )
        )
        return source_id

    def quoted(self, url: str, quote: str, line: int | None = None) -> Evidence | None:
        """The evidence for a quote, if it really stands in what was read from `url`."""
        holders = [p for p in self.pages.get(self.address(url), ()) if quote in p.text]
        holders.sort(key=lambda passage: passage.line != line)  # code repeats itself
        return locate({passage: self.material[passage] for passage in holders}, url, quote)

    def searched(self) -> str:
        """Where the run looked and what for, in words."""
        places = [shelf.source.uri for shelf in self._shelves] + [web.name for web in self._web]
        queries = "; ".join(f"'{query}'" for query in sorted(set(self.queries)))
        return f"Searched {', '.join(places) or 'nothing'} for: {queries}."
