"""CSV and TSV as spreadsheets save them: any common separator, perhaps under a title."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, zip_longest

from storm.core.errors import SourceError
from storm.sources.formats.blocks import Block, Reading, row_text, text_of

_END = "end"  # a last row of our own, which an unclosed quote would swallow


def _records(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each record that holds anything, with the line on which it starts."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    line = 1
    for cells in reader:
        if any(map(str.strip, cells)):
            yield line, [cell.strip() for cell in cells]
        line = reader.line_num + 1


def _separator(text: str) -> str:
    """The one that splits most rows alike. `csv.Sniffer` fails on titles and decimal commas."""

    def agreement(separator: str) -> int:
        widths = Counter(len(cells) for _, cells in islice(_records(text[:60_000], separator), 100))
        alike = max((rows for width, rows in widths.items() if width > 1), default=0)
        return alike if alike > 1 or widths.total() == 1 else 0

    return max("\t;,|", key=agreement)


def _are_units(cells: list[str], below: list[str]) -> bool:
    """Whether a row under the header has no label of its own, and only words over figures."""
    filled = [pair for pair in zip(cells, below, strict=False) if pair[0]]
    return not cells[0] and all(
        not re.match(r"\W?\d", a) and re.match(r"\W?\d", b) for a, b in filled
    )


def read(data: bytes) -> Reading:
    text = re.sub(r"\A\"?sep=.\"?(?=\n)", "", text_of(data))
    try:
        *records, (line, last) = _records(f"{text}\n{_END}", _separator(text))
    except csv.Error as error:
        raise SourceError(f"it is not valid CSV ({error}). Look for an unclosed quote.") from error
    if last != [_END]:
        raise SourceError(f"a quote in the row on line {line} is never closed. Close it.")
    filled = [sum(map(bool, cells)) for _, cells in records[:50]]
    if not filled:
        return Reading([])
    # The header is the first row about as full as the table; above it stand titles and notes.
    usual = max(Counter(filled).items(), key=lambda pair: (pair[1] * (pair[0] > 1), pair[0]))[0]
    start = next(at for at, count in enumerate(filled) if count >= min(usual, max(2, usual - 1)))
    heading = " ".join(cell for _, cells in records[:start] for cell in cells if cell)
    columns = records[start][1]
    if any(re.fullmatch(r"-?\d+[.,]\d+|\d{4}-\d\d-\d\d", cell) for cell in columns[:1]):
        columns, start = [], start - 1  # no header: the first row is data
    elif len(records) > start + 2 and _are_units(records[start + 1][1], records[start + 2][1]):
        start += 1
        units = zip_longest(columns, records[start][1], fillvalue="")
        columns = [f"{n} ({u.strip('()[]')})" if u.strip("-") else n for n, u in units]
    return Reading(
        [
            Block(row_text(columns, cells), "row", heading, line=line)
            for line, cells in records[start + 1 :]
            if cells != columns
        ]
    )
