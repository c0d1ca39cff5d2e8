"""Reading what a stale page needs: the checkout's files, and remote sources that are due."""

import asyncio
from collections.abc import Collection, Sequence
from functools import cache

from storm.core.errors import SourceError, UsageError
from storm.core.paths import decode
from storm.core.progress import Progress
from storm.core.records import Document, Passage, Source
from storm.pages.changes import seen_as
from storm.pages.checkout import Checkout
from storm.pages.config import Page
from storm.pages.freshness import is_due, today
from storm.pages.lock import FOUND, Lock, Seen
from storm.pages.material import Material
from storm.pages.remote import described, read_named, recheck_found
from storm.retrieval.repository import is_mostly_code, is_parsed
from storm.sources.documents import parse
from storm.sources.fetch import Fetcher
from storm.sources.files import holds_private_key, is_generated
from storm.sources.named import name_sources


def parsed(checkout: Checkout, name: str) -> Document | None:
    """None for what storm wrote."""
    data = checkout.read(name)
    if holds_private_key(data):
        raise SourceError(f"Skipped {name}: it holds a private key. Take the key out.")
    return None if is_generated(data) else parse(data, name)


def _with_ranges(document: Document, rows: Sequence[str]) -> Document:
    """A document beside code is cited by its lines too. A passage ends at an empty line."""
    starts = sorted({passage.line for passage in document.passages if passage.line})
    ends = dict(zip(starts, [*starts[1:], len(rows) + 1], strict=False))

    def ranged(passage: Passage) -> Passage:
        if not (first := passage.line) or passage.last_line or first > len(rows):
            return passage
        height = passage.text.count("\n") if passage.kind == "code" else 0
        after = range(first + 1 + height, ends[first])
        end = next((number for number in after if not rows[number - 1].strip()), ends[first])
        return passage.model_copy(update={"last_line": end - 1})

    return document.model_copy(update={"passages": tuple(map(ranged, document.passages))})


class Reader:
    """Parses each file once for all pages."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._parsed, self._seen = cache(self._parse), cache(self._see)
        self._ranged: dict[str, Document] = {}
        self._turn = asyncio.Lock()

    def _parse(self, name: str) -> Document | SourceError | None:
        try:
            return parsed(self._checkout, name)
        except SourceError as error:
            return error

    def _document(self, name: str) -> Document | None:
        return found if isinstance(found := self._parsed(name), Document) else None

    def _see(self, name: str, content_hash: str) -> Seen:
        return seen_as(name, content_hash, self._document(name))

    def _followed(self, uri: str, keyword: str | None, known: Collection[str]) -> dict[str, Seen]:
        hashes = self._checkout.followed(uri, keyword, known)
        return {name: self._seen(name, found) for name, found in hashes.items()}

    def _cite_lines(self, page: Page, material: Material) -> None:
        local = [material.documents.get(uri, {}) for uri in page.local]
        if is_mostly_code({name: d.passages for read in local for name, d in read.items()}):
            for read in local:
                for name in read.keys() - self._ranged.keys():
                    text = "" if is_parsed(name) else decode(self._checkout.read(name)) or ""
                    rows = text.split("\n")
                    self._ranged[name] = _with_ranges(read[name], rows) if text else read[name]
                read.update({name: self._ranged[name] for name in read})

    async def follow(self, page: Page, material: Material, cited: Collection[str]) -> None:
        """Record, after a page is written, the cited files that lack its keyword too."""
        async with self._turn:
            for uri in material.seen.keys() & page.local:
                read = material.documents.get(uri, {})
                if names := {n for n, d in read.items() if d.url in cited} - {*material.seen[uri]}:
                    known = {*names, *material.seen[uri]}
                    material.seen[uri] = self._followed(uri, material.keyword, known)

    def _local(
        self, uri: str, material: Material, lock: Lock | None, cited: set[str], progress: Progress
    ) -> None:
        old = lock.sources.get(uri, {}) if lock else {}
        seen = self._followed(uri, material.keyword, old)
        documents, errors = {}, []
        for name in seen if uri in (lock.sources if lock else ()) else self._checkout.names(uri):
            if isinstance(found := self._parsed(name), SourceError):
                if name in old and (old[name].url or name) in cited:
                    raise found  # a file that can't be read has not taken its facts back
                errors.append(str(found))
            elif found and found.passages:
                documents[name] = found
                errors += found.warnings
        if not documents and (seen or not lock or not self._checkout.names(uri)):
            raise SourceError(
                errors[0] if errors else f"{uri} holds no text that storm can use. Check it."
            )
        for error in errors:
            progress.warn(error)
        material.documents[uri], material.seen[uri] = documents, seen

    async def gather(self, page: Page, lock: Lock | None, progress: Progress) -> Material:
        """A source that can't be read stops the page, unless `on_error` says to skip it."""
        material = Material(checked=lock.checked if lock else None)
        cited = {item.url for item in lock.tree(page.output).evidence()} if lock else set()
        due = lock is None or is_due(page, lock)
        complete = True
        async with self._turn:
            keyword = lock.keyword if lock else None
            material.keyword = keyword or await asyncio.to_thread(self._checkout.keyword, page)
        async with Fetcher(page.settings) as fetcher:
            for number, uri in enumerate(page.settings.sources, 1):
                source, is_local = _source(page, uri, number), uri in page.local
                old = lock.sources.get(source.uri) if lock else None
                try:
                    if source.error:
                        raise SourceError(source.error)
                    if is_local:
                        async with self._turn:
                            await asyncio.to_thread(
                                self._local, uri, material, lock, cited, progress
                            )
                    elif old is not None and not due:
                        material.seen[source.uri] = old
                    else:
                        await read_named(page, uri, source, old, material, fetcher, progress)
                except SourceError as error:
                    problem = str(error) if is_local else described(error)
                    if page.settings.on_error != "skip":
                        raise SourceError(problem) from None
                    progress.warn(f"Skipped: {problem}")
                    complete &= is_local or not error.transient
                    source = source.model_copy(update={"error": str(error)})
                    material.seen |= {} if old is None else {source.uri: old}
                material.named.append(source)
            if lock and page.searches:
                material.seen[FOUND] = dict(lock.sources.get(FOUND, {}))
                if due:
                    complete &= await recheck_found(page, cited, material, fetcher, progress)
        async with self._turn:
            await asyncio.to_thread(self._cite_lines, page, material)
        if not (page.remote or page.searches):
            material.checked = None
        elif due and (complete or not material.checked):  # after an outage they stay due
            material.checked = today()
        return material


def _source(page: Page, uri: str, number: int) -> Source:
    try:
        source = name_sources([uri], page.settings)[0]
    except UsageError as error:
        if uri not in page.local:
            raise
        source = Source(source_id="", source_type="file", title=uri, uri=uri, error=str(error))
    names = {"uri": uri} if uri in page.local else {}
    return source.model_copy(update={"source_id": f"src-{number:03}", **names})
