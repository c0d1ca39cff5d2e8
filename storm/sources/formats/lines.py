"""From words placed on pages to lines in reading order, without running heads and folios."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import groupby, pairwise
from statistics import median
from typing import NamedTuple

FIGURE = re.compile(r"[~<>(+−–$€£-]*\d[\d.,]*[%)*]*")
CAPTION = re.compile(r"(?:Table|Figure|Fig\.|Example|Exhibit|Chart) [A-Z]?\d[\d.-]*:? [A-Z]")
_MARK = re.compile(
    r"[•◦▪‣●■*–\ue000-\uf8ff\ufdd3-]|\(?(?:\d{1,2}(?:\.\d+)*|[a-z])[.)]|\d+(?:\.\d+)+"
)
_FOLIO = re.compile(r"\d{1,4}|[ivx]+")


class Word(NamedTuple):
    """A word, or a run of `words`. Points count from the page's lower left corner."""

    text: str
    left: float
    right: float
    bottom: float
    size: float
    bold: bool
    words: tuple["Word", ...] = ()


Line = list[Word]  # its runs: one, unless wide gaps divide it


def level(one: Word, other: Word) -> bool:
    return abs(one.bottom - other.bottom) < 0.6 * max(one.size, other.size)


def line_text(line: Line) -> str:
    return " ".join(run.text for run in line)


def runs_of(words: Iterable[Word], space: float = 1.3) -> list[Word]:
    """Words joined across gaps of less than `space` ems. Justified lines have wide ones."""
    runs: list[Word] = []
    for word in words:
        if runs and level(last := runs[-1], word) and word.left >= last.left:
            gap = (word.left - last.right) / max(word.size, last.size)
            if FIGURE.fullmatch(word.text):
                widest = min(space, 0.8)
            else:
                widest = 4 if _MARK.fullmatch(last.text) and len(word.text) > 1 else space
            if gap < widest:
                runs[-1] = last._replace(
                    text=f"{last.text} {word.text}",
                    right=max(last.right, word.right),
                    size=last.size if len(last.text) > 2 else word.size,
                    bold=last.bold and word.bold,
                    words=(*last.words, word),
                )
                continue
        runs.append(word._replace(words=(word,)))
    return runs


def _by_column(runs: list[Word]) -> list[Word]:
    """Most files draw one column after the other. Reorder those that draw straight across."""
    seams = [
        right.left
        for left, right in pairwise(runs)
        if level(left, right) and min(len(left.words), len(right.words)) >= 5
    ]
    gutter = median(seams) - 3 if seams else 0
    if sum(abs(seam - gutter) < 6 for seam in seams) < 3:
        return runs
    bands = groupby(runs, lambda run: run.left < gutter < run.right)
    return [run for _, band in bands for run in sorted(band, key=lambda run: run.left > gutter)]


def _lines(words: list[Word]) -> list[Line]:
    lines: list[Line] = []
    for run in _by_column(runs_of(words)):
        if lines and level(lines[-1][-1], run) and run.left > lines[-1][-1].left:
            lines[-1].append(run)
        else:
            lines.append([run])
    return lines


def _without_furniture(pages: list[list[Line]]) -> list[list[Line]]:
    """Drop page numbers, and lines that recur at the top or foot of pages."""

    def key(line: Line) -> tuple[str, int]:
        unnumbered = re.sub(r"^\d+|\d+$|(?<=age )\d+", "", line_text(line))
        return unnumbered.strip(), round(line[0].bottom / 8)

    def edges(page: list[Line]) -> list[Line]:
        ordered = sorted(page, key=lambda line: line[0].bottom)
        return ordered[:2] + ordered[-2:]

    def bears_folio(line: Line, page: list[Line]) -> bool:
        """At the top, a number that opens a line is a chapter's."""
        heights = [(o[0].bottom - line[0].bottom) / line[0].size for o in page if o is not line]
        opens, ends = (bool(_FOLIO.fullmatch(run.text)) for run in (line[0], line[-1]))
        is_footer = (opens or ends) and min(heights, default=0) > 2.5
        return is_footer or (ends and len(line) == 2 and max(heights, default=0) < -2.5)

    seen = Counter(found for page in pages for found in {key(line) for line in edges(page)})
    often = max(2, min(4, len(pages) // 2))
    kept = []
    for page in pages:
        drop = [
            line
            for line in edges(page)
            if not key(line)[0] or seen[key(line)] >= often or bears_folio(line, page)
        ]
        kept.append([line for line in page if line not in drop])
    return kept


def lines_of(pages: list[list[Word]]) -> list[list[Line]]:
    return _without_furniture([_lines(words) for words in pages])
