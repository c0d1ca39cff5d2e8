"""A diagram as SVG, in light colours that a page's style sheet can replace."""

import math
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from markupsafe import Markup, escape

from storm.core.tree import Diagram
from storm.render.layers import Box, Layout, Size, lay_out
from storm.render.measure import LINE_HEIGHT, width_of
from storm.render.office import ACCENT, INK, MUTED, TINT
from storm.render.text import plain, shorten

MOST_ARROWS = 60  # more are a tangle, and read better as a list
COLUMN = 760  # pixels: a drawing that is wider is turned on its side if that makes it narrower
MARGIN, HEAD = 4, 8
SMALLEST = 0.75  # the scale at which its text can still be read


class Drawing(NamedTuple):
    svg: Markup
    width: int
    height: int


class _Text(NamedTuple):
    lines: list[str]
    size: int
    padding: int

    @property
    def box(self) -> Size:
        if not self.lines:
            return 2 * self.padding, 0
        width = max(map(width_of, self.lines)) * self.size + 2 * self.padding
        return width, len(self.lines) * self.size * LINE_HEIGHT + 1.6 * self.padding


def _wrapped(words: str, characters: int) -> list[str]:
    """Lines of about so many characters. A name is broken only if it is far longer."""
    longest = max(map(len, words.split()), default=0)
    return textwrap.wrap(shorten(words, 120), max(characters, min(longest, 36)))


class _Canvas:
    def __init__(self, diagram: Diagram, sideways: bool) -> None:
        self.sideways = sideways
        arrows = [(plain(arrow.source), plain(arrow.target)) for arrow in diagram.arrows]
        self.names = {n: _Text(_wrapped(n, 20) or [""], 14, 10) for arrow in arrows for n in arrow}
        self.labels = [_Text(_wrapped(plain(it.label), 16), 12, 2) for it in diagram.arrows]
        self.layout: Layout = lay_out(
            {name: self.turned(text.box) for name, text in self.names.items()},
            arrows,
            [self.turned(text.box) for text in self.labels],
        )
        self.width, self.height = (math.ceil(n) + 2 * MARGIN for n in self.turned(self.layout.size))

    def turned(self, pair: Size) -> Size:
        return (pair[1], pair[0]) if self.sideways else pair

    def at(self, across: float, along: float) -> str:
        return "{:.1f},{:.1f}".format(*self.turned((across, along)))

    def ports(self) -> dict[tuple[int, int], float]:
        """Where, across, each arrow leaves (0) and arrives (-1), so that no two share a point."""
        sides = defaultdict(list)
        for index, route in enumerate(self.layout.routes):
            for end, near in ((0, route[1]), (-1, route[-2])):
                sides[route[end], near.layer].append((near.across, index, end))
        found = {}
        for (node, _), ends in sides.items():
            step = min(18, (node.size[0] - 8) / len(ends))
            for place, (_, index, end) in enumerate(sorted(ends)):
                found[index, end] = node.across + step * (place - (len(ends) - 1) / 2)
        return found

    def arrow(self, route: list[Box], leaves: float, arrives: float) -> str:
        """Straight through each layer, and curved only between layers, where no box stands."""
        way = 1 if route[1].layer > route[0].layer else -1
        path = f"M{self.at(leaves, route[0].along + way * route[0].size[1] / 2)}"
        places = [leaves, *(box.across for box in route[1:-1]), arrives]
        for (one, start), (other, end) in pairwise(zip(route, places, strict=True)):
            way = 1 if other.layer > one.layer else -1
            first, last = one.along + way * one.depth / 2, other.along - way * other.depth / 2
            last -= way * HEAD if other is route[-1] else 0
            middle = (first + last) / 2
            path += f"L{self.at(start, first)}C{self.at(start, middle)} {self.at(end, middle)} "
            path += self.at(end, last)
        tip = route[-1].along - way * route[-1].size[1] / 2
        base = tip - way * HEAD
        path += f"L{self.at(arrives, base)}"
        head = f"{self.at(arrives, tip)} {self.at(arrives - 4, base)} {self.at(arrives + 4, base)}"
        return (
            f'<path class="shaft" d="{path}" fill="none" stroke="#{MUTED}" stroke-width="1.3"/>'
            f'<polygon class="head" points="{head}" fill="#{MUTED}"/>'
        )

    def box(self, kind: str, box: Box, text: _Text, paint: str) -> str:
        (x, y), (width, height) = self.turned((box.across, box.along)), text.box
        top = y - (len(text.lines) - 1) * text.size * LINE_HEIGHT / 2 + 0.35 * text.size
        lines = "".join(
            f'<text x="{x:.1f}" y="{top + n * text.size * LINE_HEIGHT:.1f}">{escape(line)}</text>'
            for n, line in enumerate(text.lines)
        )
        return (
            f'<g class="{kind}" font-size="{text.size}"><rect x="{x - width / 2:.1f}" '
            f'y="{y - height / 2:.1f}" width="{width:.1f}" height="{height:.1f}" rx="6" {paint}/>'
            f"{lines}</g>"
        )

    def shapes(self) -> Iterator[str]:
        ports = self.ports()
        for index, route in enumerate(self.layout.routes):
            yield self.arrow(route, ports[index, 0], ports[index, -1])
        for box, text in zip(self.layout.labels, self.labels, strict=True):
            if text.lines:
                yield self.box("wording", box, text, 'fill="#fff"')
        for name, box in self.layout.nodes.items():
            yield self.box("node", box, self.names[name], f'fill="#{TINT}" stroke="#{ACCENT}"')


def drawing(diagram: Diagram) -> Drawing | None:
    """Nothing if there are no arrows, or too many to follow."""
    if not 0 < len(diagram.arrows) <= MOST_ARROWS:
        return None
    canvases = (_Canvas(diagram, sideways) for sideways in (False, True))
    canvas = min(canvases, key=lambda it: max(it.width, COLUMN))
    width, height = canvas.width, canvas.height
    name = f"{plain(diagram.caption) or 'Diagram'} (its arrows are listed below)"
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" aria-label="{escape(name)}" '
        f'width="{width}" height="{height}" viewBox="{-MARGIN} {-MARGIN} {width} {height}" '
        f'font-size="{width * SMALLEST:.0f}" font-family="Libertinus Serif" text-anchor="middle" '
        f'fill="#{INK}">{"".join(canvas.shapes())}</svg>'
    )
    return Drawing(Markup(svg), width, height)
