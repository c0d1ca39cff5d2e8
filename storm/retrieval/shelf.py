"""One named source, indexed and ready to search."""

import asyncio
import os
import sqlite3
import stat
import threading
from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from storm.core.errors import SourceError, StormError
from storm.core.extras import installed
from storm.core.paths import cache_dir
from storm.core.progress import Progress
from storm.core.records import Document, Passage, Source, digest
from storm.core.settings import Settings
from storm.core.steps import Steps
from storm.retrieval.index import FORMAT, Index
from storm.sources.documents import MAX_BYTES, parse
from storm.sources.files import holds_private_key, is_generated, list_files
from storm.sources.named import LOCAL_TYPES, read_remote

if TYPE_CHECKING:
    from storm.sources.fetch import Fetcher

_BATCH = 200  # files to a transaction: the most that an interruption makes us read again


class Shelf:
    """A `Retriever` over one source. `fingerprint` changes only when its passages do."""

    def __init__(self, source: Source, index: Index) -> None:
        digests = [entry.digest for entry in index.entries().values() if entry.digest]
        if len(digests) == 1 and source.source_type not in ("folder", "vault", "memory"):
            source = source.model_copy(update={"title": next(index.documents()).title})
        self.source = source
        self.name = source.uri
        self.fingerprint = digest(digests)
        self.is_empty = not digests
        self._index = index

    @classmethod
    def of_documents(cls, source: Source, documents: Iterable[Document]) -> "Shelf":
        index = Index()
        with index.writing():
            for number, document in enumerate(documents):
                index.put(f"{number:09}", document)
        return cls(source, index)

    async def search(self, query: str, limit: int) -> list[Passage]:
        return await asyncio.to_thread(self._index.search, query, limit)

    async def survey(self, topic: str, limit: int) -> list[Passage]:
        """At most `limit` passages in document order: all, or the documents that match best."""
        return await asyncio.to_thread(self._index.survey, topic, limit)

    def documents(self) -> list[Document]:
        return list(self._index.documents())


@cache
def _readers_version() -> str:
    """A hash of the code that turns files into terms, so that an upgrade reads them again."""
    package = Path(__file__).parent.parent
    parts = (
        "sources/formats/*.py",
        "sources/dates.py",
        "sources/documents.py",
        "sources/files.py",
        "sources/walls.py",
        "core/paths.py",
        "retrieval/index.py",
        "core/hygiene.py",
        "core/words.py",
    )
    files = [file for part in parts for file in sorted(package.glob(part))]
    code = [file.read_text(encoding="utf-8") for file in files]
    return digest(code, installed("formats"))[:12]


def _read(path: Path, name: str, status: os.stat_result) -> Document | None:
    if not stat.S_ISREG(status.st_mode):
        raise SourceError(f"Can't read {name}: it is not a regular file, or access is denied.")
    if status.st_size > MAX_BYTES:
        raise SourceError(
            f"Can't read {name}: it is larger than {MAX_BYTES >> 20} MB. Split it up."
        )
    data = path.read_bytes()
    if holds_private_key(data):
        raise SourceError(f"Skipped {name}: it holds a private key. Take the key out of it.")
    return None if is_generated(data) else parse(data, name)


def _refresh(index: Index, path: Path, name: str, known: str | None) -> None:
    try:
        status = path.stat()
        stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {_readers_version()}"
        if stamp != known:
            document = _read(path, name, status)
            index.put(name, document, stamp, " ".join(document.warnings) if document else None)
    except SourceError as error:
        index.put(name, None, stamp, str(error))
    except OSError as error:  # without a stamp, so that it is tried again next time
        index.put(name, None, error=f"Can't read {name}: {error.strerror}. Check the file.")


def _update(file: Path, paths: list[Path], stop: threading.Event) -> Index:
    index = Index(file)
    known = {name: entry.stamp for name, entry in index.entries().items()}
    wanted = {os.fsencode(p.as_posix()).decode(errors="backslashreplace"): p for p in paths}
    with index.writing():
        for name in known.keys() - wanted.keys():
            index.remove(name)
    names = list(wanted)
    for start in range(0, len(names), _BATCH):
        with index.writing():
            for name in names[start : start + _BATCH]:
                if not stop.is_set():
                    _refresh(index, wanted[name], name, known.get(name))
    index.freeze()
    return index


def _open_index(uri: str, exclude: Collection[Path], stop: threading.Event) -> Index:
    paths = list_files(uri, exclude)
    key = digest(ascii(uri), ascii(os.path.realpath(uri)))[:32]
    file = cache_dir() / f"index-{FORMAT}" / f"{key}.sqlite"
    try:
        file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        lock = FileLock(file.with_suffix(".lock"))
        while not stop.is_set():
            try:
                with lock.acquire(timeout=0.5):
                    return _update_or_rebuild(file, paths, stop)
            except Timeout:
                continue  # another run is indexing this source
    except (OSError, sqlite3.Error) as error:
        raise StormError(
            f"Can't write the index in {file.parent}: {error}. "
            "Free some space, or set STORM_CACHE_DIR to a local folder that you can write."
        ) from error
    return Index()


def _update_or_rebuild(file: Path, paths: list[Path], stop: threading.Event) -> Index:
    try:
        return _update(file, paths, stop)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise
    for suffix in (".sqlite", ".sqlite-wal", ".sqlite-shm"):
        file.with_suffix(suffix).unlink(missing_ok=True)
    return _update(file, paths, stop)


async def open_local(
    source: Source, uri: str, exclude: Collection[Path] = ()
) -> tuple[Shelf, list[str]]:
    """A file, folder or glob, perhaps empty, and the cause for each file not read whole."""
    stop = threading.Event()
    try:
        index = await asyncio.to_thread(_open_index, uri, exclude, stop)
    finally:
        stop.set()  # a thread can't be cancelled, and Ctrl-C would wait for the whole folder
    return Shelf(source, index), [entry.error for entry in index.entries().values() if entry.error]


async def open_shelf(
    source: Source,
    uri: str,
    settings: Settings,
    steps: Steps,
    fetcher: "Fetcher",
    progress: Progress,
    exclude: Collection[Path] = (),
) -> Shelf:
    """Index a source. `uri` is as the user typed it, with any login that `source.uri` omits."""
    if source.source_type in LOCAL_TYPES:
        shelf, errors = await open_local(source, uri, exclude)
        if shelf.is_empty and len(errors) == 1:
            raise SourceError(errors[0])
        for error in errors:
            progress.warn(error)
        if shelf.is_empty:
            raise SourceError(
                f"{source.uri} holds no text that storm can use. Key files, what git ignores and "
                "storm's own output are never read. Name another source."
            )
        return shelf

    async def read() -> list[Document]:
        documents = await read_remote(uri, settings, fetcher, progress)
        if not any(document.passages for document in documents):
            raise SourceError(f"{source.uri} holds no text. Check the address.")
        return documents

    documents = await steps.once("ingest", ["source", FORMAT, source.uri], list[Document], read)
    for warning in (warning for document in documents for warning in document.warnings):
        progress.warn(warning)
    return await asyncio.to_thread(Shelf.of_documents, source, documents)
