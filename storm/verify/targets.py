"""Reads what a file cites: a saved copy, a local file, or a page on the web.

The user named the file, not its links: in another tool's report they are that tool's search
results. So unless they are `trusted`, they reach no private address and only files nearby.
"""

import asyncio
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import unquote

from storm.core.errors import SourceError
from storm.core.paths import decode
from storm.core.progress import Progress
from storm.core.records import Document
from storm.core.settings import Settings
from storm.core.urls import canonical, is_web, without_secrets
from storm.sources import files, guard
from storm.sources.documents import MAX_BYTES, parse
from storm.sources.fetch import Fetcher
from storm.sources.formats.front_matter import split_front_matter
from storm.verify.nearest import Page

_PLACE = re.compile(r"#.*|:[0-9]+(?:-[0-9]+)?$")
_ELSEWHERE = re.compile(r"(?:[A-Za-z][\w+.-]+:)?//")  # another scheme, or a network share
_REMEDY = "If you trust this file's links, run `storm verify --trust-links`"


def _read_file(path: Path, name: str) -> Document:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise SourceError(f"Can't read {name}: {error.strerror}.") from error
    # The file that cites may be a stranger's, and what it cites may go to a hosted judge.
    if files.is_key_file(path) or files.holds_private_key(data):
        raise SourceError(f"Won't read {name}: it holds keys.")
    if files.is_generated(data):
        raise SourceError(f"Won't read {name}: storm wrote it. Cite its sources instead.")
    return parse(data, path.as_posix())


def _is_nearby(path: Path, citing: Path) -> bool:
    """In the citing file's folder or the working folder, unless that holds all the user's files."""
    real, home = path.resolve(), Path(os.path.expanduser("~")).resolve()  # noqa: PTH111
    return any(
        real.is_relative_to(folder)
        and not home.is_relative_to(folder)
        and not any(part.startswith(".") for part in real.relative_to(folder).parts)
        for folder in (citing.parent.resolve(), Path().resolve())
    )


def _local(target: str, citing: Path, trusted: bool) -> Document:
    name = re.sub(r"^file://(?:localhost)?", "", target)
    decoded = unquote(_PLACE.sub("", name)).replace("\\", "/")
    if _ELSEWHERE.match(decoded) and not (trusted and decoded.startswith("//")):
        raise SourceError(
            f"Can't read {without_secrets(target)}: it is no web page or local file. "
            "Save a copy and name it with --source."
        )
    for folder in (citing.parent, Path()):
        for spelling in (name, decoded):
            # Unlike Path's methods, these raise on no name, however odd.
            path = folder / os.path.expanduser(spelling.replace("\0", ""))  # noqa: PTH111
            if os.path.isfile(path):  # noqa: PTH113
                if not (trusted or _is_nearby(path, citing)):
                    raise SourceError(
                        f"Won't read {target}: it is hidden, or outside this file's folder and the "
                        f"working folder (your home folder counts as neither). {_REMEDY}."
                    )
                if path.samefile(citing):
                    raise SourceError(f"Won't read {target}: a file can't be its own source.")
                return _read_file(path, target)
    raise SourceError(
        f"Can't read {target}: no such file in {citing.parent} or the working folder."
    )


def _saved(sources: Sequence[str], wanted: set[str], progress: Progress) -> dict[str, Document]:
    """The copies whose front matter gives a wanted address."""
    copies: dict[str, Document] = {}
    for path in (path for source in sources for path in files.list_files(source)):
        try:
            with path.open("rb") as file:
                fields, _ = split_front_matter(decode(file.read(MAX_BYTES)) or "")
            if (url := canonical(fields.get("url", ""))) in wanted:
                copy, earlier = _read_file(path, str(path)), copies.get(url)
                passages = (*earlier.passages, *copy.passages) if earlier else copy.passages
                copies[url] = copy.model_copy(update={"passages": passages})
        except (OSError, SourceError) as error:
            progress.warn(f"Skipped the saved copy {path}: {error}")
    return copies


async def read_pages(
    targets: Iterable[str],
    citing: Path,
    copies: Sequence[str],
    trusted: bool,
    settings: Settings,
    progress: Progress,
) -> dict[str, Page | SourceError]:
    """Each target's page, or why it can't be read. `copies` are folders of saved pages."""
    targets = list(dict.fromkeys(targets))
    saved = await asyncio.to_thread(_saved, copies, set(map(canonical, targets)), progress)

    async def read(target: str) -> Page | SourceError:
        try:
            if canonical(target) in saved:
                document = saved[canonical(target)]
            elif is_web(target):
                document = await fetcher.document(target, named=trusted)
            else:
                document = await asyncio.to_thread(_local, target, citing, trusted)
        except SourceError as error:
            return error if trusted else SourceError(str(error).replace(guard.REMEDY, _REMEDY))
        if not document.passages:
            return SourceError(f"Can't read {without_secrets(target)}: it holds no text.")
        return await asyncio.to_thread(Page, document)

    # The domains and search servers in the user's settings are for research.
    network = settings.model_dump(include={"contact", "allow_vpn_addresses"})
    async with Fetcher(Settings(retrievers=("web",), **network)) as fetcher:
        return dict(zip(targets, await asyncio.gather(*map(read, targets)), strict=True))
