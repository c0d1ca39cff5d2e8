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
    [
        "Sign up for our newsletter to get the news.",
        "We use cookies to improve this site.",
        "Home News Sports Weather Opinion Contact Us About",
        "Ward, P. S., Brady, S. G. 2015. The evolution of the ants was long and slow.",
        "M. L. Borowiec, S. P. Cover, C. Rabeling, The evolution of ants is revealed.",
        "Middle: Fire engines line up along the west side of the mill.",
        "Did you find this page helpful today?",
    ],
)
def test_page_furniture_is_never_evidence(text):
    assert quotes(text) == []


def test_initials_in_prose_are_no_bibliography():
    assert len(quotes("J. R. Hale built the mill in 1902.")) == 1
    assert len(quotes("Washington, D.C. was chosen as the capital in 1790.")) == 1
    assert len(quotes("Washington, D.C., was chosen as the capital in 1790.")) == 1
    assert quotes("The mill was built of brick in 1902.", heading="References") == []
