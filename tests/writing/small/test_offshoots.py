from storm.writing.small.offshoots import offshoots
from tests.writing.small.test_pool import pool_of

FILLER = " ".join(f"Alton mill shipped {n} bales of cloth in {1900 + n}." for n in range(2, 16))


def found(text, title, url="https://news.example/a"):
    pool = pool_of({"https://mill.example": FILLER, url: text}, titles={url: title})
    each = offshoots("Alton mill", pool.candidates, pool.candidates)
    return {one.name: sorted(c.quote for c in one.quotes) for one in each}


def test_a_defined_thing_takes_the_quotes_of_its_own_pages():
    quotes = [
        "Steam from the boilers of Alton mill heated the vats.",
        "The Dye House is a wing of Alton mill that opened in 1890.",
    ]
    assert found(" ".join(quotes), "The Dye House") == {"The Dye House": quotes}


def test_a_thing_that_no_page_is_about_gets_no_subsection():
    text = "The Dye House is a wing of Alton mill. The Dye House of Alton mill closed in 1950."
    assert found(text, "Alton mill") == {}


def test_a_person_gets_no_subsection():
    text = "Ada Cole is the manager of Alton mill. Ada Cole joined Alton mill in 1990."
    assert found(text, "Ada Cole on Alton mill") == {}


def test_a_site_that_describes_itself_gets_no_subsection():
    text = "Weaving News is a paper on Alton mill. Weaving News is the voice of Alton mill staff."
    assert found(text, "Alton mill | Weaving News", "https://weavingnews.example/a") == {}
