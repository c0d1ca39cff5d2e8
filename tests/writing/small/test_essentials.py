from storm.writing.small.essentials import defining
from tests.writing.small.test_pool import pool_of

ASIDES = (
    "Weavers left their homes in 1902 because they feared the Alton strike. "
    "The Alton strike was a forerunner of another strike, at the Orrin docks. "
    "The Great Alton Strike of Alton and the Vale, 1902 and 1911. "
)


def definition(text):
    pool = pool_of({"a.md": ASIDES + text}, topic="Alton strike")
    return defining("Alton strike", pool.candidates, 1)[0].quote


def test_a_definition_opens_the_article():
    quote = "In 1902, the Alton strike was a walkout by the weavers of four mills."
    assert definition(f"The Alton strike closed four mills for a year. {quote}") == quote


def test_without_a_definition_a_sentence_about_the_subject_does():
    quote = "The Alton strike closed four mills for a year."
    assert definition(quote) == quote
