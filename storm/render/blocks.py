"""How every format reads a block, so that an odd tree looks the same in all and loses nothing."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from storm.core.tree import (
    Block,
    Bullets,
    Code,
    Diagram,
    Grid,
    Sentence,
    Table,
    Timeline,
    sentences_of,
)
from storm.render.measure import width_of
from storm.render.text import line, plain

INFERENCE = "storm\u2019s inference:"
# What stands before a sentence that its quotes don't state, by its outcome.
LABELS = {"inference": INFERENCE, "unsupported": "Not borne out by its sources:"}
MOST_COLUMNS = 6  # on paper or a slide

_LANGUAGE = re.compile(r"[a-z0-9][a-z0-9_+#.-]{0,29}")
# GitHub draws a fence with one of these names, and so would hide the code.
_DRAWN = ("mermaid", "math", "geojson", "topojson", "stl")


class ListItem(NamedTuple):
    sentence: Sentence
    depth: int
    number: int | None  # None is a bullet


def items(bullets: Bullets) -> list[ListItem]:
    """Each item, nested under the nearest one before it that is less deep."""
    found: list[ListItem] = []
    above: list[int] = []
    count = 0
    for sentence in bullets.sentences:
        above = [depth for depth in above if depth < sentence.depth]
        count += not above
        number = count if bullets.ordered and not above else None
        found.append(ListItem(sentence, len(above), number))
        above.append(sentence.depth)
    return found


def squared(grid: Grid) -> Grid:
    """`grid` without empty rows, and with as many cells in each row as there are columns."""
    rows = [row for row in grid.rows if any(row)]
    width = max(map(len, [grid.columns, *rows]))
    return Grid(
        columns=grid.columns + ("",) * (width - len(grid.columns)),
        rows=tuple(row + (None,) * (width - len(row)) for row in rows),
        caption=grid.caption,
    )


def narrowed(grid: Grid) -> Iterator[Grid]:
    """`grid` squared, as one table or as several that fit a page and repeat its first column."""
    grid = squared(grid)
    others = max(1, len(grid.columns) - 1)
    step = math.ceil(others / math.ceil(others / (MOST_COLUMNS - 1)))
    for start in range(1, others + 1, step) if grid.rows else ():
        yield Grid(
            columns=grid.columns[:1] + grid.columns[start : start + step],
            rows=tuple(row[:1] + row[start : start + step] for row in grid.rows),
            caption=grid.caption,
        )


def column_shares(grid: Grid) -> list[float]:
    """Each column's percentage of a squared grid's width: its longest word, or more for prose."""
    needs = []
    for heading, *cells in zip(grid.columns, *grid.rows, strict=True):
        texts = [plain(heading), *(plain(labelled(cell)) + "[0]" for cell in cells if cell)]
        word = max((width_of(word) for text in texts for word in text.split()), default=0)
        needs.append(2 + max(min(word, 16), 0.45 * min(max(map(width_of, texts)), 60)))
    return [round(100 * need / sum(needs), 1) for need in needs]


def arrow_list(diagram: Diagram) -> Bullets:
    """What a diagram says, in words: a cited item for each arrow."""
    sentences = (
        Sentence(
            text=f"{it.source} → {it.target}" + (f": {it.label}" if line(it.label) else ""),
            citations=it.citations,
        )
        for it in diagram.arrows
    )
    return Bullets(sentences=tuple(sentences), ordered=diagram.shape == "flow")


def labelled(sentence: Sentence) -> str:
    """The sentence for a place that has only plain text in which to give its label."""
    return f"{label} {sentence.text}" if (label := LABELS.get(sentence.outcome)) else sentence.text


def statements(block: Block) -> list[Sentence]:
    """All that a block says, each cell with the names of its row and column."""

    def named(sentence: Sentence, *names: str) -> Sentence:
        name = ", ".join(filter(None, names))
        return (
            sentence.model_copy(update={"text": f"{name}: {sentence.text}"}) if name else sentence
        )

    match block:
        case Code():
            return [Sentence(text=block.code, citations=block.citations)]
        case Diagram():
            return list(arrow_list(block).sentences)
        case Table() | Timeline():
            return [named(row.value, row.label) for row in block.rows]
        case Grid():
            grid = squared(block)
            return [
                named(cell, row[0].text if index and row[0] else "", grid.columns[index])
                for row in grid.rows
                for index, cell in enumerate(row)
                if cell
            ]
    return list(sentences_of(block))


def code_language(code: Code) -> str:
    """The language, if it is no more than a name."""
    name = code.language.strip().lower()
    return name if _LANGUAGE.fullmatch(name) and name not in _DRAWN else ""
