"""A grid of cells, from any format, as rows that stand alone: each value under its own name."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise, zip_longest
from typing import NamedTuple

from storm.core.errors import SourceError
from storm.core.words import split_sentences
from storm.sources.formats.blocks import row_text

MAX_ADDED_CELLS = 1_000_000  # by spans, in one table
_ROW_CHARACTERS = 1000
_SAMPLE = 30  # rows that show what a column holds
_PERIOD = re.compile(
    r"(?:FY ?|[QH]\d ?)?(?:1[6-9]|20)\d\d(?:[-/–.]\d{1,4}){0,2}(?:[T ][\d:.]+Z?| ?Q\d)?"
    r"|\d\d?[./-]\d\d?[./-]\d{2,4}"
)
_AMOUNT = re.compile(r"[^\w\s]{0,2} ?\d[\d.,:'’\s]*(?:[eE][-+]?\d+)?(?:\W{1,2}| [^\W\d]{1,3}\W?)?")
_MISSING = re.compile(r"#?n[/.]?a\.?|nan|null|none|unknown|tb[acd]|k\. ?a\.", re.I)

Grid = Sequence[Sequence[str]]


class Cell(NamedTuple):
    text: str
    across: int = 1
    down: int = 1


def spread(rows: Sequence[Sequence[Cell]]) -> list[list[str]]:
    """The grid in which a cell that spans several places stands in each of them."""
    places: list[dict[int, str]] = [{} for _ in rows]
    added = 0
    for top, cells in enumerate(rows):
        left = 0
        for text, across, down in cells:
            while left in places[top]:
                left += 1
            covered = places[top : top + down]
            added += (left + across) * (len(covered) - 1) + across - 1
            if added > MAX_ADDED_CELLS:
                raise SourceError(
                    f"a table's merged cells cover over {MAX_ADDED_CELLS:,} places. Unmerge them."
                )
            for row in covered:
                row.update(dict.fromkeys(range(left, left + across), text))
            left += across
    return [[row.get(at, "") for at in range(max(row, default=-1) + 1)] for row in places]


def _shape(cell: str) -> str:
    if not any(map(str.isalnum, cell)) or _MISSING.fullmatch(cell):
        return ""
    return "period" if _PERIOD.fullmatch(cell) else "amount" if _AMOUNT.fullmatch(cell) else "words"


def _column_shapes(rows: Grid) -> list[str]:
    """What most of each column holds. Amounts may happen to look like years."""
    shapes = []
    for column in zip_longest(*rows[:_SAMPLE], fillvalue=""):
        count = Counter(map(_shape, column))
        figures = "amount" if count["amount"] else "period"
        shapes.append(figures if count["amount"] + count["period"] > count["words"] else "words")
    return shapes


def names_columns(row: Sequence[str], below: Grid) -> bool | None:
    """Whether `row` holds the names of the columns `below` it. None if there is no telling."""
    pairs = list(zip(map(_shape, row), _column_shapes(below), strict=False))
    named = sum(pair in (("words", "amount"), ("words", "period")) for pair in pairs)
    named += pairs.count(("period", "amount"))
    alike = sum(own == "amount" or own == theirs == "period" for own, theirs in pairs)
    return named > alike if named or alike else None


def header_depth(grid: Grid, marked: int = 0) -> int:
    """How many rows hold names. `marked` says how many the format itself sets apart."""
    below = grid[1 : _SAMPLE + 1]
    depth = marked or int(bool(below) and names_columns(grid[0], below) is not False)
    while 0 < depth < min(4, len(grid) - 1):
        above, row, below = grid[depth - 1], grid[depth], grid[depth + 1 : depth + _SAMPLE]
        pairs = list(zip_longest(above, row, fillvalue=""))
        # Either a name above covers several columns, or this row has no label of its own.
        divides = any(a[0] and b[1] and b[0] in ("", a[0]) for a, b in pairwise(pairs))
        is_unlabelled = not pairs or pairs[0][1] in ("", pairs[0][0])
        is_named = names_columns(row, below)
        has_amount = "amount" in map(_shape, row)
        if has_amount or is_named is False or divides + is_unlabelled + bool(is_named) < 2:
            break
        depth += 1
    return depth


def guessed_depth(grid: Grid) -> int:
    """For a page's table that marks no header, where two columns are mostly labels and values."""
    is_labels = max(map(len, grid)) == 2 and not names_columns(grid[0], grid[1 : _SAMPLE + 1])
    return 0 if is_labels else header_depth(grid)


def _names(header: Grid) -> list[str]:
    """One name for each column. A sheet writes a name over several columns only in the first."""
    names: list[str] = []
    left: list[str] = []
    for column in map(list, zip_longest(*header, fillvalue="")):
        for level, name in enumerate(column[:-1]):
            if name or not left or not any(column[level + 1 :]):
                if left and name != left[level]:
                    break
            else:
                column[level] = left[level]
        left = column
        names.append(" ".join(dict.fromkeys(name for name in column if name.strip("-"))))
    return names


def _parts(columns: Sequence[str], cells: Sequence[str]) -> Iterator[str]:
    """A row's text. One too long to quote comes in parts, each led by the row's first cell."""
    whole = row_text(columns, cells)
    if len(whole) <= _ROW_CHARACTERS:
        yield whole
        return
    pairs = [(name, cell) for name, cell in zip_longest(columns, cells, fillvalue="") if cell]
    key = [pairs.pop(0)] if len(pairs) > 1 and len(pairs[0][1]) < 200 else []
    part, size = [*key], 0
    for name, cell in pairs:
        for text in split_sentences(cell) if len(cell) > _ROW_CHARACTERS / 2 else [cell]:
            if size and size + len(name) + len(text) > _ROW_CHARACTERS:
                yield "; ".join(row_text([name], [text]) for name, text in part)
                part, size = [*key], 0
            part.append((name, text))
            size += len(name) + len(text) + 4
    yield "; ".join(row_text([name], [text]) for name, text in part)


def rows_in(grid: Grid, depth: int) -> Iterator[tuple[int, str]]:
    """The text of each row under a header `depth` rows deep, with the row's index in `grid`."""
    columns, group = _names(grid[:depth]), ""
    for at in range(depth, len(grid)):
        cells = grid[at]
        if cells in grid[:depth] or not any(cell.strip("-–—") for cell in cells):
            continue
        if len(cells) > 1 and len(set(cells)) == 1 and _shape(cells[0]) == "words":
            group = f"{cells[0].rstrip(':')}; " if len(cells[0]) < 100 else ""  # over the next rows
            if group and at + 1 < len(grid) and len(set(grid[at + 1])) > 1:
                continue
            yield at, cells[0]
            group = ""
        else:
            yield from ((at, group + text) for text in _parts(columns, cells))


def table_rows(rows: Sequence[Sequence[Cell]], marked: int) -> Iterator[tuple[int, str]]:
    """`rows_in`, for a table with spans whose format sets `marked` rows apart as its header."""
    grid = spread(rows)
    return rows_in(grid, header_depth(grid, marked) if len(grid) > 1 else 0)
