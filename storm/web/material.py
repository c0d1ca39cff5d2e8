"""The pages that a run has read, from its own copy. No source is ever opened or served itself."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import orjson

from storm.core.records import Passage
from storm.runs.folder import Run
from storm.runs.questions import later_pages

AROUND = 150  # passages on either side of a quote


class Page(NamedTuple):
    url: str
    title: str
    file: str


@lru_cache(maxsize=20_000)  # a file goes by the hash of what it holds
def _page(file: Path) -> Page:
    first = orjson.loads(file.read_bytes())[0]
    return Page(first["url"], first["title"], f"material/{file.name}")


def pages(run: Run) -> list[Page]:
    found = []
    for _, name in run.read("material.json", list[tuple[str, str]]) or ():
        with suppress(FileNotFoundError):  # the run is writing them anew
            found.append(_page(run.folder / "material" / Path(name).name))
    return found


def passages(run: Run, url: str) -> list[Passage]:
    files = (page.file for page in pages(run) if page.url == url)
    found = [passage for file in files for passage in run.read(file, list[Passage]) or ()]
    found += [p for later in later_pages(run).values() for _, p in later if p.url == url]
    # A search finds a page's passages in any order.
    return sorted(dict.fromkeys(found), key=lambda p: (p.page or 0, p.line or 0))


def marked(text: str, quotes: Sequence[str]) -> list[tuple[str, bool]]:
    """The text in pieces, each with whether it is quoted."""
    spans = sorted((at, at + len(q)) for q in quotes if q and (at := text.find(q)) >= 0)
    pieces, done = [], 0
    for start, end in spans:
        pieces += [(text[done:start], False), (text[max(start, done) : end], True)]
        done = max(done, end)
    return [piece for piece in (*pieces, (text[done:], False)) if piece[0]]
