"""A run's pages as excerpts of a few paragraphs, which is how a large model reads them."""

import textwrap
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from storm.core.records import Document, Passage
from storm.core.urls import host_of
from storm.core.words import split_sentences
from storm.retrieval.index import Index

SIZE = 1000  # characters, about
LONGEST_CODE = 3000
SCRAP = 90
HITS = 40  # for one query
FLATNESS = 4  # the hit at this rank is worth half of the first
READING_ON = 0.4  # what the next excerpt of a page is worth beside a hit


class Piece(NamedTuple):
    """A passage, or a stretch of a long one."""

    passage: Passage
    text: str

    def sentences(self) -> list[str]:
        return split_sentences(self.text) if self.passage.kind in ("prose", "item") else [self.text]


class Excerpt(NamedTuple):
    url: str
    number: int  # in its page
    pieces: tuple[Piece, ...]

    @property
    def size(self) -> int:
        return sum(len(piece.text) for piece in self.pieces)

    @property
    def substance(self) -> float:
        """The share of it that is not in scraps, as menus, bylines and lists of links are."""
        whole = (
            p for p in self.pieces if len(p.text) >= SCRAP or p.passage.kind in ("row", "code")
        )
        return sum(len(piece.text) for piece in whole) / (self.size or 1)


def _pieces(passage: Passage) -> Iterator[Piece]:
    text, is_code = passage.text, passage.kind == "code"
    most = LONGEST_CODE if is_code else SIZE
    if len(text) <= 1.5 * most:
        yield Piece(passage, text)
        return
    units = text.splitlines() if is_code else split_sentences(text)
    start = end = 0
    for unit in (part for whole in units for part in _wrapped(whole, 2 * most)):
        end = text.index(unit, end) + len(unit)
        if end - start >= most:
            yield Piece(passage, text[start:end].strip())
            start = end
    if text[start:].strip():
        yield Piece(passage, text[start:].strip())


def _wrapped(text: str, width: int) -> list[str]:
    if len(text) <= width:
        return [text]
    return textwrap.wrap(text, width, expand_tabs=False, replace_whitespace=False)


def _cut(url: str, passages: Sequence[Passage]) -> list[Excerpt]:
    groups: list[list[Piece]] = []
    size = 0
    for piece in (piece for passage in passages for piece in _pieces(passage)):
        is_new_section = bool(groups) and piece.passage.heading != groups[-1][-1].passage.heading
        if (
            not groups
            or size + len(piece.text) > 1.3 * SIZE
            or (is_new_section and size > SIZE / 3)
        ):
            groups.append([])
            size = 0
        groups[-1].append(piece)
        size += len(piece.text)
    return [Excerpt(url, number, tuple(group)) for number, group in enumerate(groups)]


def _furniture(pages: Mapping[str, Sequence[Passage]]) -> dict[tuple[str, str], str]:
    """By site, each text that it puts on three or more pages, with the one where it is read."""
    holders: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for url, passages in pages.items():
        if site := host_of(url):
            for passage in passages:
                holders[site, passage.text].setdefault(passage.title, url)
    return {key: next(iter(urls.values())) for key, urls in holders.items() if len(urls) > 2}


class Excerpts:
    def __init__(self) -> None:
        self._index = Index()
        self._sizes: dict[str, int] = {}
        self.by_page: dict[str, list[Excerpt]] = {}

    def update(self, pages: Mapping[str, Sequence[Passage]], set_aside: Collection[str]) -> None:
        """Take in the pages that are new or have grown. Blocks."""
        furniture = _furniture({url: pages[url] for url in pages if url not in set_aside})
        with self._index.writing():
            for url in self.by_page.keys() - pages.keys():  # the user has excluded it
                self._index.remove(url)
                del self.by_page[url], self._sizes[url]
            for url, passages in pages.items():
                if url not in set_aside and self._sizes.get(url) != len(passages):
                    own = [p for p in passages if furniture.get((host_of(url), p.text), url) == url]
                    self._sizes[url], self.by_page[url] = len(passages), _cut(url, own or passages)
                    whole = tuple(map(_as_passage, self.by_page[url]))
                    self._index.put(url, Document(url=url, title="", passages=whole))

    def search(self, query: str) -> list[Excerpt]:
        return [self.by_page[hit.url][hit.line or 0] for hit in self._index.search(query, HITS)]

    def ranked(
        self, hits: Sequence[Sequence[Excerpt]], worth: Mapping[str, float]
    ) -> list[Excerpt]:
        """Several queries' hits as one list, with what follows each. `worth` weighs pages."""
        values: dict[Excerpt, float] = defaultdict(float)
        for found in hits:
            for rank, excerpt in enumerate(found):
                value = worth.get(excerpt.url, 1) / (FLATNESS + rank)
                values[excerpt] += value
                for following in self.by_page[excerpt.url][excerpt.number + 1 :][:1]:
                    values[following] += READING_ON * value
        return sorted(values, key=lambda excerpt: -values[excerpt] * (0.3 + excerpt.substance))


def _as_passage(excerpt: Excerpt) -> Passage:
    """For the index. With its page's title, a cookie notice would match as well as the story."""
    title = excerpt.pieces[0].passage.title
    headings = dict.fromkeys(piece.passage.heading for piece in excerpt.pieces)
    return Passage(
        text=" ".join(piece.text for piece in excerpt.pieces),
        url=excerpt.url,
        title="",
        heading=" ".join(heading for heading in headings if heading not in title),
        line=excerpt.number,
    )
