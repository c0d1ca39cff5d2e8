"""Find in whole documents the few sentences that a claim could rest on."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from storm.core.records import Document, Passage
from storm.core.words import split_sentences, terms

MOST_SENTENCES = 5
MOST_WORDS = 160
_COMMON = 300  # a term in more of a page's sentences than this brings in only so many
_REFERS_BACK = re.compile(r"(?:He|She|It|They|His|Her|Its|Their|This|These|That)\b")


class Excerpt(NamedTuple):
    text: str
    terms: frozenset[str]
    passage: Passage
    at: int  # among its page's excerpts


class Page:
    """A document, split once for all the sentences that cite it."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.excerpts: list[Excerpt] = []
        for passage in document.passages:
            whole = passage.kind in ("row", "code")
            for text in [passage.text] if whole else split_sentences(passage.text):
                excerpt = Excerpt(text, frozenset(terms(text)), passage, len(self.excerpts))
                self.excerpts.append(excerpt)
        self.places: dict[str, list[int]] = defaultdict(list)
        for excerpt in self.excerpts:
            for term in excerpt.terms:
                self.places[term].append(excerpt.at)
        headings = dict.fromkeys(passage.heading for passage in document.passages)
        # What any sentence of the page may take for granted.
        self.frame = "\n".join(filter(None, (document.title, document.date, *headings)))
        self.text = "\n".join(passage.text for passage in document.passages)
        self.terms = frozenset(terms(self.frame)).union(self.places)

    def sharing(self, wanted: set[str]) -> list[Excerpt]:
        """The excerpts that hold any of these terms, in order."""
        places = {at for term in wanted for at in self.places.get(term, [])[:_COMMON]}
        return [self.excerpts[at] for at in sorted(places)]


def nearest(text: str, pages: Sequence[Page]) -> list[Excerpt]:
    """The sentences that between them hold most of the claim's terms, the closest first."""
    wanted = set(terms(text))
    pool = [excerpt for page in pages for excerpt in page.sharing(wanted)]
    counts = Counter(term for excerpt in pool for term in excerpt.terms & wanted)
    weights = {term: math.log(2 + len(pool) / count) for term, count in counts.items()}
    chosen: list[Excerpt] = []
    missing = set(weights)

    def gain(excerpt: Excerpt) -> float:
        new = math.fsum(weights[term] for term in excerpt.terms & missing)
        # Among sentences that add the same, the short one about the same things is meant.
        shared = math.fsum(weights[term] for term in excerpt.terms & wanted)
        return new and new + 0.2 * shared - 0.02 * len(excerpt.terms)

    room = MOST_WORDS
    while missing and len(chosen) < MOST_SENTENCES:
        best = max((excerpt for excerpt in pool if excerpt.terms & missing), key=gain)
        room -= len(best.text.split())
        if chosen and room < 0:
            break
        chosen.append(best)
        missing -= best.terms
    return chosen


def in_context(chosen: Sequence[Excerpt], pages: Sequence[Page]) -> tuple[str, ...]:
    """The excerpts in reading order, each after the sentence that says who "he" is."""
    ids = set(map(id, chosen))
    quotes = []
    for page in pages:
        for excerpt in sorted(chosen, key=lambda excerpt: excerpt.at):
            if excerpt.at < len(page.excerpts) and page.excerpts[excerpt.at] is excerpt:
                before = page.excerpts[excerpt.at - 1]
                leans = excerpt.at and id(before) not in ids and _REFERS_BACK.match(excerpt.text)
                quotes.append(f"{before.text} {excerpt.text}" if leans else excerpt.text)
    return tuple(quotes)
