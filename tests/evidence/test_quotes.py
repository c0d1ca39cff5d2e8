import pytest
from hypothesis import given
from hypothesis import strategies as st

from storm.core.records import Passage
from storm.evidence.quotes import evidence_in, spans


def quotes(text, **place):
    return list(evidence_in(Passage(text=text, url="a.pdf", title="A", **place), "src-001"))


PIECES = ["He left the town at noon.", "Dr. Ng met 3.5 people", "“Why?”", " ", "\n", "語。", "x"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=20)).map(" ".join))
def test_every_quote_is_a_stretch_of_its_passage(text):
    found = list(spans(Passage(text=text, url="a", title="A")))
    assert all(0 <= start < end <= len(text) for start, end in found)
    assert [item.quote for item in quotes(text)] == [text[start:end] for start, end in found]


def test_a_quote_takes_in_the_sentence_that_says_who_he_is_and_keeps_its_page():
    text = "Dan Bruno inspected the walls. He found no anchors there. The city hired an engineer."
    _, second, third = quotes(text, page=4)
    assert second.quote == "Dan Bruno inspected the walls. He found no anchors there."
    assert (third.quote, third.page) == ("The city hired an engineer.", 4)


@pytest.mark.parametrize(
    "text",
    ["Home News Sports Weather Opinion Contact Us About", "Did you find this page helpful today?"],
)
def test_what_is_no_statement_is_never_evidence(text):
    assert quotes(text) == []


@pytest.mark.parametrize(
    "text",
    [
        "J. R. Hale built the mill in 1902.",
        "Washington, D.C. was chosen as the capital in 1790.",
        "Washington, D.C., was chosen as the capital in 1790.",
        "The parties signed the treaty in Paris in 1783.",
    ],
)
def test_a_plain_fact_is_one_quote(text):
    assert [item.quote for item in quotes(text)] == [text]
