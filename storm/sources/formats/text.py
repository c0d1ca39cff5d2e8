"""Plain text as manuals and mail write it: hard wraps, underlined headings, indented code."""

import re
import textwrap
from collections.abc import Iterator
from itertools import groupby

from storm.sources.formats.blocks import BULLET, SENTENCE_END, Block, Reading, row_text, text_of
from storm.sources.formats.front_matter import labelled, split_front_matter

_RULE = re.compile(r"\s*([=*~^#+_\"-])\1{2,}\s*")
_GRID = re.compile(r"\s*[+|][-=+|]{3,}\s*")
_CODE = re.compile(r"::=|>>>|^\s*(?:\$ |# |def |class |import |@\w)|[;{}]$", re.M)
_WORD = re.compile(r"""[(“"'*‘]*[^\W\d_]+(?:[-’'][^\W\d_]+)*[*”"'’),.;:!?]*|"[^"]+"\W*""")
_EMPHASIS = re.compile(r"(?<![\w*\"])(\*{1,2})(\w[\w -]*?)\1(?![\w*])")


def _chunks(text: str) -> Iterator[tuple[int, list[str]]]:
    """Each run of lines between blank ones, with the number of its first line."""
    numbered = enumerate(text.split("\n"), 1)
    for filled, group in groupby(numbered, key=lambda pair: bool(pair[1].strip())):
        if filled:
            run = list(group)
            yield run[0][0], [line for _, line in run]


def _indent(line: str) -> int:
    line = line.expandtabs(4)
    return len(line) - len(line.lstrip())


def _is_code(lines: list[str], margin: int, introduced: bool) -> bool:
    """Indented text is code unless it reads as prose: quotations and definitions indent too."""
    text = "\n".join(lines)
    if text.lstrip().startswith(">>>"):
        return True
    if _indent(lines[0]) < margin + 2 or BULLET.match(text.lstrip()):
        return False
    tokens = text.split()
    wordy = sum(bool(_WORD.fullmatch(token)) for token in tokens) / len(tokens)
    if SENTENCE_END.search(text.rstrip()[-8:]) and len(tokens) > 4 and wordy > 0.75:
        return text.lstrip().startswith("# ")
    return bool(_CODE.search(text)) or wordy < 0.75 or (introduced and len(tokens) < 12)


def _grid_rows(lines: list[str], first: int) -> Iterator[tuple[int, str]]:
    columns: list[str] = []
    for is_rule, group in groupby(enumerate(lines, first), lambda p: bool(_GRID.fullmatch(p[1]))):
        if not is_rule:
            run = list(group)
            split = (re.split(r"(?<!\S)\|(?!\S)", line.strip())[1:-1] for _, line in run)
            cells = [" ".join(parts) for parts in zip(*split, strict=False)]
            if columns:
                yield run[0][0], row_text(columns, cells)
            columns = columns or cells


def _paragraphs(lines: list[str], first: int, heading: str) -> Iterator[Block]:
    """One chunk's paragraphs: a bullet starts one, and so does a line after an unwrapped one."""
    starts = [0]
    for at in range(1, len(lines)):
        before, line = lines[at - 1].rstrip(), lines[at].lstrip()
        ended = SENTENCE_END.search(before[-8:])
        listed = ended or BULLET.match(lines[starts[-1]].lstrip()) or len(before) < 40
        if (BULLET.match(line) and listed) or (len(before) > 120 and ended):
            starts.append(at)
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
        text = re.sub(r"(?<=\w-)\n(?=\w)", "", "\n".join(map(str.strip, lines[start:end])))
        bullet = BULLET.match(text)
        text = _EMPHASIS.sub(r"\2", text[bullet.end() if bullet else 0 :].replace("\n", " "))
        yield Block(text, "item" if bullet else "prose", heading, line=first + start)


def read_body(text: str) -> Reading:
    blocks: list[Block] = []
    title = heading = ""
    margin, introduced = 0, False
    source = text.split("\n")
    code_start = None
    for first, lines in _chunks(text):
        if _RULE.fullmatch(lines[0]):
            first, lines = first + 1, lines[1:]
        if len(lines) > 1 and _RULE.fullmatch(lines[1]) and _indent(lines[1]) == 0:
            heading, margin, code_start = lines[0].strip(), 0, None
            title = title or ("" if blocks else heading)
            first, lines = first + 2, lines[2:]
        if not lines:
            continue
        if _GRID.fullmatch(lines[0]):
            blocks += (Block(row, "row", heading, line=at) for at, row in _grid_rows(lines, first))
            code_start = None
        elif _is_code(lines, margin, introduced):
            if code_start:  # a blank line inside one listing
                blocks.pop()
            code_start = code_start or first
            code = textwrap.dedent("\n".join(source[code_start - 1 : first - 1 + len(lines)]))
            blocks.append(Block(code, "code", heading, line=code_start))
            code_start = code_start if len(code) < 4000 else None
        else:
            blocks += _paragraphs(lines, first, heading)
            margin, introduced = _indent(lines[-1]), lines[-1].rstrip().endswith(":")
            code_start = None
    return Reading(blocks, title)


def read(data: bytes) -> Reading:
    fields, body = split_front_matter(text_of(data))
    return labelled(read_body(body), fields, body)
