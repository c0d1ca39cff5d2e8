"""Group evidence into themes, and put each in the order that a reader expects."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from heapq import nlargest
from itertools import combinations
from statistics import fmean

from storm.core.words import terms, words
from storm.evidence.quantities import MONTHS, dates
from storm.writing.small.candidates import Candidate, unit

Date = tuple[int, int, int]

_YEAR = re.compile(r"\b(?:1\d{3}|20\d\d)\b(?![,.]\d|-\w)")


def group(candidates: Sequence[Candidate], count: int, largest: int) -> list[list[Candidate]]:
    """About `count` themes, by joining the two most alike again and again."""
    themes = {i: [candidate] for i, candidate in enumerate(candidates)}
    own = _apart(candidates)
    alike = {(i, j): affinity(own[i], own[j]) for i, j in combinations(themes, 2)}

    def pull(pair: tuple[int, int]) -> float:
        # Small themes join first, so that none is left with a single sentence.
        return alike[pair] + 0.15 / min(len(themes[i]) for i in pair)

    while len(themes) > count:
        pairs = [(i, j) for i, j in alike if len(themes[i]) + len(themes[j]) <= largest]
        if not pairs:
            break
        i, j = max(pairs, key=pull)
        share = len(themes[i]) / (len(themes[i]) + len(themes[j]))
        themes[i] += themes.pop(j)
        del alike[i, j]
        for k in themes.keys() - {i}:
            kept, gone = (min(i, k), max(i, k)), (min(j, k), max(j, k))
            alike[kept] = share * alike[kept] + (1 - share) * alike.pop(gone)
    return list(themes.values())


def _apart(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Copies without what all of them share, which is the topic and tells no theme from another."""
    counts = Counter(term for candidate in candidates for term in candidate.vector)
    meanings = [c.meaning for c in candidates if c.meaning is not None]
    centre = 0.9 * sum(meanings) / max(1, len(meanings))
    copies = []
    for c in candidates:
        vector = unit(
            {t: w * math.log(1 + len(candidates) / counts[t]) for t, w in c.vector.items()}
        )
        copies.append(copy := replace(c, vector=vector))
        if c.meaning is not None:
            own = c.meaning - centre
            copy.meaning = own / math.sqrt(own @ own)
    return copies


def affinity(one: Candidate, other: Candidate) -> float:
    """Likeness, and a little more for quotes that their source put under one heading."""
    a, b = one.evidence, other.evidence
    together = a.url == b.url and a.heading == b.heading
    return one.likeness(other) + 0.12 * together


def neighbours(candidates: Sequence[Candidate], count: int) -> dict[Candidate, list[Candidate]]:
    """For each quote, the others that are nearest to it in theme."""
    own = dict(zip(candidates, _apart(candidates), strict=True))

    def nearest(one: Candidate) -> list[Candidate]:
        others = (other for other in candidates if other is not one)
        return nlargest(count, others, key=lambda other: affinity(own[one], own[other]))

    return {candidate: nearest(candidate) for candidate in candidates}


def typical(theme: Sequence[Candidate]) -> list[Candidate]:
    """The theme's quotes, the most characteristic first."""
    return sorted(theme, key=lambda one: -fmean(one.likeness(other) for other in theme))


def keywords(theme: Sequence[Candidate], everything: Sequence[Candidate]) -> list[str]:
    """The words that this theme uses often and the others seldom."""
    overall = Counter(term for candidate in everything for term in candidate.vector)
    own = Counter(term for candidate in theme for term in candidate.vector)
    spelt = {term: word for c in theme for word in words(c.quote) for term in terms(word)}
    ranked = sorted(own, key=lambda term: (term[0].isdigit(), -(own[term] ** 2) / overall[term]))
    return [spelt.get(term, term) for term in ranked[:8]]


def years(text: str) -> list[int]:
    """With both ends of "1914–18"."""
    ends = [start[:2] + end for start, end in re.findall(r"\b(\d{4})[–-](\d\d)\b(?!-)", text)]
    return [int(year) for year in (*_YEAR.findall(text), *ends)]


def _stated(candidate: Candidate) -> Date | None:
    """The latest date in the quote: news names the earlier event only as background."""
    bare = [(int(year), 0, 0) for year in _YEAR.findall(candidate.quote)]
    days = [
        (int(year), MONTHS.index(month) + 1, int(day or 0))
        for month, day, year in dates(candidate.quote)
        if year
    ]
    return max([*bare, *days], default=None)


def period(theme: Sequence[Candidate]) -> Date | None:
    """When the theme's story ends."""
    return max(filter(None, map(_stated, theme)), default=None)


def in_order(theme: Sequence[Candidate]) -> list[Candidate]:
    """Dated quotes by date, each followed by the undated ones that are most like it.

    Quotes from one page keep that page's order, since later sentences lean on earlier ones.
    """
    dated = {candidate: date for candidate in theme if (date := _stated(candidate))}
    ordered = sorted(dated, key=dated.__getitem__) or typical(theme)[:1]
    rest = [candidate for candidate in theme if candidate not in ordered]
    anchors = set(ordered)
    while rest:
        new, near = max(((a, b) for a in rest for b in ordered), key=lambda pair: affinity(*pair))
        rest.remove(new)
        place = ordered.index(near) + 1
        while place < len(ordered) and ordered[place] not in anchors:
            place += 1
        ordered.insert(place, new)
    for url in dict.fromkeys(candidate.evidence.url for candidate in ordered):
        places = [i for i, c in enumerate(ordered) if c.evidence.url == url and c not in dated]
        as_written = sorted((ordered[i] for i in places), key=lambda c: c.position)
        for i, candidate in zip(places, as_written, strict=True):
            ordered[i] = candidate
    return ordered
