"""The sources that a user names: checked, numbered and, if remote, read."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from storm.core.errors import UsageError
from storm.core.hygiene import clean
from storm.core.progress import Progress
from storm.core.records import Document, Source
from storm.core.settings import Settings
from storm.core.urls import without_secrets
from storm.sources.files import list_files

if TYPE_CHECKING:
    from storm.sources.fetch import Fetcher

LOCAL_TYPES = ("file", "folder", "vault")
_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+):")  # two letters or more: C: is a drive


def _public(uri: str) -> str:
    return without_secrets(clean(uri))


def _type_of(uri: str, settings: Settings | None) -> str:
    if not uri.strip():
        raise UsageError("A source is empty. Give a file, folder, glob or URL.")
    path = os.path.expanduser(uri)  # noqa: PTH111 (Path.expanduser raises on "~name")
    if os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a long URL)
        return "folder" if Path(path).is_dir() else "file"
    from storm.sources import connectors

    if scheme := connectors.scheme_of(uri, settings):
        return scheme
    if re.match(r"https?://[^/\s]", uri, re.I):
        return "web"
    if unknown := _SCHEME.match(uri):
        raise UsageError(
            f"Unknown kind of source '{unknown[1]}:'. Give a path, an http(s) URL or a connector "
            "such as github:, or add a server of that name to storm.toml."
        )
    if not re.search(r"[*?\[]", uri):
        raise UsageError(
            f"The source {_public(uri)} doesn't exist. Check the path; a web page needs https://."
        )
    if not list_files(uri):
        raise UsageError(f"No file matches {_public(uri)}. Check the pattern.")
    return "folder"


def distinct(uris: Sequence[str]) -> list[str]:
    """Each source once, as first typed: one for each of `name_sources`' results."""
    first: dict[str, str] = {}
    for uri in uris:
        first.setdefault(_public(uri) if _SCHEME.match(uri) else os.path.realpath(uri), uri)
    return list(first.values())


def name_sources(uris: Sequence[str], settings: Settings | None = None) -> list[Source]:
    """Number the sources in order. Contacts nothing, and refuses what can't be a source."""
    return [
        Source(
            source_id=f"src-{number:03}",
            source_type=_type_of(uri, settings),
            title=_public(uri),
            uri=_public(uri),
        )
        for number, uri in enumerate(distinct(uris), 1)
    ]


def _without_login(document: Document) -> Document:
    passages = tuple(p.model_copy(update={"url": _public(p.url)}) for p in document.passages)
    return document.model_copy(update={"url": _public(document.url), "passages": passages})


async def read_remote(
    uri: str, settings: Settings, fetcher: "Fetcher", progress: Progress
) -> list[Document]:
    """The documents behind a URL or a connector's address."""
    from storm.sources import connectors

    if connectors.scheme_of(uri, settings):
        documents = await connectors.read(uri, settings, progress)
    else:
        documents = [await fetcher.document(uri, named=True)]
    return [_without_login(document) for document in documents]
