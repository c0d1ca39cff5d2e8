"""Tables in a PDF, which are only words that line up."""

import re
from collections.abc import Iterator
from itertools import pairwise, takewhile
from statistics import median

from storm.sources.formats.blocks import row_text
from storm.sources.formats.lines import CAPTION, FIGURE, Line, Word, level, line_text, runs_of

_CELL_GAP = 0.7  # ems; cells aren't justified, so a gap this wide divides two of them
_LABEL_WORDS = 4  # more, alone on a line at the left edge, are prose
_YEAR = re.compile(r"(?:19|20)\d\d")

Span = tuple[float, float]


def _cells(line: Line) -> Line:
    return runs_of((word for run in line for word in run.words), _CELL_GAP)


def _belongs(line: Line, table: list[Line], row: Line) -> bool:
    """Whether `line` goes on with a table whose latest full line is `row`."""
    first, above = line[0], table[-1][0]
    if abs(first.size - above.size) > 0.25 * above.size:
        return False
    drop = (above.bottom - first.bottom) / above.size
    is_label = first.right < row[1].left and len(first.words) <= _LABEL_WORDS
    in_one_cell = is_label or row[0].right < first.left < row[-1].right
    return -3 < drop < 3.5 and (len(line) > 1 or in_one_cell)


def table_at(lines: list[Line], start: int) -> list[Line]:
    """The lines of the table that begins at `start`, if one does."""
    opening = lines[start : start + 2]
    if all(len(line) == 1 for line in opening) or CAPTION.match(line_text(lines[start])):
        return []
    # Tight names over wide-set figures look like one run.
    top = max(opening[0], _cells(opening[0]), key=len)
    if len(top) < 2:
        return []
    table, row, end = [lines[start]], top, 0
    for at in range(start + 1, len(lines)):
        line = lines[at] if len(lines[at]) > 1 or end else _cells(lines[at])
        if not _belongs(line, table, row):
            break
        table.append(line)
        row = line if len(line) > 1 else row
        # A short line at the left edge may be the first that follows the table.
        end = len(table) if len(lines[at]) > 1 or (end and line[0].left > row[0].right) else end
    return table[:end] if sum(len(line) > 1 for line in lines[start : start + end]) > 1 else []


def _levels(table: list[Line]) -> list[Line]:
    """The cells by height, since files draw a table by rows, by cells or by columns."""
    levels: list[Line] = []
    for cell in sorted((c for line in table for c in _cells(line)), key=lambda c: -c.bottom):
        if levels and level(levels[-1][0], cell):
            levels[-1].append(cell)
        else:
            levels.append([cell])
    return [sorted(cells, key=lambda cell: cell.left) for cells in levels]


def _has_figures(cells: Line) -> bool:
    return any(FIGURE.fullmatch(c.text) and not _YEAR.fullmatch(c.text) for c in cells)


def _header_depth(levels: list[Line]) -> int:
    """Lines of names above figures; or else one line, unless the table is labels and values."""
    named = len(list(takewhile(lambda cells: not _has_figures(cells), levels)))
    if 0 < named < min(4, len(levels)):
        return named
    top = levels[0]
    like_names = all(c.text[0].isupper() and len(c.words) <= _LABEL_WORDS for c in top)
    return int(named > 0 and (len(top) > 2 or top[-1].bold or like_names))


def _columns(levels: list[Line]) -> list[Span]:
    """The fullest lines set the columns, so that a cell across two of them merges nothing."""
    spans: list[Span] = []
    for cell in (cell for cells in sorted(levels, key=len, reverse=True) for cell in cells):
        touched = [span for span in spans if _overlap(cell, span) > 0]
        if len(touched) < 2:
            ends = [cell.left, cell.right, *(end for span in touched for end in span)]
            spans = [*(span for span in spans if span not in touched), (min(ends), max(ends))]
    return sorted(spans)


def _overlap(cell: Word, span: Span) -> float:
    """Negative if they are apart."""
    return min(cell.right, span[1]) - max(cell.left, span[0])


def _placed(cells: Line, columns: list[Span]) -> list[str]:
    texts = [""] * len(columns)
    for cell in cells:
        at = max(range(len(columns)), key=lambda at: _overlap(cell, columns[at]))
        texts[at] = f"{texts[at]} {cell.text}".strip()
    return texts


def _names(header: list[Line], columns: list[Span]) -> list[str]:
    names = [""] * len(columns)
    for cells in reversed(header):
        over = [cell for cell in cells if any(_overlap(cell, span) > 0 for span in columns)]
        # A name over nothing is an empty column's, unless it stands beside a nameless one.
        both = zip(_placed(over, columns), _placed(cells, columns), strict=True)
        upper = [above or beside for above, beside in both]
        own = {above for above, name in zip(upper, names, strict=True) if not name}
        spanning = [cell for cell in cells if cell.text not in own]
        for at, name in enumerate(names):
            if name and spanning and names.count(name) > 1:  # told apart by a name over several
                upper[at] = max(spanning, key=lambda cell: _overlap(cell, columns[at])).text
        names = [f"{above} {name}".strip() for above, name in zip(upper, names, strict=True)]
    return names


def _wraps(cells: Line, above: Line, texts: list[str], pitch: float) -> bool:
    """Whether a line only finishes the cells above it. `pitch` is the usual one of rows."""
    drop = above[0].bottom - cells[0].bottom
    if drop > 1.45 * cells[0].size or _has_figures(cells):
        return False
    goes_on = cells[0].text[0].islower() and not all(texts)
    return drop < 0.8 * pitch or goes_on or (len(cells) == 1 and not texts[0])


def rows_of(table: list[Line]) -> Iterator[str]:
    """Each cell under the name that stands above it, so that an empty cell shifts nothing."""
    levels = _levels(table)
    depth = _header_depth(levels) if len(levels) > 1 else 0
    header, body = levels[:depth], levels[depth:]
    columns, fullest = _columns(body), max(map(len, body))
    full = [cells[0].bottom for cells in body if len(cells) == fullest]
    pitch = median([upper - lower for upper, lower in pairwise(full)] or [0])
    rows = [_placed(body[0], columns)]
    for above, cells in pairwise(body):
        texts = _placed(cells, columns)
        if _wraps(cells, above, texts, pitch):
            rows[-1] = [" ".join(parts).strip() for parts in zip(rows[-1], texts, strict=True)]
        else:
            rows.append(texts)
    names = _names(header, columns)
    return (row_text(names, cells) for cells in rows)
