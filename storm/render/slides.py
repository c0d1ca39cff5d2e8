"""The deck, in the theme's own layouts and placeholders. Citations are in the speaker notes."""

import copy
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.enum.text import MSO_AUTO_SIZE
from pptx.oxml.xmlchemy import OxmlElement
from pptx.util import Pt

from storm.render import office, text
from storm.render.appendix import byline
from storm.render.blocks import INFERENCE
from storm.render.formats import Job
from storm.render.measure import LINE_HEIGHT, MONOSPACE, lines
from storm.render.slide_tables import SlideTable, replace_with_table
from storm.render.storyboard import Point, TableTopic, Topic, storyboard
from storm.render.theme import bodies_of, open_theme, title_of

MOST_POINTS = 5
# Font sizes in points on a slide 540 points high, and the space before a point in ems.
SIZES = {"statement": 30, "bullet": 25, "quotation": 25, "code": 18, "aside": 18, "entry": 16}
SPACE = 0.7
INDENT = 27
SMALLEST_CODE = 12
FOOT = (PP_PLACEHOLDER.FOOTER, PP_PLACEHOLDER.SLIDE_NUMBER)
SHRINKS = (1, 0.9, 0.8, 0.7, 0.6, 0.5)
BEFORE_NEW_SLIDE = 0.8  # the smallest of these at which a slide takes one more point


class Box(NamedTuple):
    """The room for text in a placeholder, on a slide scaled to 540 points high."""

    width: float
    height: float


def _code_lines(point: Point) -> list[str]:
    return text.printable(point.text).strip("\n").expandtabs(4).split("\n")


class _Deck:
    def __init__(self, job: Job) -> None:
        self.article, self.references = job.study.article, job.references
        self.theme = open_theme(job.settings.slides_theme, text.plain(self.article.title))
        self.scale = self.theme.presentation.slide_height.pt / 540
        self.room = self.box(bodies_of(self.theme.content)[0])

    def box(self, shape: Any) -> Box:
        return Box(shape.width.pt / self.scale - 20, shape.height.pt / self.scale - 10)

    def labels(self, point: Point) -> str:
        return "".join(mark.label for mark in self.references.marks(point.citations))

    def size(self, point: Point, shrink: float) -> float:
        """Code is set smaller rather than wrapped, since half a comment would read as code."""
        size = SIZES[point.style] * (0.85 if point.level else 1) * shrink
        if point.style != "code":
            return size
        longest = MONOSPACE * max(1, *map(len, _code_lines(point)))
        return min(size, max(SMALLEST_CODE, (self.room.width - 1.5 * INDENT) // longest))

    def fits(self, points: list[Point], shrink: float = 1) -> bool:
        height = 0.0
        for point in points:
            size, width = self.size(point, shrink), self.room.width - INDENT * (point.level + 1.5)
            ems = width / size / (1.1 if point.style == "statement" else 1)
            if point.style == "code":
                count = sum(math.ceil(MONOSPACE * len(it) / ems) or 1 for it in _code_lines(point))
            else:
                count = lines(point.text + self.labels(point), ems)
            count += lines(point.url, ems) if point.url else 0
            height += size * (count * LINE_HEIGHT + SPACE)
        return height <= self.room.height

    def pages(self, topic: Topic) -> Iterator[list[Point]]:
        """The points for each of the topic's slides."""
        order = list(range(len(topic.points)))
        if not topic.whole:
            order.sort(key=lambda index: topic.points[index].depth)
        page: list[int] = []
        for index in order:
            full = not topic.whole and len(page) >= MOST_POINTS
            # Neither a remark nor code is parted from what follows it.
            alone = all(topic.points[n].style in ("aside", "code") for n in page)
            if not alone and (
                full or not self.fits([topic.points[n] for n in (*page, index)], BEFORE_NEW_SLIDE)
            ):
                if not topic.whole:
                    break
                yield [topic.points[n] for n in page]
                page = []
            page.append(index)
        if page:
            yield [topic.points[n] for n in sorted(page)]

    def fitted(self, points: list[Point]) -> tuple[list[Point], float]:
        """Smaller type first. Only a text too long for even that is cut; the notes keep it."""
        limit = max(len(point.text) + len(point.url) for point in points)
        while not self.fits(points, SHRINKS[-1]) and limit > 20:
            limit = int(limit * 0.9)
            points = [
                replace(it, text=text.shorten(it.text, limit), url=text.shorten(it.url, limit))
                for it in points
            ]
        return points, next((it for it in SHRINKS if self.fits(points, it)), SHRINKS[-1])

    def run(self, paragraph: Any, words: str, size: float) -> Any:
        run = paragraph.add_run()
        run.text, run.font.size = words, Pt(int(size * self.scale * 2) / 2)
        run.font._element.set("lang", text.language_tag(self.article.language))
        return run

    def paragraph(self, shape: Any, first: bool = True) -> Any:
        frame = shape.text_frame
        frame.word_wrap, frame.auto_size = True, MSO_AUTO_SIZE.NONE
        paragraph = frame.paragraphs[0] if first else frame.add_paragraph()
        paragraph.line_spacing, paragraph.space_after = 1.0, Pt(0)
        if text.right_to_left(self.article.language):
            paragraph._p.pPr.attrib.update({"rtl": "1", "algn": "r"})
        return paragraph

    def headline(self, shape: Any, words: str, largest: int) -> None:
        box, words = self.box(shape), text.plain(words)

        def fits(size: int) -> bool:  # a tenth is kept spare for bold type
            return lines(words, box.width / size / 1.1) * size * LINE_HEIGHT <= box.height

        while not fits(16) and len(words) > 20:
            words = text.shorten(words, int(len(words) * 0.9))
        self.run(self.paragraph(shape), words, next(filter(fits, range(largest, 16, -2)), 16))

    def point(self, paragraph: Any, point: Point, size: float, first_number: int) -> None:
        paragraph.space_before = Pt(round(size * SPACE * self.scale))
        paragraph.level, properties = point.level, paragraph._p.pPr
        if point.style != "bullet":
            margin = Pt(INDENT * self.scale) if point.style == "quotation" else 0
            properties.attrib.update({"marL": str(margin), "indent": "0"})
            properties.append(OxmlElement("a:buNone"))
        elif point.number:
            margin = Pt(1.5 * INDENT * self.scale)
            properties.attrib.update({"marL": str(margin), "indent": str(-margin)})
            properties.append(OxmlElement("a:buAutoNum"))
            # Items that name the same start are counted as one list.
            properties[-1].attrib.update({"type": "arabicPeriod", "startAt": str(first_number)})
        if point.style != "code":
            self.words(paragraph, point, size)
            return
        for index, line in enumerate(_code_lines(point)):
            if index:
                self.line_break(paragraph, size)
            self.run(paragraph, line, size).font.name = "Consolas"

    def line_break(self, paragraph: Any, size: float) -> None:
        paragraph.add_line_break()
        paragraph._p[-1].get_or_add_rPr().sz = int(size * self.scale) * 100

    def words(self, paragraph: Any, point: Point, size: float) -> None:
        words = point.text
        if point.inference:
            words = words.removeprefix(INFERENCE)
            font = self.run(paragraph, f"{INFERENCE} ", size).font
            font.bold = font.italic = True
        for span in text.spans(words):
            font = self.run(paragraph, span.text, size * (0.9 if span.code else 1)).font
            font.name = "Consolas" if span.code else None
            font.bold = point.style == "statement" or None
            font.italic = point.style in ("aside", "quotation") or None
        if labels := self.labels(point):
            self.run(paragraph, labels, size * 0.8).font._element.set("baseline", "30000")
        if point.url:
            self.line_break(paragraph, size)
            self.run(paragraph, point.url, size).hyperlink.address = point.href or None

    def notes(self, points: list[Point]) -> Iterator[str]:
        for point in points:
            words = (
                "\n".join(_code_lines(point)) if point.style == "code" else text.plain(point.text)
            )
            yield f"{words}{self.labels(point)} {point.url}".strip()
            for mark in self.references.marks(point.citations):
                for evidence in mark.evidence:
                    place = f" ({text.line(evidence.place)})" if evidence.place else ""
                    yield f"    {mark.label} “{text.line(evidence.quote)}”{place}"
                yield f"    {mark.reference.name} {mark.reference.url}"

    def slide(self, layout: Any, title: str, size: int) -> tuple[Any, Any]:
        """A new slide with its title and number, and its one body."""
        slide = self.theme.presentation.slides.add_slide(layout)
        heading, body = title_of(slide), bodies_of(slide)[0]
        for shape in list(slide.placeholders):
            if shape not in (heading, body):  # left empty, it would prompt for content
                shape.element.getparent().remove(shape.element)
        self.headline(heading, title, size)
        for shape in layout.placeholders if layout is self.theme.content else ():
            if shape.placeholder_format.type in FOOT:  # python-pptx leaves these on the layout
                clone = copy.deepcopy(shape.element)
                clone.nvSpPr.cNvPr.id = max(it.shape_id for it in slide.shapes) + 1
                body.element.addnext(clone)
        return slide, body

    def cover(self) -> None:
        slide, body = self.slide(self.theme.cover, self.article.title, 46)
        self.headline(body, byline(self.article, self.references), 20)
        # A slide takes its colours from the master unless it repeats its layout's own mapping.
        for mapping in self.theme.cover.element.xpath("//a:overrideClrMapping"):
            slide.element.xpath("//p:clrMapOvr")[0][:] = [copy.deepcopy(mapping)]

    def topic(self, topic: Topic) -> None:
        for index, points in enumerate(self.pages(topic)):
            title = f"{topic.title} (continued)" if index else topic.title
            slide, body = self.slide(self.theme.content, title, 32)
            shown, shrink = self.fitted(points)
            start = next((point.number for point in shown if point.number), 1)
            for place, point in enumerate(shown):
                self.point(self.paragraph(body, not place), point, self.size(point, shrink), start)
            notes = list(self.notes(points))
            if not topic.whole and (rest := [it for it in topic.points if it not in points]):
                notes += ["", "Not on the slide:", *self.notes(rest)]
            _write_notes(slide, notes)

    def table(self, topic: TableTopic) -> None:
        table = SlideTable(topic.grid, self.room.width, self.room.height, self.labels)
        for index, rows in enumerate(table.pages()):
            title = f"{topic.title} (continued)" if index else topic.title
            slide, body = self.slide(self.theme.content, title, 32)
            shown = [*table.header, *map(table.fitted, rows)]
            heights = [table.height(row) * self.scale for row in shown]
            cells = replace_with_table(
                slide, body, title, table.shares, heights, bool(table.header)
            )
            for row, row_of_cells in zip(shown, cells, strict=True):
                for point, cell in zip(row, row_of_cells, strict=True):
                    paragraph = self.paragraph(cell)
                    self.words(paragraph, point, table.size)
                    # An empty cell would otherwise be as high as a line of the default size.
                    paragraph._p.get_or_add_endParaRPr().sz = int(table.size * self.scale) * 100
            said = [*topic.opening, *(point for row in rows for point in row if point.text)]
            _write_notes(slide, self.notes(said))


def _write_notes(slide: Any, notes: Iterable[str]) -> None:
    if (frame := slide.notes_slide.notes_text_frame) is not None:
        frame.text = "\n".join(notes)


def render(job: Job) -> bytes:
    deck = _Deck(job)
    deck.cover()
    for topic in storyboard(deck.article, deck.references):
        if isinstance(topic, TableTopic):
            deck.table(topic)
        else:
            deck.topic(topic)
    return office.save(deck.theme.presentation, deck.article)
