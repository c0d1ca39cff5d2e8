from itertools import combinations

import lxml.etree
from hypothesis import given
from hypothesis import strategies as st

from storm.render.drawing import MOST_ARROWS, drawing
from tests.render.samples import diagram

names = st.sampled_from(["a", "b", "c", "<d>", "a_much_longer_name", "three more words", "潮汐"])


@given(st.lists(st.tuples(names, names, st.sampled_from(["", "calls"])), min_size=1, max_size=14))
def test_any_graph_is_drawn_whole_inside_its_frame_with_no_box_on_another(arrows):
    picture = drawing(diagram(*arrows))
    svg = lxml.etree.fromstring(str(picture.svg))
    nodes = ["".join(it.itertext()) for it in svg.xpath("*[@class='node']")]
    assert sorted(nodes) == sorted({name for arrow in arrows for name in arrow[:2]})
    assert len(svg.xpath("*[@class='head']")) == len(arrows)
    sides = ("x", "y", "width", "height")
    boxes = [[float(it.get(side)) for side in sides] for it in svg.iter("{*}rect")]
    for x, y, width, height in boxes:
        assert -1 < x < picture.width - width and -1 < y < picture.height - height
    for one, other in combinations(boxes, 2):
        assert any(
            one[axis] + one[axis + 2] < other[axis] or other[axis] + other[axis + 2] < one[axis]
            for axis in (0, 1)
        )


def test_a_wide_graph_is_turned_on_its_side_and_a_tangle_is_not_drawn():
    fan = [("client", f"module_{n}") for n in range(MOST_ARROWS + 1)]
    picture = drawing(diagram(*fan[:12]))
    assert picture.width < 400 < picture.height
    assert drawing(diagram(*fan)) is None
