"""Settings, and code with no parser: comments that say something are prose, the rest is code."""

import re
import textwrap
from collections.abc import Iterator
from itertools import groupby

from storm.sources.formats.blocks import Block, Reading, listed, text_of

MAX_LINES = 40
MAX_LINE_CHARACTERS = 2000  # a longer line is minified code or data

_COMMENT = re.compile(r"\s*(?://[/!]?|#+(?=\s|$)|--(?=\s|$)|/\*+|\*+/|\*(?=\s|$))(.*?)(?:\*/)?\s*")
LICENCE = re.compile(r"copyright|licen[sc]ed under|spdx-|this (program|file) is free", re.I)
_CODE = re.compile(r"[;{}]$| = |\(\)$")


def is_prose(comment: str) -> bool:
    """Whether a comment says something, and is no code that was switched off."""
    return len(comment.split()) >= 4 and not _CODE.search(comment)


def _code(lines: list[tuple[int, str]], heading: str) -> Iterator[Block]:
    """Cut before each line at the margin that follows a blank one, and when it grows long."""
    starts = [0]
    for at in range(1, len(lines)):
        at_margin = not lines[at - 1][1].strip() and lines[at][1][:1].strip()
        if at_margin or at - starts[-1] >= MAX_LINES:
            starts.append(at)
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
        part = lines[start:end]
        if first := next((number for number, line in part if line.strip()), None):
            code = textwrap.dedent("\n".join(line for _, line in part)).strip("\n")
            yield Block(code, "code", heading, line=first)


def split_code(lines: list[str], first: int = 1, heading: str = "") -> Iterator[Block]:
    pending: list[tuple[int, str]] = []
    short = (pair for pair in enumerate(lines, first) if len(pair[1]) <= MAX_LINE_CHARACTERS)
    for is_comment, group in groupby(short, lambda pair: bool(_COMMENT.fullmatch(pair[1]))):
        run = list(group)
        said = " ".join(m[1].strip() for _, line in run if (m := _COMMENT.fullmatch(line))).strip()
        if not is_comment or not is_prose(said):
            pending += run
            continue
        yield from _code(pending, heading)
        pending = []
        if not LICENCE.search(said):
            yield Block(said, "prose", heading, line=run[0][0])
    yield from _code(pending, heading)


def long_lines(lines: list[str]) -> tuple[str, ...]:
    """The warning for what `split_code` leaves out."""
    numbers = listed(at for at, line in enumerate(lines, 1) if len(line) > MAX_LINE_CHARACTERS)
    warning = (
        f"text of over {MAX_LINE_CHARACTERS:,} characters is left out at line {numbers}. "
        "If it is prose, save it as a text file."
    )
    return (warning,) if numbers else ()


def read(data: bytes) -> Reading:
    text = text_of(data)
    if text.startswith(("{", "[")) and text.count("\n") < 2:  # JSON as a server sends it
        parts = re.sub(r',(?=")', ",\n", text).split("\n")
        blocks = [block._replace(line=1) for block in split_code(parts)]
        return Reading(blocks, warnings=long_lines([max(parts, key=len)]))
    lines = text.split("\n")
    return Reading(list(split_code(lines)), warnings=long_lines(lines))
