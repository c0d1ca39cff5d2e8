"""Which pages are about the subject, and which of a changelog's entries still hold."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean

from storm.core.records import Passage
from storm.core.urls import host_of
from storm.core.words import bare_name, name_of, terms, words
from storm.writing.small.candidates import Candidate, centre, cosine, unit

BEST_FEW = 6
NEAR = 0.3  # of the best pages' own nearness to each other
UNNAMED = 0.6  # of its focus, that is left to a page which has only the topic's words
DWELLS = 500  # terms of a page, in which it has a name once
MANUAL, PART = 10, 2  # pages, at least; times as many sections that name the whole as a part
_RELEASE = re.compile(r"\W*(?:[A-Za-z]+ )?v?(\d+)\.(\d+)")


def nearness(topics: Sequence[str], pages: Mapping[str, Sequence[Passage]]) -> dict[str, float]:
    """For each page on any of the topics, from 0 to 1: how near it is to the best few."""
    found = {
        url: [term for p in page for term in terms(f"{p.heading} {p.text}")]
        for url, page in pages.items()
    }
    counts = {url: Counter(each) for url, each in found.items()}
    spread = Counter(term for each in counts.values() for term in each)
    near: dict[str, float] = {}
    for topic in topics:
        wanted, name = set(terms(topic)), name_of(topic)
        titles = {url: wanted.intersection(terms(page[0].title)) for url, page in pages.items()}
        focus = {url: _focus(wanted, titles[url], counts[url]) for url in pages}
        # The "(film)" of a title tells it from namesakes, whose pages have all of its name.
        qualified = [url for url in pages if all(counts[url][term] for term in wanted)]
        has_namesakes = wanted != name and bool(qualified)
        top = max(focus.values(), default=0)
        named = qualified if has_namesakes else [u for u in pages if focus[u] >= top / 3 > 0]
        vectors = {
            url: unit(
                {
                    term: (1 + math.log(n)) * math.log(1 + len(pages) / spread[term] ** 0.5)
                    for term, n in each.items()
                    if not (has_namesakes and term in name)
                }
            )
            for url, each in counts.items()
        }
        # Where few pages are on the subject, those on its neighbours must not outvote them.
        naming = _naming(topic, pages, found)
        best = [url for url in named if url in naming] or named
        focus = {url: focus[url] * (1 if url in naming or not naming else UNNAMED) for url in pages}
        best = sorted(best, key=lambda url: -focus[url])[: 3 * BEST_FEW]
        for _ in range(2):  # of the pages that name it most, those that the others resemble
            middle = centre(vectors[url] for url in best)
            closeness = {url: cosine(vector, middle) for url, vector in vectors.items()}
            best = sorted(best, key=lambda url: -focus[url] * closeness[url] ** 2)[:BEST_FEW]
        for url in pages if best else ():
            share = min(1, closeness[url] / (fmean(map(closeness.__getitem__, best)) or 1))
            if url in named or share >= NEAR:
                near[url] = max(near.get(url, 0), (2 * share + focus[url] / (top or 1)) / 3)
    return near


def _naming(
    topic: str, pages: Mapping[str, Sequence[Passage]], found: Mapping[str, Sequence[str]]
) -> set[str]:
    """The pages that dwell on each proper name in the topic, be that a word or all of it."""
    name = " ".join(bare_name(topic).split())
    prose = " ".join(p.text for page in pages.values() for p in page)

    def is_proper(text: str) -> bool:
        inside = re.findall(rf"(?<=[a-z,] )(?i:{re.escape(text)})\b", prose)
        capitals = sum(all(w[0].isupper() for w in each.split() if terms(w)) for each in inside)
        return capitals > 0.8 * len(inside)

    names = [name] if is_proper(name) else filter(is_proper, words(name))
    wanted = [f" {' '.join(each)} " for each in map(terms, names) if each]
    naming = set()
    for url, page in pages.items():
        its = " ".join(["", *terms(page[0].title), *found[url], ""])
        if all(DWELLS * its.count(each) > len(found[url]) for each in wanted):
            naming.add(url)
    return naming


def _focus(topic: set[str], title: set[str], counts: Counter[str]) -> float:
    """How far a page dwells on the topic's words. It is 0 with under half, or half in passing."""
    held = sum(t in title or counts[t] > 0 for t in topic)
    dwells = any(t in title or counts[t] > 2 for t in topic)
    if not topic or 2 * held + dwells <= min(len(topic), 6):
        return float(not topic)
    size = counts.total() + 1
    return fmean(
        0.3 * (term in title) + 0.3 * bool(counts[term]) + 0.4 * min(1, 80 * counts[term] / size)
        for term in topic
    )


def sidelines(topic: str, pages: Mapping[str, Sequence[Candidate]]) -> set[Candidate]:
    """Of one manual, the sections that never name the part of it that the topic is.

    "Caching in X" shares its "X" with every page. Pages of several sites need no such rule, since
    there the facts that are retold show the subject.
    """
    if len(pages) < MANUAL or len({host_of(url) for url in pages}) > 1:
        return set()
    name = name_of(topic)
    sections: dict[tuple[str, str], list[Candidate]] = {}
    for url, page in pages.items():
        for c in page:
            sections.setdefault((url, c.evidence.heading), []).append(c)
    held = {
        at: name & {*terms(f"{its[0].evidence.title} {at[1]}")}.union(*(c.vector for c in its))
        for at, its in sections.items()
    }
    spread = Counter(term for found in held.values() for term in found)
    part = {term for term, count in spread.items() if PART * count < max(spread.values())}
    return {c for at, its in sections.items() if part and not part & held[at] for c in its}


def current(page: Sequence[Passage]) -> Sequence[Passage]:
    """Of a changelog, whose headings count down, only the entries of the newest minor release."""
    found = [_RELEASE.match(passage.heading) for passage in page]
    releases = [(int(match[1]), int(match[2])) if match else None for match in found]
    series = list(dict.fromkeys(filter(None, releases)))
    if len(series) < 2 or series[0] != max(series):
        return page
    return [passage for passage, its in zip(page, releases, strict=True) if its == series[0]]
