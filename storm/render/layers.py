"""Places the boxes of a directed graph in layers, so that most arrows point one way.

This is Sugiyama's method at its plainest. Layers follow each other `along` one axis, and a layer's
boxes stand side by side `across` it. Every arrow has a box of its own, for its label, in a layer
between those of its ends, and an empty one in each other layer that it crosses.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from itertools import accumulate, pairwise
from statistics import fmean

Size = tuple[float, float]  # across, along
BETWEEN_BOXES, BETWEEN_LAYERS = 16, 24
SWEEPS = 8


@dataclass(eq=False)
class Box:
    size: Size
    layer: int
    across: float = 0  # of its centre
    along: float = 0
    depth: float = 0  # of its layer: the size, along, of the largest box there
    neighbours: list["Box"] = field(default_factory=list, repr=False)


@dataclass(frozen=True)
class Layout:
    nodes: dict[str, Box]
    labels: list[Box]  # for each arrow
    routes: list[list[Box]]  # for each arrow, from its source to its target
    size: Size


def _layer_numbers(arrows: Sequence[tuple[str, str]]) -> dict[str, int]:
    """Even numbers. An arrow that would close a circle has no say, and so points backwards."""
    before: dict[str, list[str]] = {name: [] for arrow in arrows for name in arrow}
    for source, target in arrows:
        before[target].append(source)
        try:
            TopologicalSorter(before).prepare()
        except CycleError:
            before[target].pop()
    numbers: dict[str, int] = {}
    for name in TopologicalSorter(before).static_order():
        numbers[name] = max((numbers[other] + 2 for other in before[name]), default=0)
    # A node that nothing leads to stays near what it leads to.
    for name in (name for name in before if not before[name]):
        after = (numbers[other] - 2 for other in before if name in before[other])
        numbers[name] = min(after, default=0)
    return numbers


def _spread(layer: list[Box], wanted: Mapping[Box, float]) -> None:
    """Put each box as near as can be to where it is wanted, in order and without overlap."""
    gaps = ((a.size[0] + b.size[0]) / 2 + BETWEEN_BOXES for a, b in pairwise(layer))
    offsets = list(accumulate(gaps, initial=0.0))
    crowds: list[list[float]] = []  # boxes that push each other move as one
    for box, offset in zip(layer, offsets, strict=True):
        crowds.append([wanted[box] - offset])
        while len(crowds) > 1 and fmean(crowds[-2]) > fmean(crowds[-1]):
            crowds[-2:] = [crowds[-2] + crowds[-1]]
    shifts = (shift for crowd in crowds for shift in [fmean(crowd)] * len(crowd))
    for box, offset, shift in zip(layer, offsets, shifts, strict=True):
        box.across = offset + shift


def _arrange(layers: list[list[Box]]) -> None:
    """Sweep down and up, drawing each box to its neighbours, which also undoes most crossings."""
    for layer in layers:
        _spread(layer, dict.fromkeys(layer, 0))
    for sweep in range(SWEEPS + 1):
        side = 1 if sweep % 2 else -1
        for layer in layers[::-side]:
            wanted = {}
            for box in layer:
                near = [it.across for it in box.neighbours if it.layer == box.layer + side]
                wanted[box] = fmean(near or [box.across])
            layer.sort(key=wanted.__getitem__)
            _spread(layer, wanted)
    for layer in layers * SWEEPS:  # the order stands; now straighten the arrows
        _spread(layer, {box: fmean(it.across for it in box.neighbours) for box in layer})


def lay_out(
    sizes: Mapping[str, Size], arrows: Sequence[tuple[str, str]], label_sizes: Sequence[Size]
) -> Layout:
    numbers = _layer_numbers(arrows)
    nodes = {name: Box(size, numbers[name]) for name, size in sizes.items()}
    labels, routes = [], []
    for (source, target), size in zip(arrows, label_sizes, strict=True):
        first, last = numbers[source], numbers[target]
        step = 1 if last > first else -1
        between = [Box((0, 0), n) for n in range(first + step, last, step) or [first + 1]]
        labels.append(between[len(between) // 4 * 2])
        labels[-1].size = size
        routes.append([nodes[source], *between, nodes[target]])
        for one, other in pairwise(routes[-1]):
            one.neighbours.append(other)
            other.neighbours.append(one)
    boxes = list(dict.fromkeys(box for route in routes for box in route))
    by_number = defaultdict(list)
    for box in boxes:
        by_number[box.layer].append(box)
    layers = [by_number[number] for number in sorted(by_number)]
    _arrange(layers)
    edge, along = min(box.across - box.size[0] / 2 for box in boxes), 0.0
    for layer in layers:
        depth = max(box.size[1] for box in layer)
        for box in layer:
            box.across, box.along, box.depth = box.across - edge, along + depth / 2, depth
        along += depth + BETWEEN_LAYERS
    across = max(box.across + box.size[0] / 2 for box in boxes)
    return Layout(nodes, labels, routes, (across, along - BETWEEN_LAYERS))
