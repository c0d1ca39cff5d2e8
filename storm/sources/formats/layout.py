"""From words placed on pages to headings, paragraphs and table rows in reading order."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise
from statistics import median
from typing import NamedTuple

from storm.evidence.words import split_sentences
from storm.sources.formats.blocks import BULLET, SENTENCE_END, Block, rejoin, row_text

_MARK = re.compile(r"[•◦▪‣●■*–\ue000-\uf8ff-]|\(?(?:\d{1,2}(?:\.\d+)*|[a-z])[.)]|\d+(?:\.\d+)+")
_CONTENTS = re.compile(r"(?:\. ?){5}")
_FIGURE = re.compile(r"[\d.,%$€£–-]+|[A-Z]{2,}\w*")
_FOLIO = re.compile(r"\d{1,4}|[ivx]+")


class Word(NamedTuple):
    """A word or a run of words. Points count from the page's lower left corner."""

    text: str
    left: float
    right: float
    bottom: float
    size: float
    bold: bool


Line = list[Word]  # its cells: one, unless wide gaps divide it


def _level(one: Word, other: Word) -> bool:
    return abs(one.bottom - other.bottom) < 0.6 * max(one.size, other.size)


def _runs(words: list[Word]) -> list[Word]:
    runs: list[Word] = []
    for word in words:
        if runs and _level(last := runs[-1], word) and word.left >= last.left:
            gap = (word.left - last.right) / max(word.size, last.size)
            if gap < (0.8 if _FIGURE.fullmatch(word.text) else 1.3) or (
                gap < 4 and _MARK.fullmatch(last.text)
            ):
                size = last.size if len(last.text) > 2 else word.size
                text, bold = f"{last.text} {word.text}", last.bold and word.bold
                runs[-1] = last._replace(text=text, right=word.right, size=size, bold=bold)
                continue
        runs.append(word)
    return runs


def _by_column(runs: list[Word]) -> list[Word]:
    """Most files draw one column after the other. Reorder those that draw straight across."""
    seams = [
        right.left
        for left, right in pairwise(runs)
        if _level(left, right) and min(left.text.count(" "), right.text.count(" ")) >= 4
    ]
    gutter = median(seams) - 3 if seams else 0
    if sum(abs(seam - gutter) < 6 for seam in seams) < 3:
        return runs
    bands = groupby(runs, lambda run: run.left < gutter < run.right)
    return [run for _, band in bands for run in sorted(band, key=lambda run: run.left > gutter)]


def _lines(words: list[Word]) -> list[Line]:
    lines: list[Line] = []
    for run in _by_column(_runs(words)):
        if lines and _level(lines[-1][-1], run) and run.left > lines[-1][-1].left:
            lines[-1].append(run)
        else:
            lines.append([run])
    return lines


def _text(line: Line) -> str:
    return " ".join(cell.text for cell in line)


def _without_furniture(pages: list[list[Line]]) -> list[list[Line]]:
    """Drop page numbers, and lines that recur at the top or foot of pages."""

    def key(line: Line) -> tuple[str, int]:
        return re.sub(r"^\d+|\d+$|(?<=age )\d+", "", _text(line)).strip(), round(line[0].bottom / 8)

    def edges(page: list[Line]) -> list[Line]:
        ordered = sorted(page, key=lambda line: line[0].bottom)
        return ordered[:2] + ordered[-2:]

    def is_footer(line: Line, page: list[Line]) -> bool:
        numbered = _FOLIO.fullmatch(line[0].text) or _FOLIO.fullmatch(line[-1].text)
        clear = line[0].bottom + 2.5 * line[0].size
        others = [other for other in page if other is not line]
        return bool(numbered and others) and all(other[0].bottom > clear for other in others)

    seen = Counter(found for page in pages for found in {key(line) for line in edges(page)})
    often = max(2, min(4, len(pages) // 2))
    kept = []
    for page in pages:
        drop = [
            line
            for line in edges(page)
            if not key(line)[0] or seen[key(line)] >= often or is_footer(line, page)
        ]
        kept.append([line for line in page if line not in drop])
    return kept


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
    ended = bool(SENTENCE_END.search(_text(group[-1])[-8:]))
    if abs(above.size - here.size) > 0.08 * above.size or (len(line) > 1) != (len(group[-1]) > 1):
        return True
    if len(line) > 1:
        return not 0 < drop < 3.5
    if above.bold != here.bold and not here.text[0].islower():
        return True
    if BULLET.match(here.text) and (ended or not here.text[0].isdigit()):
        return True
    if drop < 0:  # the head of the next column
        return not here.text[0].islower()
    width = max(here.right, group[0][0].right) - above.left
    is_short = above.right - above.left < 0.8 * width
    is_indented = here.left - above.left > 0.7 * here.size
    return drop > 1.25 * spacing or (ended and (is_short or is_indented))


def _groups(page: list[Line], spacing: float) -> Iterator[list[Line]]:
    group: list[Line] = []
    for line in page:
        if group and _starts_paragraph(group, line, spacing):
            yield group
            group = []
        group.append(line)
    if group:
        yield group


def _rows(group: list[Line]) -> Iterator[str]:
    """Each cell under the name that stands above it, so that an empty cell shifts nothing."""
    top = group[0]
    is_header = len(group) > 1 and all(re.search(r"[^\W\d]|^\d{4}$", cell.text) for cell in top)
    is_header &= len(top) > 2 or top[-1].bold or not re.search(r"\d", top[-1].text)
    for line in group[is_header:]:
        above = [[n.text for n in top if n.left < c.right and c.left < n.right] for c in line]
        if len(line) == len(top) and all(
            a in ([], [n.text]) for a, n in zip(above, top, strict=True)
        ):
            above = [[name.text] for name in top]
        columns = [" ".join(names) for names in above] if is_header else []
        yield row_text(columns, [cell.text for cell in line])


def _mend(blocks: list[Block]) -> list[Block]:
    """Finish a sentence where it began, though footnotes or a page's end came between."""
    mended: list[Block] = []
    for block in blocks:
        open_ends = [
            at
            for at in range(max(0, len(mended) - 6), len(mended))
            if (mended[at].kind, mended[at].heading) == ("prose", block.heading)
            and len(mended[at].text) > 100
            and re.search(r"[a-z,]$", mended[at].text[-1])
        ]
        if open_ends and block.kind == "prose" and block.text[:1].islower():
            rest, began = split_sentences(block.text)[0], mended[open_ends[-1]]
            mended[open_ends[-1]] = began._replace(text=f"{began.text} {rest}")
            block = block._replace(text=block.text[len(rest) :].strip())
        if block.text:
            mended.append(block)
    return mended


def arrange(words: list[list[Word]]) -> list[Block]:
    pages = _without_furniture([_lines(page) for page in words])
    firsts = [line[0] for page in pages for line in page]
    if not firsts:
        return []
    sizes = Counter(round(word.size, 1) for page in words for word in page)
    body = sizes.most_common(1)[0][0]
    drops = [round((a.bottom - b.bottom) / a.size, 1) for a, b in pairwise(firsts)]
    spacing = median([drop for drop in drops if 0.8 < drop < 2.6] or [1.2])
    vocabulary = Counter(word.text.lower().strip(".,;:()") for page in words for word in page)
    blocks, heading = [], ""
    for number, page in enumerate(pages, 1):
        page = [line for line in page if not _CONTENTS.search(_text(line))]
        for group in _groups(page, spacing):
            first = group[0][0]
            text = _join([_text(line) for line in group], vocabulary)
            text = re.sub("^[\ue000-\uf8ff]", "•", text)  # a symbol font's bullet
            stands_out = first.size > 1.15 * body or (first.bold and first.size > 0.95 * body)
            if len(group[0]) > 1 and (len(group) > 1 or not stands_out):
                blocks += [Block(row, "row", heading, number) for row in _rows(group)]
            elif stands_out and len(group) <= 2 and len(text) < 120 and not text.endswith("."):
                heading = text
            elif bullet := BULLET.match(text):
                blocks.append(Block(text[bullet.end() :], "item", heading, number))
            else:
                blocks.append(Block(text, "prose", heading, number))
    return _mend(rejoin(blocks))
