"""What every reader gives back, and the few rules that they share."""

import re
from collections.abc import Container, Iterable, Sequence
from itertools import groupby, zip_longest
from typing import NamedTuple

from storm.core.errors import SourceError
from storm.core.paths import decode
from storm.core.records import PassageKind

BULLET = re.compile(r"(?:[-*+•◦▪‣●■]|\(?\d{1,3}[.)])\s+")
SENTENCE_END = re.compile(r"""[.!?:。！？]["'”’)\]]*$""")


class Block(NamedTuple):
    text: str
    kind: PassageKind = "prose"
    heading: str = ""
    page: int | None = None
    line: int | None = None
    place: str | None = None
    last_line: int | None = None  # of parsed code, whose citations link to their lines


class Reading(NamedTuple):
    """A file's blocks, and what it says of itself."""

    blocks: list[Block]
    title: str = ""
    url: str = ""
    date: str = ""
    top: Sequence[str] = ()  # the first lines, headline and byline too, if the blocks lack those
    warnings: tuple[str, ...] = ()  # what was left out, in words that follow the file's name


def text_of(data: bytes) -> str:
    text = decode(data)
    if text is None or "\0" in text:
        raise SourceError("it holds binary data, so it is not text. Save it as UTF-8, PDF or DOCX.")
    return text.removeprefix("\ufeff")


def listed(numbers: Iterable[int]) -> str:
    """Pages or lines, in order, as "2-10, 14"."""
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda p: p[1] - p[0])]
    spans = [f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs]
    return ", ".join(spans[:20]) + (" and more" if spans[20:] else "")


def row_text(columns: Sequence[str], cells: Sequence[str]) -> str:
    """A table row that can stand alone: "Column: value; Column: value"."""
    if len(cells) == 2 and (cells[0].endswith(":") or not any(columns[1:])):
        columns, cells = ([cells[0]], [cells[1]]) if cells[1] else ([], cells)  # a label, a value
    pairs = (
        (name.strip(), cell.strip()) for name, cell in zip_longest(columns, cells, fillvalue="")
    )
    return "; ".join(
        f"{name.rstrip(':')}: {cell}" if name and name != cell else cell
        for name, cell in pairs
        if cell
    )


def rejoin(blocks: Iterable[Block], broken: Container[PassageKind] = ("prose",)) -> list[Block]:
    """Mend sentences that a column, a page or a converter broke in two."""
    groups: list[list[Block]] = []
    for block in blocks:
        last = groups[-1][-1] if groups else None
        if (
            last
            and last.kind in broken
            and block.kind == "prose"
            and (last.heading, last.page, last.place) == (block.heading, block.page, block.place)
            and len(last.text) > 40
            and not SENTENCE_END.search(last.text[-8:])
            and block.text[:1].islower()
        ):
            groups[-1].append(block)
        else:
            groups.append([block])
    return [group[0]._replace(text=" ".join(part.text for part in group)) for group in groups]
