import pytest

from storm.writing.small.conventions import _table
from tests.writing.small.test_pool import pool_of

FIRE = {
    "Casualties": [
        "The Alton mill fire killed six weavers and injured nine.",
        "The coroner identified the last victims of the Alton mill fire in June.",
    ],
    "Legal action": [
        "Two plaintiffs filed a lawsuit in court over the Alton mill fire.",
        "An attorney alleged negligence by the owners of the Alton mill.",
    ],
    "": [],
}


def test_quotes_go_under_the_usual_headings_of_their_kind_of_subject_in_order():
    text = " ".join(quote for quotes in reversed(FIRE.values()) for quote in quotes)
    pool = pool_of({"a.md": text}, topic="Alton mill fire")
    sections = pool.conventions.sort(pool.candidates, pool.candidates)
    assert [(h, sorted(c.quote for c in quotes)) for h, quotes in sections.items()] == [
        (heading, sorted(quotes)) for heading, quotes in FIRE.items()
    ]
    assert pool.conventions.headings[:3] == ["Background", "Forecasts and warnings", "Fire"]


@pytest.mark.parametrize(
    ("topic", "text", "heading"),
    [
        (
            "Zephyr library",
            "Install the Zephyr library from the package, then run the command.",
            "Usage",
        ),
        ("Alton bird", "The Alton bird is native to tropical regions.", "Distribution and habitat"),
        ("Alton style", "The Alton style puzzles everyone who sees it.", "Applications"),
    ],
)
def test_the_headings_fit_the_subject(topic, text, heading):
    assert heading in pool_of({"a.md": text}, topic=topic).conventions.headings


def test_a_board_game_has_no_plot_and_a_video_game_may():
    def headings(topic):
        return pool_of({"a.md": "Alton is a game for four players."}, topic).conventions.headings

    assert "Plot" not in headings("Alton (board game)")
    assert "Plot" in headings("Alton (video game)")


def test_a_quote_follows_the_name_that_the_sources_tie_to_a_section():
    read = [f"Harker Lowe filed lawsuit {n} in court over the Alton mill fire." for n in range(9)]
    quote = "Harker Lowe spoke of the Alton mill fire at a rally."
    text = " ".join([*FIRE["Casualties"], *read, quote])
    pool = pool_of({"a.md": text}, topic="Alton mill fire")
    sections = pool.conventions.sort(pool.candidates, pool.candidates)
    assert quote in [candidate.quote for candidate in sections["Legal action"]]


def test_an_events_year_decides_what_is_background_and_what_is_aftermath():
    earlier = [f"An army marched on Alton and fought a battle in {year}." for year in (1611, 1613)]
    during = [f"The siege of Alton began when {who} attacked in 1620." for who in ("Ray", "Cole")]
    later = [f"The army marched from Alton and surrendered in {year}." for year in (1622, 1623)]
    pool = pool_of({"a.md": " ".join([*later, *during, *earlier])}, "Siege of Alton (1620–21)")
    sections = pool.conventions.sort(pool.candidates, pool.candidates)
    assert {c.quote for c in sections["Background"]} >= set(earlier)
    assert {c.quote for c in sections["Aftermath"]} == set(later)


def test_every_heading_has_its_words_and_every_list_of_words_a_heading():
    used = {name.lstrip("*") for kind in _table()["kinds"].values() for name in kind["sections"]}
    assert used == set(_table()["sections"])
