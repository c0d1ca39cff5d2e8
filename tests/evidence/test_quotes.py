import pytest
from hypothesis import given
from hypothesis import strategies as st

from storm.core.records import Evidence, Passage
from storm.core.words import terms
from storm.evidence.quotes import evidence_in, spans
from storm.writing.small.notes import note, without_retelling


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


@pytest.mark.parametrize(
    ("quote", "shown"),
    [
        ("ALTON, Ill. (AP) — The mill closed on Tuesday.", "The mill closed."),
        ("On Friday night, the mill closed.", "The mill closed."),
        ("The mill closed on Friday, Dec. 10, 2021.", "The mill closed on Dec. 10, 2021."),
        ("However, the mill closed last year, he said.", "The mill closed, he said."),
        ("The mill closed in the last week of 1900.", "The mill closed in the last week of 1900."),
        ("Ants raid nests (Ward et al., 2015; Fig. 2).", "Ants raid nests."),
        ("ALTON, N.H., May 2, 2024 – The mill closed.", "The mill closed."),
        ("The mill (built in 1902) closed.", "The mill (built in 1902) closed."),
        ("USA Today opened on Black Friday.", "USA Today opened on Black Friday."),
        (
            "This may mean that the next decade is dry.",
            "This may mean that the next decade is dry.",
        ),
    ],
)
def test_the_writer_is_not_shown_what_only_the_sources_date_explains(quote, shown):
    assert note(Evidence(finding_id="f", source_id="s", url="u", title="T", quote=quote)) == shown


def test_a_closing_retelling_of_the_known_story_is_left_out():
    head = "The county opened an inquiry into the design of the roof"
    known = frozenset(terms("flood destroyed mill Alton"))
    assert without_retelling(f"{head} after a flood destroyed the Alton mill.", known) == f"{head}."
    news = f"{head} after engineers found rusty bolts."
    assert without_retelling(news, known) == news


@pytest.mark.parametrize(
    ("told", "shown"),
    [
        (
            "The law, prompted by the flood that destroyed the Alton mill, passed in May.",
            "The law passed in May.",
        ),
        (
            "The owners reopened the old weaving shed exactly 90 days after the Alton mill flood.",
            "",
        ),
        ("The owners did not build a higher wall there, even after the Alton mill flood.", ""),
    ],
)
def test_a_retelling_goes_only_where_the_sentence_stays_whole(told, shown):
    known = frozenset(terms("flood destroyed mill Alton"))
    assert without_retelling(told, known) == (shown or told)


def test_initials_in_prose_are_no_bibliography():
    assert len(quotes("J. R. Hale built the mill in 1902.")) == 1
    assert len(quotes("Washington, D.C. was chosen as the capital in 1790.")) == 1
    assert len(quotes("Washington, D.C., was chosen as the capital in 1790.")) == 1
    assert quotes("The mill was built of brick in 1902.", heading="References") == []
