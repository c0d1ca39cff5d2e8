"""CSV and TSV as spreadsheets save them: any common separator, titles, several tables."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from storm.core.errors import SourceError
from storm.sources.formats.blocks import Block, Reading, row_text, text_of
from storm.sources.formats.rows import header_depth, names_columns, rows_in

_END = "end"  # a last row of our own, which an unclosed quote would swallow

Record = tuple[int, list[str]]  # the number of a line or of a sheet's row, and its cells


def _records(text: str, separator: str, strict: bool = False) -> Iterator[Record]:
    reader = csv.reader(
        io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict
    )
    line = 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise SourceError(
            f"the row on line {line} is not valid CSV ({error}). Look for an unclosed quote."
        ) from error


def _separator(text: str) -> str:
    """The one that splits most rows. `csv.Sniffer` fails on titles and decimal commas."""

    def agreement(separator: str) -> int:
        rows = (cells for _, cells in _records(text[:60_000], separator) if any(cells))
        widths = Counter(map(len, islice(rows, 100)))
        alike = sum(rows for width, rows in widths.items() if width > 1 and rows > 1)
        return alike or int(widths.total() == 1 and 1 not in widths)

    return max("\t;,|", key=agreement)


def _quoted(text: str) -> list[Record]:
    lines = text.split("\n")
    tabs = {line.count("\t") for line in lines if "\t" in line}
    # Many programs write TSV with no quoting, so that a quotation mark is only that.
    if len(tabs) == 1 and all("\t" in line for line in lines[1:] if line.strip()):
        return [(at, [*map(_unquoted, line.split("\t"))]) for at, line in enumerate(lines, 1)]
    separator = _separator(text)
    *records, (line, last) = _records(f"{text}\n{_END}", separator)
    if last != [_END]:
        raise SourceError(f"a quote in the row on line {line} is never closed. Close it.")
    if any("\n" in cell and separator in cell for _, cells in records for cell in cells):
        return list(_records(text, separator, strict=True))  # a stray quote may have joined rows
    return records


def _unquoted(cell: str) -> str:
    quoted = re.fullmatch(r'"((?:[^"]|"")*+)"', cell.strip())
    return quoted[1].replace('""', '"').strip() if quoted else cell.strip()


def _width(records: list[Record]) -> int:
    widths = Counter(len(cells) for _, cells in records[:50] if len(cells) > 1)
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _cells(records: list[Record]) -> list[list[str]]:
    return [cells for _, cells in records]


def _runs(records: Iterable[Record]) -> Iterator[list[Record]]:
    """The rows between empty ones, each without its last empty cells."""
    run: list[Record] = []
    for line, cells in chain(records, [(0, [])]):
        while cells and not cells[-1]:
            cells.pop()
        if run and not cells:
            yield run
            run = []
        if cells:
            run.append((line, cells))


def _starts_a_table(run: list[Record], table: list[Record]) -> bool:
    """Empty rows also stand inside a table, so what follows one must look like a header."""
    rows = [cells for cells in _cells(run[:30]) if len(cells) > 1]
    if len(rows) < 2 or _width(table) == 1 or len(table) < 2:
        return False
    above = [cells for cells in _cells(table[-30:]) if len(cells) > 1]
    is_named = names_columns(rows[0], rows[1:])
    if not is_named:
        widest = max(map(len, _cells(table[:30])))
        return is_named is None and (len(rows[0]) > widest or bool(names_columns(rows[0], above)))
    return names_columns(rows[0], above) is not False


def _tables(records: Iterable[Record]) -> list[list[Record]]:
    tables: list[list[Record]] = [[]]
    for run in _runs(records):
        if _starts_a_table(run, tables[-1]):
            titles = []
            while len(tables[-1][-1][1]) == 1:
                titles.append(tables[-1].pop())
            tables.append(titles[::-1])
        tables[-1] += run
    return tables


def _preamble(table: list[Record]) -> int:
    """How many rows stand above the header: titles, and labels with their values."""
    width, grid = _width(table), _cells(table[:80])
    for at, cells in enumerate(grid):
        below = grid[at + 1 :]
        is_title = len(cells) == 1 < width or (sum(map(bool, cells)) == 1 and len(below) > 1)
        if len(cells) > 1 and below and (len(below[0]) > len(cells) > 1):
            # A short row is still a header if it stands over data, or over more of the header.
            is_upper = not all([*cells, below[0][0]]) and header_depth([cells, *below]) > 1
            is_header = is_upper or not header_depth(below)
            if is_header and len(below[0]) >= width:
                return at
            is_title = is_title or len(cells) == 2
        if not (is_title or len(cells) == 2 < width):
            return at
    return 0


def blocks_of(records: Iterable[Record], heading: str = "") -> Iterator[Block]:
    """The rows of a sheet, which may hold several tables. Give it the empty rows too."""
    tables, title = _tables(records), heading
    for table, following in zip(tables, [*tables[1:], []], strict=True):
        margin = min((next(at for at, c in enumerate(row) if c) for _, row in table), default=0)
        table = [(line, cells[margin:]) for line, cells in table] if margin else table
        is_labels = _width(table) == 2 < _width(following) and table is tables[0]
        if is_labels and not (len(table) > 2 and names_columns(table[0][1], _cells(table[1:]))):
            start = len(table)
        else:
            start = _preamble(table)
        above = [(line, [cell for cell in cells if cell]) for line, cells in table[:start]]
        title = "; ".join(filter(None, [title, *(row_text([], cells) for _, cells in above)]))
        for line, cells in above:
            if len(cells) > 1:
                yield Block(row_text([], cells), "row", heading, line=line)
        if grid := _cells(table[start:]):
            for at, text in rows_in(grid, header_depth(grid)):
                yield Block(text, "row", title[:300], line=table[start + at][0])
            title = heading


def read(data: bytes) -> Reading:
    text = re.sub(r"\A\"?sep=.\"?(?=\n)", "", text_of(data))
    if text.startswith("```"):  # copied from a chat, with its fence
        text = re.sub(r"(?m)^```\w*$", "", text)
    return Reading(list(blocks_of(_quoted(text))))
