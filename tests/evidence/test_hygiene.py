import pytest
from hypothesis import given
from hypothesis import strategies as st

from storm.core.hygiene import clean, strip_markers


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It fell.[12] Six died.[1][2]", "It fell. Six died."),
        ("It fell [3, 4], as others did [5-7].", "It fell, as others did."),
        ("The tower[2] is old[citation needed].", "The tower is old."),
        ("It is rare.[^1] See more.[note 2]", "It is rare. See more."),
        ("Some [1], [2] disagree.", "Some disagree."),
        ("[1] Smith wrote it.", "Smith wrote it."),
        ("It fell.¹² Studies [5-7] show why.", "It fell. Studies show why."),
        ("它倒塌了[3]。", "它倒塌了。"),
    ],
)
def test_markers_go(text, expected):
    assert strip_markers(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Use a[0] or a[1].",
        "Write `[1, 2, 3]` or `items[4]`.",
        "It returns [1, 2, 3].",
        "The values are [2, 4, 8] by default.",
        "Set x = [5] and sys.argv[1] or my_list[2].",
        'The expression "items[1]" is valid.',
        "Scores lie in [0, 1].",
        "It waits [2-5] ms, retries [1, 3] times and loses [4–6]%.",
        "The delay stays within [2-5].",
        "It holds 2¹⁶ slots on 40 m².",
        "The case [2009] was cited [sic].",
    ],
)
def test_code_and_values_stay(text):
    assert strip_markers(text) == text


@given(st.text("ab [],.12^`=", max_size=30))
def test_stripping_twice_changes_nothing_and_no_letter_is_invented(text):
    once = strip_markers(text)
    rest = iter(text)
    assert strip_markers(once) == once
    assert all(character in rest for character in once)


def test_clean_removes_what_cannot_be_seen_or_stored():
    assert clean("a\x00\x1b[32m\ud800b\u202e\tc\r\nd\xa0e") == "ab\tc\nd e"
