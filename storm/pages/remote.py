"""Remote sources: read when due, with conditional requests and a search for new pages."""

import asyncio
import tempfile
from collections.abc import Iterable
from pathlib import Path

from storm.core.errors import SourceError
from storm.core.progress import Progress
from storm.core.records import Document, Passage, Source, digest
from storm.core.steps import Steps
from storm.core.urls import canonical
from storm.pages.changes import seen_as
from storm.pages.config import Page
from storm.pages.lock import FOUND, Seen
from storm.pages.material import Material
from storm.retrieval import search
from storm.retrieval.library import PAGES
from storm.retrieval.web import web_retrievers
from storm.sources.fetch import Fetcher
from storm.sources.named import read_remote


def _by_address(documents: Iterable[Document]) -> dict[str, Document]:
    """Documents that share an address are cited as one."""
    found: dict[str, Document] = {}
    for document in documents:
        if first := found.get(document.url):
            document = first.model_copy(update={"passages": first.passages + document.passages})
        found[document.url] = document
    return found


def seen_remotely(documents: dict[str, Document]) -> dict[str, Seen]:
    """The hash is of the text, since a page's markup changes at every visit."""
    return {
        url: seen_as(url, digest([(p.text, p.page) for p in document.passages])[:16], document)
        for url, document in documents.items()
    }


def described(error: SourceError) -> str:
    return f"{'Unreachable for now' if error.transient else 'Dead link'}: {error}"


async def read_named(
    page: Page,
    uri: str,
    source: Source,
    old: dict[str, Seen] | None,
    material: Material,
    fetcher: Fetcher,
    progress: Progress,
) -> None:
    if source.source_type == "web" and old and len(old) == 1:
        [was] = old.values()
        if not (document := await fetcher.changed(uri, was.etag, was.last_modified, named=True)):
            material.seen[source.uri] = old
            return
        read = [document]
    else:
        read = await read_remote(uri, page.settings, fetcher, progress)
    if not (documents := _by_address(each for each in read if each.passages)):
        raise SourceError(f"{source.uri} holds no text. Check the address.", transient=True)
    material.documents[source.uri] = documents
    material.seen[source.uri] = await asyncio.to_thread(seen_remotely, documents)


async def recheck_found(
    page: Page, cited: set[str], material: Material, fetcher: Fetcher, progress: Progress
) -> bool:
    """Search again and revisit the cited pages. False if an outage left some of it undone."""
    seen, read = material.seen[FOUND], dict[str, Document]()
    known = {canonical(url): url for url in seen}
    failures: list[SourceError] = []

    async def revisit(url: str) -> None:
        try:
            found = await fetcher.changed(url, seen[url].etag, seen[url].last_modified, False)
            if found and not found.passages:
                raise SourceError(f"{url} shows no text.", transient=True)
            read.update({url: found} if found else {})
        except SourceError as error:
            failures.append(error)
            progress.warn(f"{described(error)} The sentences that cite it are kept.")

    with tempfile.TemporaryDirectory() as folder:  # stored searches would find nothing new
        steps = Steps(Path(folder))
        for retriever in web_retrievers(page.settings, steps, fetcher, progress, rechecking=True):
            try:
                passages = await retriever.search(page.topic, PAGES)
            except SourceError as error:
                failures.append(SourceError(str(error), transient=True))
                progress.warn(str(error))
                continue
            first = (
                p.model_copy(update={"url": known.get(canonical(p.url), p.url)}) for p in passages
            )
            read = found_documents(first, steps) | read
    await asyncio.gather(*map(revisit, sorted(cited & seen.keys() - read.keys())))
    material.documents[FOUND] = dict(sorted(read.items()))
    seen |= await asyncio.to_thread(seen_remotely, read)
    return not any(error.transient for error in failures)


def found_documents(passages: Iterable[Passage], steps: Steps) -> dict[str, Document]:
    """The pages that searches found, with the validators of those that were fetched."""
    pages: dict[str, list[Passage]] = {}
    for passage in passages:
        pages.setdefault(passage.url, []).append(passage)
    documents = {}
    for url, held in pages.items():
        fetched = search.fetched_page(url, steps)
        validators = fetched.model_dump(include={"etag", "last_modified"}) if fetched else {}
        documents[url] = Document(url=url, title=held[0].title, passages=tuple(held), **validators)
    return documents
