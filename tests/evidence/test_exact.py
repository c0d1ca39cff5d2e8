import re

import pytest

from storm.evidence.claims import Claim, is_english
from storm.evidence.exact import figures, mismatch, ungrounded

PORT = "The server listens on port 9443 and keeps 1.1 million rows for six hours."
STORM = "An EF-3 storm hit Wendmouth on Dec. 10, 2021, at 90 mph, and 11 homes lost their roofs."
CODES = "State codes do not require shelters in warehouses, the U.S. inspector Inés Müller said."
SUIT = "The lawsuit alleges that the company ignored warnings and kept staff at work."
WALL = "The quay wall collapsed because its piles had rotted, Kenya's port authority found."
QUOTES = (PORT, STORM, CODES, SUIT, WALL)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("six, twenty-five thousand and a dozen", {"6", "25000", "12"}),
        ("1.1 million or 1,100,000 or $1.1M", {"1100000"}),
        ("Dec.", {"December"}),
        ("2021-12-10", {"2021", "December", "10"}),
        ("1648–49", {"1648", "1649"}),
        ("-5 °C on days 3-4", {"-5", "3", "4"}),
        ("v3.5.1 at 8:28", {"3.5.1", "8:28"}),
        ("Jan may be one of the first in EF-3", set()),
    ],
)
def test_figures_have_one_spelling(text, expected):
    assert figures(text) == expected


@pytest.mark.parametrize(
    ("quote", "done", "kept"),
    [
        ("Orrin pledged $1 million to the fund.", "Orrin gave $1 million to the fund.", "promised"),
        ("Orrin will open the mill in May 2023.", "Orrin opened the mill in May 2023.", "was to"),
        ("Orrin pledged $9 to state funds.", "Orrin gave $9 to state funds.", "promised"),
        ("Orrin expects to file a complaint.", "Orrin filed a complaint.", "planned to"),
        ("Orrin expects to reopen the old mill.", "Orrin reopened the old mill.", "planned to"),
    ],
)
def test_a_plan_is_not_told_as_done(quote, done, kept):
    assert "states as fact" in mismatch(Claim(text=done, quotes=(quote,)))
    planned = re.sub("pledged|will|expects to", kept, quote)
    assert mismatch(Claim(text=planned, quotes=(quote,))) is None


def test_the_words_of_a_plan_do_not_excuse_an_allegation():
    claim = Claim(text="Orrin committed fraud.", quotes=("Orrin allegedly committed fraud.",))
    assert "'allegedly'" in mismatch(claim)


def test_what_is_said_of_a_namesake_is_not_said_of_the_subject():
    def reason(text):
        quote = "The novel Wendmouth was published by Orrin in 1965."
        return mismatch(Claim(text=text, quotes=(quote,), known="Wendmouth (film)"))

    assert "the novel Wendmouth" in reason("Orrin published Wendmouth in 1965.")
    assert reason("Orrin published the novel Wendmouth in 1965.") is None


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("The server listens on port 8080.", "the figure 8080 is not in the quotes"),
        ("The server keeps 1.1 billion rows.", "figure 1.1 billion"),
        ("The server keeps rows for six days.", "hours, not days"),
        ("The storm reached 90 km/h.", "mph, not km/h"),
        ("The storm hit on December 11, 2021.", "date December 11"),
        ("The storm hit in November 2021.", "month November"),
        ("EF4 winds hit the town.", "name EF4"),
        ("The storm hit Wendbury.", "name Wendbury"),
        ("State codes require shelters in warehouses.", "drops a 'not'"),
        ("The server doesn't listen on port 9443.", "adds a 'not'"),
        ("Homes lost their roofs because codes do not require shelters.", "cause"),
        ("The storm hit Wendmouth, causing the quay wall to collapse.", "cause"),
        ("The company ignored warnings.", "'alleges'"),
        ("The lawsuit says that it “mocked warnings”.", "wording"),
    ],
)
def test_a_changed_fact_is_named(text, reason):
    assert reason in mismatch(Claim(text=text, quotes=QUOTES))


def test_an_empty_sentence_is_refused_for_good():
    assert "empty" in ungrounded(Claim(text="…", quotes=QUOTES))


@pytest.mark.parametrize(
    "text",
    [
        "The server holds 1,100,000 rows for 6 hours.",
        "On 10 December 2021 an EF3 storm with 90-mph winds hit.",
        "Shelters are not required in warehouses, according to Ines Muller of the United States.",
        "Under state codes, shelters are optional in warehouses.",
        "The company allegedly “ignored warnings”.",
        "The Kenyan quay wall collapsed due to rotten piles.",
        "The storm hit near the Tern Barrier.",
    ],
)
def test_an_honest_paraphrase_goes_on_to_the_model(text):
    assert mismatch(Claim(text=text, quotes=QUOTES, known="Tern Barrier")) is None


def test_a_title_lends_names_but_no_counts():
    claim = Claim(text="The storm killed 7 people.", quotes=(STORM,), known="Storm kills 7")
    assert "figure 7" in mismatch(claim)


def test_digits_are_compared_across_languages():
    text = "Der Server hält 1.100.000 Zeilen 6 Stunden lang auf Port {}."
    assert mismatch(Claim(text=text.format(9443), quotes=(PORT,)), "de") is None
    assert "8080" in mismatch(Claim(text=text.format(8080), quotes=(PORT,)), "de")


def test_english_is_told_from_what_an_english_model_cannot_read():
    assert all(map(is_english, (*QUOTES, "Span: 60 m; Built: 2014", "Six workers die in Köln.")))
    others = (
        "Die Mauer ist nicht eingestürzt.",
        "Le mur est tombé.",
        "堤防は崩れた。",
        "Стена упала.",
    )
    assert not any(map(is_english, others))
