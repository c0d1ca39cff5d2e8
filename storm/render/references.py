"""Reference numbers: one for each document, by first citation, and the same in every format."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from storm.core.records import Evidence, Source
from storm.core.tree import Article
from storm.render import links
from storm.render.text import line


@dataclass(frozen=True)
class Place:
    """A part of a document that has a link of its own, with the quotes from it."""

    label: str
    href: str
    evidence: tuple[Evidence, ...]

    @property
    def unbroken(self) -> str:
        return self.label.replace(" ", "\u00a0")


@dataclass(frozen=True)
class Reference:
    number: int
    title: str  # empty where the document has none but its url
    url: str
    href: str  # empty where the url can't be a link
    date: str
    evidence: tuple[Evidence, ...]  # each quote once, in reading order

    @property
    def pages(self) -> list[int]:
        return sorted({evidence.page for evidence in self.evidence if evidence.page})

    @property
    def places(self) -> list[Place]:
        """Each cited page, range of lines, slide, row or time."""
        ranges = sorted(set(filter(None, map(links.line_range, self.evidence))))
        named = [
            Place(line(name), "", tuple(it for it in self.evidence if it.place == name))
            for name in dict.fromkeys(it.place for it in self.evidence if it.place)
        ]
        return (
            named
            + [
                Place(
                    f"p. {page}",
                    links.at_page(self.href, page),
                    tuple(it for it in self.evidence if it.page == page),
                )
                for page in self.pages
            ]
            + [
                Place(
                    line_label(lines),
                    links.at_lines(self.href, lines),
                    tuple(it for it in self.evidence if links.line_range(it) == lines),
                )
                for lines in ranges
            ]
        )

    @property
    def name(self) -> str:
        """Title and date, to stand before the url."""
        name = f"{self.title} ({self.date})".lstrip() if self.date else self.title
        return name if not name or name.endswith((".", "?", "!", "。")) else f"{name}."


@dataclass(frozen=True)
class Mark:
    """What one sentence takes from one document."""

    reference: Reference
    evidence: tuple[Evidence, ...]

    @property
    def label(self) -> str:
        pages = sorted({evidence.page for evidence in self.evidence if evidence.page})
        return f"[{self.reference.number}{', ' if pages else ''}{page_list(pages)}]"

    @property
    def href(self) -> str:
        return links.at_passage(self.reference.href, self.evidence[0])


def page_list(pages: list[int]) -> str:
    return f"{'p.' if len(pages) == 1 else 'pp.'} {', '.join(map(str, pages))}" if pages else ""


def line_label(lines: tuple[int, int]) -> str:
    return f"line {lines[0]}" if lines[0] == lines[1] else f"lines {lines[0]}\u2013{lines[1]}"


def spot(evidence: Evidence) -> tuple[object, ...]:
    """What tells one citation from another."""
    return evidence.url, evidence.quote, evidence.page, links.line_range(evidence)


def assign_numbers(article: Article, pinned: Mapping[str, int] | None = None) -> dict[str, int]:
    """The number of each cited url. New documents come after all the `pinned` ones."""
    pinned = pinned or {}
    urls = dict.fromkeys(evidence.url for evidence in article.evidence())
    first = max(pinned.values(), default=0) + 1
    added = {url: n for n, url in enumerate((url for url in urls if url not in pinned), first)}
    return {url: pinned.get(url) or added[url] for url in urls}


def _by_url(citations: Iterable[Evidence]) -> dict[str, tuple[Evidence, ...]]:
    groups: dict[str, dict[tuple[object, ...], Evidence]] = {}
    for evidence in citations:
        groups.setdefault(evidence.url, {}).setdefault(spot(evidence), evidence)
    return {url: tuple(group.values()) for url, group in groups.items()}


class References:
    def __init__(
        self,
        article: Article,
        link: links.Link | None = None,
        numbers: Mapping[str, int] | None = None,
    ) -> None:
        self._link = link or links.as_given
        assigned = assign_numbers(article, numbers)
        self._by_url = {
            url: Reference(
                number=assigned[url],
                title="" if evidence[0].title == url else line(evidence[0].title),
                url=links.shown(url),
                href=self.href(url),
                date=line(evidence[0].date or ""),
                evidence=evidence,
            )
            for url, evidence in _by_url(article.evidence()).items()
        }

    def __iter__(self) -> Iterator[Reference]:
        return iter(sorted(self._by_url.values(), key=lambda reference: reference.number))

    def __len__(self) -> int:
        return len(self._by_url)

    def href(self, url: str) -> str:
        return links.safe(self._link(url))

    def location(self, source: Source) -> str:
        """The link for an inventory's entry. A folder, a glob or a missing file has none."""
        linked = links.is_web(source.uri) or source.uri in self._by_url
        return self.href(source.uri) if linked else ""

    def marks(self, citations: Iterable[Evidence]) -> list[Mark]:
        marks = (Mark(self._by_url[url], found) for url, found in _by_url(citations).items())
        return sorted(marks, key=lambda mark: mark.reference.number)
