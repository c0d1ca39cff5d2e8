"""A table on slides: its type size, which rows share a slide, and PowerPoint's own table for it."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.enum.text import MSO_ANCHOR
from pptx.util import Pt

from storm.core.tree import Grid
from storm.render.blocks import column_shares
from storm.render.measure import LINE_HEIGHT, MONOSPACE, lines, width_of
from storm.render.storyboard import Point, point_of
from storm.render.text import plain, shorten, spans

SIZES = (20, 18, 16, 14, 12)
ON_SEVERAL_SLIDES = 16  # the largest size for a table that is split anyway
MARGIN = 16  # points in a cell, both sides together; half as much above and below


def _longest_word(point: Point) -> float:
    """In ems. In code, a dot or a bracket is as wide as a letter."""
    code = (word for span in spans(point.text) if span.code for word in span.text.split())
    widths = [*map(width_of, plain(point.text).split()), *(MONOSPACE * len(word) for word in code)]
    return max(widths, default=0)


def _widened(shares: list[float], least: list[float]) -> list[float]:
    """Each column with at least its `least`, taken from those that can spare it, if they can."""
    spare = [max(0, share - need) for share, need in zip(shares, least, strict=True)]
    if (left := 100 - sum(least)) < 0 or not any(spare):
        return shares
    return [need + left * own / sum(spare) for need, own in zip(least, spare, strict=True)]


class SlideTable:
    """Measured in points on a slide 540 high. `labels` gives a cell's citation marks."""

    def __init__(
        self, grid: Grid, width: float, height: float, labels: Callable[[Point], str]
    ) -> None:
        self._room, self._labels = height, labels
        self._rows = [[point_of(cell) if cell else Point("") for cell in row] for row in grid.rows]
        names = [Point(shorten(plain(name), 60), "statement") for name in grid.columns]
        self.header = [names] if any(name.text for name in names) else []
        columns = zip(*self.header, *self._rows, strict=True)
        longest = [max(map(_longest_word, column)) for column in columns]
        for size in SIZES:
            least = [100 * (word * size + MARGIN) / width for word in longest]
            self.size, self.shares = size, _widened(column_shares(grid), least)
            self._widths = [width * share / 100 - MARGIN for share in self.shares]
            if sum(least) <= 100 and self._suits():  # or a word would be broken
                break

    def _suits(self) -> bool:
        """All rows fit one slide, or else each of them fits half of one."""
        halves = all(self._fit([row, row]) for row in self._rows)
        return self._fit(self._rows) or (self.size <= ON_SEVERAL_SLIDES and halves)

    def height(self, row: list[Point]) -> float:
        counts = (
            lines(
                it.text + self._labels(it), width / self.size / (1 if it.style == "bullet" else 1.1)
            )
            for it, width in zip(row, self._widths, strict=True)
        )
        return max(counts) * self.size * LINE_HEIGHT + MARGIN / 2

    def _fit(self, rows: list[list[Point]]) -> bool:
        return sum(map(self.height, (*self.header, *rows))) <= self._room

    def pages(self) -> Iterator[list[list[Point]]]:
        page: list[list[Point]] = []
        for row in self._rows:
            if page and not self._fit([*page, row]):
                yield page
                page = []
            page.append(row)
        yield page

    def fitted(self, row: list[Point]) -> list[Point]:
        """The row, cut if it is too high for a slide of its own. The notes keep it whole."""
        limit = max(len(point.text) for point in row)
        while not self._fit([row]) and limit > 20:
            limit = int(limit * 0.9)
            row = [replace(point, text=shorten(point.text, limit)) for point in row]
        return row


def replace_with_table(
    slide: Any,
    body: Any,
    name: str,
    shares: Sequence[float],
    heights: Sequence[float],
    headed: bool,
) -> list[list[Any]]:
    """Put a table, in the theme's colours, where the slide's `body` is. Returns its cells."""
    box = (body.left, body.top, body.width, Pt(sum(heights)))
    frame = slide.shapes.add_table(len(heights), len(shares), *box)
    frame.element.xpath(".//p:cNvPr")[0].set("descr", plain(name))
    table = frame.table
    table.first_row, table.first_col, table.horz_banding = headed, not headed, False
    for column, share in zip(table.columns, shares, strict=True):
        column.width = int(body.width * share / 100)
    for row, height in zip(table.rows, heights, strict=True):
        row.height = Pt(height)
        for cell in row.cells:
            cell.vertical_anchor = MSO_ANCHOR.MIDDLE
    if body.placeholder_format.type == PP_PLACEHOLDER.OBJECT:  # the others can hold only text
        frame.element.xpath(".//p:nvPr")[0].append(copy.deepcopy(body.element.ph))
    body.element.getparent().replace(body.element, frame.element)
    return [list(row.cells) for row in table.rows]
