import pytest

from storm.stages.headings import as_heading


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
