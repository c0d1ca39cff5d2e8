import pytest

from storm.core.records import Passage
from storm.evidence.quotes import evidence_in
from storm.writing.small.disputes import disputes, overtaken
from storm.writing.small.pool import Pool
from tests.writing.small.test_pool import pool_of


def about(one, other):
    pool = pool_of({"a.md": one, "b.md": other}, topic="")
    return [dispute.about for dispute in disputes(pool.candidates, pool.candidates)]


@pytest.mark.parametrize(
    ("one", "other", "subject"),
    [
        ("The ring buffer holds 4096 slots.", "The ring buffer has 8192 slots in all.", "slots"),
        ("The server listens on port 9443.", "The server listens on port 8080.", "port"),
        (
            "Messages are encrypted on disk.",
            "Messages are not encrypted on disk.",
            "whether this is so",
        ),
    ],
)
def test_one_thing_with_two_values_is_a_dispute(one, other, subject):
    assert about(one, other) == [subject]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("The ring buffer holds 4096 slots.", "The ring buffer holds 4,096 slots in all."),
        ("The input buffer holds 4096 slots.", "The output buffer holds 8192 slots."),
        ("In 2019 the buffer held 4096 slots.", "In 2023 the buffer held 8192 slots."),
        ("Version 1.0 of the buffer has 4096 slots.", "Version 2.0 of the buffer has 8192 slots."),
        ("The firm gave $1 million to the fund.", "The firm gave $1m to the fund."),
        ("The $2.1 billion project is the largest.", "The $2.1 billion project will be large."),
        ("48 Report of the Working Group on mills.", "38 Report of the Working Group on mills."),
        ("The mill was not only sold but moved.", "The mill was sold and moved."),
        ("The families of two workers killed there sued.", "Six workers were killed there."),
        ("An EF-3 tornado killed six workers.", "An EF3 tornado killed the workers."),
        ("The storm killed at least two people.", "The storm killed six people."),
    ],
)
def test_figures_about_other_things_or_times_are_none(one, other):
    assert about(one, other) == []


def test_the_checker_is_given_each_side_with_the_others_figure():
    pages = {"a.md": "The buffer holds 4,096 slots.", "b.md": "The buffer has 8192 slots in all."}
    candidates = pool_of(pages, topic="").candidates
    (dispute,) = disputes(candidates, candidates)
    assert {(claim.text, *claim.quotes) for claim in dispute.claims} == {
        ("The buffer holds 8192 slots.", pages["b.md"]),
        ("The buffer has 4,096 slots in all.", pages["a.md"]),
    }


LATER = [
    "The mill fire killed six workers in Alton.",
    "Six workers were killed by the fire at the mill.",
    "The county buried the six workers killed in the mill fire.",
]


def early(first, others, dates=(None, None)):
    pages = [(first, dates[0]), *((text, dates[1]) for text in others)]
    passages = [
        Passage(text=text, url=f"https://{i}.example", title="News", date=date)
        for i, (text, date) in enumerate(pages)
    ]
    quotes = Pool([""], [e for p in passages for e in evidence_in(p, "s")], {}, None).candidates
    return [item.quote for item in overtaken(quotes, quotes)]


def test_an_early_count_gives_way_to_most_other_sources_or_to_a_later_page():
    first = "The mill fire killed at least two workers on Friday."
    assert early(first, LATER) == [first]
    assert early(first, LATER[:1], ("2021-12-11", "2021-12-14")) == [first]


def test_a_figure_that_may_not_be_early_is_left_to_be_disputed():
    assert early("The mill fire killed two workers.", LATER) == []
    assert early("The mill fire killed two workers on Friday.", LATER[:1]) == []
    assert early("The mill fire killed two workers today.", LATER[:1], ("2022-01", "2021-01")) == []
