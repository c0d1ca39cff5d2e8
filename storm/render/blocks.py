"""How every format reads a block, so that an odd tree looks the same in all and loses nothing."""

import re
from typing import NamedTuple

from storm.core.tree import Bullets, Code, Grid, Sentence

INFERENCE = "storm\u2019s inference:"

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


def code_language(code: Code) -> str:
    """The language, if it is no more than a name."""
    name = code.language.strip().lower()
    return name if _LANGUAGE.fullmatch(name) and name not in _DRAWN else ""
