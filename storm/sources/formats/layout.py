"""From a PDF's lines to headings, paragraphs and table rows."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from storm.core.words import split_sentences
from storm.sources.formats import marks
from storm.sources.formats.blocks import BULLET, SENTENCE_END, Block, rejoin, row_text
from storm.sources.formats.grid import rows_of, table_at
from storm.sources.formats.lines import CAPTION, FIGURE, Line, Word, line_text, lines_of
from storm.sources.formats.typography import HOLE

_CONTENTS = re.compile(r"(?:\. ?){5}")


class _Group(NamedTuple):
    lines: list[Line]
    is_table: bool = False


def _join(lines: list[str], vocabulary: Counter[str]) -> str:
    """A hyphen at a line's end stays only where the document also writes the word with one."""

    def mend(match: re.Match[str]) -> str:
        whole, hyphenated = match[1] + match[2], f"{match[1]}-{match[2]}"
        is_compound = vocabulary[hyphenated.lower()] > vocabulary[whole.lower()]
        broken = whole.isalpha() and match[2].islower() and not match[1].isupper()
        return whole if broken and not is_compound else hyphenated

    return re.sub(r"\b(\w+)[-\xad]\n(\w+)", mend, "\n".join(lines)).replace("\n", " ")


def _starts_paragraph(group: list[Line], line: Line, spacing: float) -> bool:
    above, here = group[-1][0], line[0]
    drop = (above.bottom - here.bottom) / above.size
    ended = bool(SENTENCE_END.search(line_text(group[-1])[-8:]))
    if abs(above.size - here.size) > 0.08 * above.size or _is_pair(line) or _is_pair(group[-1]):
        return True
    if above.bold != here.bold and not here.text[0].islower():
        return True
    if BULLET.match(here.text) and (ended or not here.text[0].isdigit()):
        return True
    if marks.task(here.text)[0] != here.text:
        return True
    if drop < 0:  # the head of the next column
        return not here.text[0].islower()
    width = max(line[-1].right, group[0][-1].right) - above.left
    is_short = group[-1][-1].right - above.left < 0.8 * width
    is_indented = here.left - above.left > 0.7 * here.size
    return drop > 1.25 * spacing or (ended and (is_short or is_indented))


def _is_pair(line: Line) -> bool:
    """A label and its value, outside any table."""
    return len(line) == 2 and bool(line[0].text.endswith(":") or FIGURE.fullmatch(line[1].text))


def _groups(lines: list[Line], spacing: float) -> Iterator[_Group]:
    at = 0
    while at < len(lines):
        table = table_at(lines, at)
        group = table or [lines[at]]
        while not table and (end := at + len(group)) < len(lines):
            if _starts_paragraph(group, lines[end], spacing) or table_at(lines, end):
                break
            group.append(lines[end])
        yield _Group(group, bool(table))
        at += len(group)


def _breaks_off(lines: list[Line]) -> bool:
    """Whether a paragraph stops in mid-sentence at the end of a full line."""
    right, last = max(line[-1].right for line in lines), lines[-1][-1]
    is_full = right - last.right < 0.15 * (right - last.left) and len(last.words) > 4
    return is_full and not SENTENCE_END.search(last.text[-8:])


class _Flow:
    """The blocks so far. A sentence is finished where it began, whatever came between."""

    def __init__(self, body: float, vocabulary: Counter[str]) -> None:
        self.blocks: list[Block] = []
        self._body, self._vocabulary = body, vocabulary
        self._heading = ""
        self._in_callout = False  # after a figure in huge type, which the next lines explain
        self._unfinished: tuple[int, list[Line]] | None = None

    def add(self, group: _Group, page: int) -> None:
        lines, first = group.lines, group.lines[0][0]
        text = _join([line_text(line) for line in lines], self._vocabulary)
        text = re.sub(f"^[\ue000-\uf8ff{HOLE}](?= )", "•", text)  # a symbol font's bullet
        stands_out = first.size > 1.15 * self._body or (
            first.bold and first.size > 0.95 * self._body
        )
        explains, self._in_callout = self._in_callout and text[0].islower(), False
        if group.is_table:
            self.blocks += (Block(row, "row", self._heading, page) for row in rows_of(lines))
        elif first.size > 2.5 * self._body and FIGURE.match(text) and len(lines) == 1:
            self.blocks.append(Block(text, "prose", self._heading, page))
            self._in_callout = True
        elif explains:
            self.blocks[-1] = self.blocks[-1]._replace(text=f"{self.blocks[-1].text} {text}")
            self._in_callout = stands_out
        elif stands_out and len(lines) <= 2 and len(text) < 120 and not text.endswith("."):
            self._heading, self._unfinished = text, None
        elif _is_pair(lines[0]):
            cells = [run.text for run in lines[0]]
            self.blocks.append(Block(row_text([], cells), "row", self._heading, page))
        elif bullet := BULLET.match(text):
            self.blocks.append(Block(text[bullet.end() :], "item", self._heading, page))
        else:
            self._paragraph(text, lines, page)

    def _paragraph(self, text: str, lines: list[Line], page: int) -> None:
        first = lines[0][0]
        is_label = CAPTION.match(text) or not (len(first.words) > 4 or text.endswith("."))
        in_main_text = abs(first.size - self._body) < 0.05 * self._body and not is_label
        if in_main_text and self._unfinished:
            at, before = self._unfinished
            began = self.blocks[at]
            moved_on = page != began.page or first.bottom > before[-1][0].bottom
            if page - (began.page or page) < 2 and (text[0].islower() or (moved_on and before[1:])):
                rest = split_sentences(text)[0]
                self.blocks[at] = began._replace(text=_join([began.text, rest], self._vocabulary))
                text = text[len(rest) :].strip()
        if text:
            self.blocks.append(Block(text, "prose", self._heading, page))
        if in_main_text:
            is_open = text and _breaks_off(lines)
            self._unfinished = (len(self.blocks) - 1, lines) if is_open else None


def arrange(words: list[list[Word]]) -> list[Block]:
    pages = lines_of(words)
    firsts = [line[0] for page in pages for line in page]
    if not firsts:
        return []
    sizes = Counter(round(word.size, 1) for page in words for word in page)
    drops = [round((a.bottom - b.bottom) / a.size, 1) for a, b in pairwise(firsts)]
    spacing = median([drop for drop in drops if 0.8 < drop < 2.6] or [1.2])
    vocabulary = Counter(word.text.lower().strip(".,;:()") for page in words for word in page)
    flow = _Flow(sizes.most_common(1)[0][0], vocabulary)
    for number, page in enumerate(pages, 1):
        lines = [line for line in page if not _CONTENTS.search(line_text(line))]
        for group in _groups(lines, spacing):
            flow.add(group, number)
    return rejoin(flow.blocks)
