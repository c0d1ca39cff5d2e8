"""What goes on which slide. Every statement is one of the article's own checked sentences."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from storm.core.records import Evidence
from storm.core.tree import (
    Article,
    Block,
    Bullets,
    Code,
    Diagram,
    Grid,
    Paragraph,
    Quotation,
    Section,
    Sentence,
    Table,
    Timeline,
)
from storm.render import links
from storm.render.blocks import (
    INFERENCE,
    arrow_list,
    code_language,
    items,
    labelled,
    narrowed,
    statements,
)
from storm.render.references import Reference, References, page_list
from storm.render.text import line, models_used, status

KEY_FINDINGS = 4


@dataclass(frozen=True)
class Point:
    text: str
    style: Literal["bullet", "statement", "quotation", "code", "aside", "entry"] = "bullet"
    citations: tuple[Evidence, ...] = ()
    url: str = ""  # shown whole, on a line of its own
    href: str = ""
    depth: int = 0  # how far into its paragraph it stands; the deepest are left out first
    level: int = 0  # under how many items of a list it is nested
    number: int | None = None
    inference: bool = False  # if so, `text` opens with the label that says so


@dataclass(frozen=True)
class Topic:
    """One slide that shows what fits of `points`, or if `whole`, as many as all of them need."""

    title: str
    points: list[Point]
    whole: bool = False


@dataclass(frozen=True)
class TableTopic:
    """As many slides as the rows need. A table without names for its columns has no header."""

    title: str
    grid: Grid
    opening: tuple[Point, ...] = ()  # what leads into it, for the notes


def point_of(sentence: Sentence) -> Point:
    return Point(
        labelled(sentence), citations=sentence.citations, inference=sentence.outcome == "inference"
    )


def _points(blocks: Iterable[Block]) -> Iterator[Point]:
    for block in blocks:
        if isinstance(block, Quotation):
            speaker = f" — {block.speaker}" if line(block.speaker) else ""
            yield Point(
                f"“{block.words.text}”{speaker}", "quotation", block.words.citations, depth=1
            )
        elif isinstance(block, Bullets):
            for depth, (sentence, level, number) in enumerate(items(block)):
                yield replace(point_of(sentence), depth=depth, level=level, number=number)
        elif isinstance(block, Paragraph):
            for depth, sentence in enumerate(block.sentences):
                yield replace(point_of(sentence), depth=depth)


def _exhibits(block: Block, title: str) -> Iterator[Topic | TableTopic]:
    """The slides of a block that makes sense only as a whole."""
    match block:
        case Table() | Timeline():
            rows = tuple((Sentence(text=row.label), row.value) for row in block.rows)
            yield from _exhibits(Grid(columns=(), rows=rows), title)
        case Grid():
            yield from (TableTopic(title, grid) for grid in narrowed(block))
        case Diagram() if block.arrows:
            yield Topic(title, list(_points([arrow_list(block)])), whole=True)
        case Bullets(ordered=True) if block.sentences:
            yield Topic(title, list(_points([block])), whole=True)
        case Code() if line(block.code):
            source = " · ".join(filter(None, [code_language(block), "Source: "]))
            cited = [Point(source, "aside", block.citations)] if block.citations else []
            yield Topic(title, [Point(block.code, "code"), *cited])


def _announces(sentence: Sentence, block: Block) -> bool:
    """It ends in a colon, or cites the very sample that follows it."""
    is_about = isinstance(block, Code) and not {*block.citations}.isdisjoint(sentence.citations)
    return is_about or sentence.text.rstrip().endswith(":")


def _opened(topic: Topic | TableTopic, opening: Point) -> Topic | TableTopic:
    if isinstance(topic, TableTopic):
        return replace(topic, opening=(opening,))
    return replace(topic, points=[opening, *topic.points])


def _told(
    title: str, sections: Iterable[Section], asides: Iterable[Point] = (), whole: bool = False
) -> list[Topic | TableTopic]:
    """A slide of the sections' prose, where it begins, and those of each block that has its own."""
    prose: list[Block] = []
    exhibits: list[Topic | TableTopic] = []
    first = 0  # of the exhibits, how many stand before any prose
    for section in sections:
        for part in section.walk():
            for before, block in zip([None, *part.blocks], part.blocks, strict=False):
                heading = title if part is section else part.heading
                caption = line(block.caption) if isinstance(block, Grid | Diagram) else ""
                if not (own := list(_exhibits(block, caption or heading))):
                    prose.append(block)
                    continue
                # A sentence goes with what it announces.
                said = before.sentences if isinstance(before, Paragraph) else ()
                if said and _announces(said[-1], block):
                    prose[-1] = prose[-1].model_copy(update={"sentences": said[:-1]})
                    own[0] = _opened(own[0], replace(point_of(said[-1]), style="aside"))
                exhibits += own
                first = first if any(_points(prose)) else len(exhibits)
    # What storm recommends is the last thing to be left out.
    points = [replace(p, depth=-1) if p.inference else p for p in _points(prose)]
    if first and exhibits[0].title != title:
        exhibits[0] = replace(exhibits[0], title=f"{title}: {exhibits[0].title}")
    first, points = first * bool(points), [*asides, *points]
    told = [Topic(title, points, whole)] if points else []
    return [*exhibits[:first], *told, *exhibits[first:]]


def _labelled_once(topic: Topic | TableTopic) -> Topic | TableTopic:
    """Where all of several points are inferences, each slide's title says so for them."""
    if isinstance(topic, TableTopic) or len(topic.points) < 2:
        return topic
    if not all(point.inference for point in topic.points):
        return topic
    bare = [
        replace(point, text=point.text.removeprefix(f"{INFERENCE} "), inference=False)
        for point in topic.points
    ]
    return replace(topic, title=f"{topic.title}: {INFERENCE.removesuffix(':')}", points=bare)


def _blocks(section: Section) -> list[Block]:
    return [block for part in section.walk() for block in part.blocks]


def _best_supported(sections: Iterable[Section]) -> list[Point]:
    """Of each section, the sentence with the most sources; then one with a figure, and early."""

    def weight(point: Point) -> tuple[int, bool, int]:
        sources = len({evidence.url for evidence in point.citations})
        return sources, any(map(str.isdigit, point.text)), -point.depth

    def stands_alone(point: Point) -> bool:
        nested = point.level or point.number
        return bool(point.citations) and not nested and not point.inference

    cited = (list(filter(stands_alone, _points(_blocks(section)))) for section in sections)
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
        said = (statement for block in _blocks(section) for statement in statements(block))
        urls = {evidence.url for statement in said for evidence in statement.citations}
        if section.confidence in ("low", "none"):
            yield f"Look for firmer evidence on “{section.heading}”"
        elif len(urls) == 1 and section.role in ("body", "question"):
            yield f"Find a second source for “{section.heading}”"
    if dates := [evidence.date for evidence in article.evidence() if evidence.date]:
        yield f"Check for developments since {max(dates)}, the latest date on a cited source"


def _problem(section: Section) -> list[Topic | TableTopic]:
    topics = _told(section.heading, [section])
    match topics:
        case [Topic(points=[Point(style="bullet") as first, *_] as points, whole=False), *_]:
            points[0] = replace(first, style="statement", depth=-1)
    return topics


def _places(reference: Reference) -> str:
    return page_list(reference.pages) or ", ".join(place.label for place in reference.places)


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
        Point(f"[{it.number}] {it.name} {_places(it)}", "entry", url=it.url, href=it.href)
        for it in references
    ]
    yield Topic("References", entries, whole=True)


def storyboard(article: Article, references: References) -> Iterator[Topic | TableTopic]:
    """What follows the title slide. A topic without points gets no slide."""

    def having(*roles: str) -> list[Section]:
        return [section for section in article.sections if section.role in roles]

    # A report that decides opens with its answer. Its steps and risks take the place of the
    # findings and the further research that are otherwise picked by code.
    decides = any(point.inference for point in _points(article.lead))
    problem, title = _problem(article.problem), "The Answer" if decides else "Overview"
    overview = _told(title, [Section(heading="", blocks=article.lead)])
    notes = [Point(f"Note: {note}", "aside", depth=1) for note in article.notes]
    if overview and isinstance(overview[0], Topic):
        overview[0].points.extend(notes)
    else:
        overview.append(Topic("Overview", notes))
    yield from [*overview, *problem] if decides else [*problem, *overview]
    if article.infobox:
        yield from _exhibits(article.infobox, "Key Facts")
    body = having("body", "question", "problem")
    for section in body:
        confidence = [Point(f"Confidence: {section.confidence}", "aside")]
        told = _told(section.heading, [section], confidence if section.confidence else [])
        yield from map(_labelled_once, told)
    findings = _told("Key Findings", having("findings"), whole=True)
    picked = [] if decides else _best_supported(body)
    yield from findings or [Topic("Key Findings", picked, whole=True)]
    for section in having("contradictions"):
        yield from _told(section.heading, [section], whole=True)
    gaps = [Point(gap) for gap in article.gaps] or [Point("The research recorded none.", "aside")]
    questions = _told("Open Questions", having("gaps"), whole=True)
    yield from questions or [Topic("Open Questions", gaps, whole=True)]
    if not decides:
        steps = [Point(step) for step in _further_research(article)]
        none = [Point("The evidence suggests no next step.", "aside")]
        yield Topic("Further Research", steps or none)
    yield from _back_matter(article, references)
