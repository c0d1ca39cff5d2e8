"""What a sentence's page, its neighbours and the other pages say of it, for the heads."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import fmean, mode

from storm.core.words import name_of, terms
from storm.writing.small.candidates import Candidate, Lookup, Vector, centre, cosine

Pages = Mapping[str, Sequence[Candidate]]
ECHO = 0.33  # the cosine from which a sentence retells another
NEWS = 5  # years within which a page's date is taken for that of what it tells
COMPARED = 6000  # of the most central sentences, among which retellings are sought


def measure(
    topic: str, pages: Pages, near: Mapping[str, float], weigh: Callable[[Iterable[str]], Vector]
) -> None:
    """Sets each candidate's `measures`, `time`, `echoes` and `surnames`."""
    middle = centre(
        {term: w * near[url] ** 3 for term, w in centre(c.vector for c in page).items()}
        for url, page in pages.items()
    )
    name = weigh(sorted(name_of(topic)))
    dates = sorted(filter(None, (page[0].evidence.date for page in pages.values())))
    central = {c: cosine(c.vector, middle) for page in pages.values() for c in page}
    most = (sorted(central.values())[len(central) * 98 // 100] if central else 1) or 1
    lookup = Lookup(sorted(central, key=lambda c: -central[c])[:COMPARED])
    retold = len({c.origin for c in central}) > 4
    usual = mode([c.year for c in central if c.year and central[c] > most / 2] or [0])
    surnames = {n for n in _surnames(pages.values()) if not name.keys() & terms(n)}
    shares = _shares(pages, near)
    for url, page in pages.items():
        naming = [sum(w * w for t, w in name.items() if t in c.vector) for c in page]
        date, sections = page[0].evidence.date, defaultdict(list)
        for c, named in zip(page, naming, strict=True):
            sections[c.evidence.heading].append((named, central[c] / most))
            alike = lookup(c.vector, ECHO)
            others = {e.origin: e for e in sorted(alike, key=alike.__getitem__)}
            c.echoes = tuple(e for e in others.values() if e.origin != c.origin)
        means = {key: [*map(fmean, zip(*of, strict=True))] for key, of in sections.items()}
        title = terms(page[0].evidence.title)
        of_page = {
            "page": 2 * near[url],
            "title": 2 * sum(w * w for t, w in name.items() if t in title),
            "named on page": 3 * fmean(naming),
            "few origins": not retold,
            "page length": math.log(len(page)) / 2,
            "age": 1 - 2 * dates.index(date) / len(dates) if date else 0,
        }
        written = _years_after(usual, date)
        time = written if abs(written) <= NEWS else 0
        for i, c in enumerate(page):
            if c.year:
                time = written if date and date.startswith(str(c.year)) else c.year - usual
            c.time = time
            around, heading = slice(max(0, i - 3), i + 4), c.evidence.heading
            c.surnames = frozenset(n for n in surnames & c.names.keys() if not c.names[n])
            years = [n.year for n in page[max(0, i - 3) : i + 1] if n.year] or [usual]
            its_names = [shares.get(term, 0) for term in c.particulars] if retold else []
            c.measures = of_page | {
                "surname": bool(c.surnames),
                "years later": math.tanh(max(0, years[-1] - usual) / 2),
                "years earlier": math.tanh(max(0, usual - years[-1]) / 2),
                "down the page": 2 * i / len(page),
                "central": min(1.2, central[c] / most) * 2,
                "neighbours": 2 * fmean(central[n] / most for n in page[around]),
                "names": 2 * naming[i],
                "named nearby": 2 * fmean(naming[around]),
                "nameless nearby": max(naming[around]) < 0.1,
                "opens with name": bool(name.keys() & terms(" ".join(c.quote.split()[:4]))),
                "named in section": 3 * means[heading][0],
                "nameless section": means[heading][0] < 0.03,
                "central section": 3 * means[heading][1],
                "heading": 2 * cosine(name, weigh(terms(heading))),
                "known words": 4 * fmean([shares[term] for term in c.vector] or [0]),
                "known names": 2 * max(its_names, default=0),
                "strange names": math.log(1 + sum(share < 0.1 for share in its_names)),
                "echoes": math.log(1 + len(c.echoes)),
                "echoes nearby": fmean(math.log(1 + len(n.echoes)) for n in page[around]),
                "depth": math.log(1 + i) / 2,
                "opens paragraph": not i or page[i - 1].evidence.line != c.evidence.line,
            }


def _years_after(year: int, date: str | None) -> float:
    """From the middle of the year to a date that begins YYYY-MM, or 0."""
    found = re.match(r"(\d{4})-(\d\d)", date or "")
    return int(found[1]) - year + (int(found[2]) - 6.5) / 12 if found and year else 0


def _shares(pages: Pages, near: Mapping[str, float]) -> dict[str, float]:
    """For each term, the share of the pages that hold it, where the nearest count most."""
    total = sum(near[url] ** 3 for url in pages) or 1
    shares: dict[str, float] = defaultdict(float)
    for url, page in pages.items():
        for term in {term for c in page for term in c.vector}:
            shares[term] += near[url] ** 3 / total
    return shares


def _surnames(pages: Iterable[Sequence[Candidate]]) -> set[str]:
    """The last words of the names that most pages give in full before they shorten them."""
    firsts = ({n: full for c in page[::-1] for n, full in c.names.items()} for page in pages)
    counts = Counter(first for page in firsts for first in page.items())
    return {name for (name, full), n in counts.items() if full and n > 2 * counts[name, False]}
