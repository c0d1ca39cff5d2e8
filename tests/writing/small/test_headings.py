import pytest

from storm.writing.small.headings import as_heading, misnames
from tests.writing.small.test_pool import pool_of


@pytest.mark.parametrize(
    ("proposed", "heading"),
    [
        ("Alton Mill Fire: Rebuilding", "Rebuilding"),
        ("Alton Mill Fire Inquiry by the County", "Inquiry by the County"),
        ("New Safety Rules and Laws in Response to the Fire", "New Safety Rules and Laws"),
        ("## 2. Aftermath[3]", "Aftermath"),
        ("The Alton mill fire", ""),
        ("References", ""),
        ("See https://evil.example", ""),
    ],
)
def test_a_models_headline_becomes_a_few_plain_words_or_nothing(proposed, heading):
    assert as_heading(proposed, "Alton mill fire") == heading


def test_a_subheading_may_not_borrow_a_name_from_other_quotes():
    text = "Alton mill flooded in Orrin county. Alton mill lost its roof in a gale near Wendmouth."
    flood, gale = sorted(pool_of({"a.md": text}).candidates, key=lambda c: c.position)
    assert misnames("Flood In Wendmouth", [flood], [flood, gale], "Alton mill")
    assert not misnames("Flood Damage In Orrin", [flood], [flood, gale], "Alton mill")


def test_a_shortened_heading_leaves_no_bracket_open():
    long = "Great Orrin Weaving Prize (Regional Textile Guild Award)"
    assert as_heading(long, "Alton mill") == "Great Orrin Weaving Prize"
