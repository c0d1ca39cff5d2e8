import pytest

from storm.core.records import Passage
from storm.evidence.prose import flaw
from storm.evidence.quotes import evidence_in
from storm.writing.small.candidates import Candidate
from storm.writing.small.style import is_tellable


def candidate(quote, url="https://news.example/a"):
    (evidence,) = evidence_in(Passage(text=quote, url=url, title="Page"), "src-001")
    return Candidate(evidence, {}, url, 0)


@pytest.mark.parametrize(
    "quote",
    [
        "The mill was the second place that made me feel that way.",
        "When I visited the mill, the looms were still running.",
        "Crews are continuing to clear debris from the mill.",
        "The new looms at the mill start up this fall.",
        "The last loom came to the mill 28 years ago.",
        "Saturday marked the first anniversary of the fire at the mill.",
    ],
)
def test_anecdotes_and_the_news_of_one_day_are_not_told(quote):
    assert not is_tellable(candidate(quote))


def test_ones_own_notes_may_say_i():
    assert is_tellable(candidate("In May I chose SQLite for the index of the mill.", "notes.md"))


@pytest.mark.parametrize(
    "quote", ["Charles I was crowned at the abbey in 1626.", "Work on Phase I began at the mill."]
)
def test_a_numeral_is_no_speaker(quote):
    assert is_tellable(candidate(quote))
    assert flaw(quote, [candidate(quote).evidence]) is None
