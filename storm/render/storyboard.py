"""What goes on which slide. Every statement is one of the article's own checked sentences."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from storm.core.records import Evidence
from storm.core.tree import Article, Block, Section, Table, sentences_of
from storm.render import links
from storm.render.references import References, page_list
from storm.render.text import line, models_used, status

KEY_FINDINGS = 4


@dataclass(frozen=True)
class Point:
    text: str
    style: Literal["bullet", "statement", "aside", "entry"] = "bullet"
    citations: tuple[Evidence, ...] = ()
    url: str = ""  # shown whole, on a line of its own
    href: str = ""
    depth: int = 0  # how far into its paragraph it stands; the deepest are left out first


@dataclass(frozen=True)
class Topic:
    """One slide that shows what fits of `points`, or if `whole`, as many as all of them need."""

    title: str
    points: list[Point]
    whole: bool = False


def _points(blocks: Iterable[Block]) -> Iterator[Point]:
    for block in blocks:
        for depth, sentence in enumerate(sentences_of(block)):
            label = f"{block.rows[depth].label}: " if isinstance(block, Table) else ""
            # A table's rows make sense only after the prose.
            depth += 100 if label else 0
            yield Point(label + sentence.text, citations=sentence.citations, depth=depth)


def _within(sections: Iterable[Section]) -> list[Point]:
    return list(_points(b for section in sections for part in section.walk() for b in part.blocks))


def _best_supported(sections: Iterable[Section]) -> list[Point]:
    """Of each section, the sentence with the most sources; then one with a figure, and early."""

    def weight(point: Point) -> tuple[int, bool, int]:
        sources = len({evidence.url for evidence in point.citations})
        return sources, any(map(str.isdigit, point.text)), -point.depth

    cited = ([point for point in _within([section]) if point.citations] for section in sections)
    best = [max(points, key=weight) for points in cited if points]
    chosen = sorted(best, key=weight, reverse=True)[:KEY_FINDINGS]
    return [Point(point.text, citations=point.citations) for point in best if point in chosen]


def _further_research(article: Article) -> Iterator[str]:
    for contradiction in article.contradictions:
        yield f"Settle where the sources disagree: {contradiction.about}"
    if article.gaps:
        yield f"Find sources that answer the open question{'s' if article.gaps[1:] else ''}"
    for source in article.sources:
        if source.error:
            yield f"Read the source that was skipped: {source.title}"
    for section in article.sections:
        urls = {evidence.url for point in _within([section]) for evidence in point.citations}
        if section.confidence in ("low", "none"):
            yield f"Look for firmer evidence on “{section.heading}”"
        elif len(urls) == 1 and section.role in ("body", "question"):
            yield f"Find a second source for “{section.heading}”"
    if dates := [evidence.date for evidence in article.evidence() if evidence.date]:
        yield f"Check for developments since {max(dates)}, the latest date on a cited source"


def _problem(section: Section) -> Topic:
    points = _within([section])
    statement = [Point(first.text, "statement", first.citations) for first in points[:1]]
    return Topic(section.heading, statement + points[1:])


def _back_matter(article: Article, references: References) -> Iterator[Topic]:
    if article.kind == "report" and (article.sources or article.models):
        inventory = [
            Point(
                f"{it.source_id} · {line(it.title)} · {status(it)}",
                "entry",
                url=links.shown(it.uri),
                href=references.location(it),
            )
            for it in article.sources
        ]
        models = [Point(f"Model: {n} ({used})", "entry") for n, used in models_used(article.models)]
        yield Topic("Sources and Models", inventory + models, whole=True)
    entries = [
        Point(f"[{it.number}] {it.name} {page_list(it.pages)}", "entry", url=it.url, href=it.href)
        for it in references
    ]
    yield Topic("References", entries, whole=True)


def storyboard(article: Article, references: References) -> Iterator[Topic]:
    """What follows the title slide. A topic without points gets no slide."""

    def having(*roles: str) -> list[Section]:
        return [section for section in article.sections if section.role in roles]

    yield _problem(article.problem)
    notes = [Point(f"Note: {note}", "aside", depth=1) for note in article.notes]
    yield Topic("Overview", [*_points(article.lead), *notes])
    if article.infobox:
        yield Topic("Key Facts", list(_points([article.infobox])), whole=True)
    body = having("body", "question", "problem")
    for section in body:
        confidence = [Point(f"Confidence: {section.confidence}", "aside")]
        yield Topic(
            section.heading, (confidence if section.confidence else []) + _within([section])
        )
    yield Topic("Key Findings", _within(having("findings")) or _best_supported(body), whole=True)
    for section in having("contradictions"):
        yield Topic(section.heading, _within([section]), whole=True)
    questions = _within(having("gaps")) or [Point(gap) for gap in article.gaps]
    none = [Point("The research recorded none.", "aside")]
    yield Topic("Open Questions", questions or none, whole=True)
    steps = [Point(step) for step in _further_research(article)]
    yield Topic(
        "Further Research", steps or [Point("The evidence suggests no next step.", "aside")]
    )
    yield from _back_matter(article, references)
