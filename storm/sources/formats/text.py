"""Plain text as manuals and mail write it: hard wraps, underlined headings, indented code."""

import re
import textwrap
from collections.abc import Iterator
from itertools import groupby, pairwise, zip_longest

from storm.core.records import PassageKind
from storm.sources.formats import marks
from storm.sources.formats.blocks import BULLET, SENTENCE_END, Block, Reading, text_of
from storm.sources.formats.front_matter import labelled, split_front_matter
from storm.sources.formats.rows import header_depth, rows_in

_RULE = re.compile(r"\s*([=*~^#+_\"-])\1{2,}\s*")
_GRID = re.compile(r"(?=.*[+|])(?=.*[-=]{3})[-=+|: ]+")
_DASHES = re.compile(r" *[-=]{2,}(?: +[-=]{2,})+ *")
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
    if (
        _indent(lines[0]) < margin + 2
        or BULLET.match(text.lstrip())
        or marks.task(text.lstrip())[1]
    ):
        return False
    tokens = text.split()
    wordy = sum(bool(_WORD.fullmatch(token)) for token in tokens) / len(tokens)
    if SENTENCE_END.search(text.rstrip()[-8:]) and len(tokens) > 4 and wordy > 0.75:
        return text.lstrip().startswith("# ")
    return bool(_CODE.search(text)) or wordy < 0.75 or (introduced and len(tokens) < 12)


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in re.split(r"(?<!\S)\||\|(?!\S)", line.strip().strip("|"))]


def _table(lines: list[str], first: int) -> list[tuple[int, list[str]]]:
    """The rows, if this is a table drawn with bars, with dashes under its names, or with tabs."""
    numbered = list(enumerate(lines, first))
    if rule := next(filter(_DASHES.fullmatch, lines[:2]), None):
        starts = [0, *(dashes.start() for dashes in list(re.finditer(r"\S+", rule))[1:]), None]
        rows = [(at, line) for at, line in numbered if not _DASHES.fullmatch(line)]
        if any(line[a - 1 : a].strip() for _, line in rows for a in starts if a):
            return []  # a word crosses the columns
        return [(at, [line[a:b].strip() for a, b in pairwise(starts)]) for at, line in rows]
    if any(map(_GRID.fullmatch, lines[:2])) and any("|" in line for line in lines[:2]):
        runs = groupby(numbered, lambda pair: bool(_GRID.fullmatch(pair[1])))
        groups = [list(run) for is_rule, run in runs if not is_rule]
        if len(groups) < 3 and all(_cells(line)[0] for group in groups for _, line in group):
            groups = [[pair] for group in groups for pair in group]  # no rules between the rows
        return [
            (group[0][0], [" ".join(filter(None, parts)) for parts in zip_longest(*split)])
            for group in groups
            for split in [[_cells(line) for _, line in group]]
        ]
    tabs = {line.strip().count("\t") for line in lines}
    if len(lines) > 2 and len(tabs) == 1 and 0 not in tabs and not BULLET.match(lines[1].lstrip()):
        return [(at, [cell.strip() for cell in line.strip().split("\t")]) for at, line in numbered]
    return []


def _paragraphs(lines: list[str], first: int, heading: str) -> Iterator[Block]:
    """One chunk's paragraphs: a bullet starts one, and so does a line after an unwrapped one."""
    starts = [0]
    for at in range(1, len(lines)):
        before, line = lines[at - 1].rstrip(), lines[at].lstrip()
        ended = SENTENCE_END.search(before[-8:])
        listed = ended or BULLET.match(lines[starts[-1]].lstrip()) or len(before) < 40
        if (
            (BULLET.match(line) and listed)
            or marks.task(line)[0] != line
            or (len(before) > 120 and ended)
        ):
            starts.append(at)
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
        text = re.sub(r"(?<=\w-)\n(?=\w)", "", "\n".join(map(str.strip, lines[start:end])))
        bullet = BULLET.match(text)
        text = _EMPHASIS.sub(r"\2", text[bullet.end() if bullet else 0 :].replace("\n", " "))
        ticked, is_plan = marks.task(text)
        kind: PassageKind = "item" if bullet or ticked != text else "prose"
        yield Block(marks.as_plan(ticked) if is_plan else ticked, kind, heading, line=first + start)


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
        if table := _table(lines, first):
            grid = [cells for _, cells in table]
            rows = rows_in(grid, header_depth(grid))
            blocks += (Block(row, "row", heading, line=table[at][0]) for at, row in rows)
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
