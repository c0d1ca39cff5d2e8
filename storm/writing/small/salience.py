"""Which documents are on the topic, and which of their quotes an encyclopedia would want."""

import math
from collections import Counter, defaultdict
from collections.abc import Container, Mapping, Sequence
from statistics import fmean

from storm.core.words import name_of, terms
from storm.writing.small.candidates import Candidate, Lookup, Vector, cosine, unit
from storm.writing.small.style import style

# A document that never names the topic still counts if its words are this close to those that do.
RELATED = 0.3
ECHO = 0.35


def by_document(candidates: Sequence[Candidate]) -> dict[str, list[Candidate]]:
    documents = defaultdict(list)
    for candidate in candidates:
        documents[candidate.evidence.url].append(candidate)
    return documents


def _focus(topic: set[str], quotes: Sequence[Candidate], counts: Counter[str]) -> float:
    """How far a document dwells on the topic's words: zero if it has too few of them."""
    title = set(terms(quotes[0].evidence.title))
    headings = set(terms(" ".join({quote.evidence.heading for quote in quotes})))
    presence = sum(
        1.5 if term in title or counts[term] > 2 else bool(counts[term] or term in headings)
        for term in topic
    )
    if presence < min(3, 0.5 + len(topic) / 2):
        return 0
    return (
        fmean(0.7 * min(1, 8 * counts[t] / len(quotes)) + 0.3 * (t in title) for t in topic) or 0.1
    )


def on_topic(
    topics: Sequence[str], candidates: Sequence[Candidate], rarity: Vector
) -> list[Candidate]:
    """The candidates from documents on any of the topics, each with its salience set."""
    documents = by_document(candidates)
    wanted = [found for topic in topics if (found := set(terms(topic)))]
    vectors: dict[str, Vector] = {}
    focus: dict[str, float] = {}
    total: dict[str, float] = defaultdict(float)
    for url, quotes in documents.items():
        counts = Counter(term for quote in quotes for term in quote.vector)
        vectors[url] = unit({term: math.sqrt(n) * rarity[term] for term, n in counts.items()})
        focus[url] = max((_focus(topic, quotes, counts) for topic in wanted), default=1)
        for term, weight in vectors[url].items():
            total[term] += weight * focus[url] ** 2
    centre = unit(total)
    closeness = {url: cosine(vector, centre) for url, vector in vectors.items()}
    kept = [url for url in documents if focus[url] or closeness[url] >= RELATED]
    central = {quote: cosine(quote.vector, centre) for url in kept for quote in documents[url]}
    if not central:
        return []
    most = sorted(central.values())[len(central) * 99 // 100] or 1
    closest = max(closeness.values())
    for url in kept:
        quotes = documents[url]
        values = [min(1.2, central[quote] / most) for quote in quotes]
        for i, quote in enumerate(quotes):
            odds = 1.7 * closeness[url] / closest - 0.2 * math.log(len(quotes))
            odds += 2.4 * values[i] + 0.8 * fmean(values[max(0, i - 3) : i + 4])
            quote.salience = 1 / (1 + math.exp(9 - odds - style(quote)))
        # A good sentence among poor ones is more often a teaser or an aside than a find.
        alone = [quote.salience for quote in quotes]
        for i, quote in enumerate(quotes):
            quote.salience *= fmean(alone[max(0, i - 4) : i + 3]) ** 0.15
    _favour_the_subject(wanted[0] if wanted else set(), list(central))
    return list(central)


def _favour_the_subject(topic: set[str], candidates: Sequence[Candidate]) -> None:
    """Rank a quote higher if it names the topic, or names what is usually named with the topic."""
    counts = Counter(term for candidate in candidates for term in candidate.vector)
    weights = {term: (5 + counts[term]) ** -0.5 for term in sorted(topic)}
    whole = sum(weights.values()) or 1
    naming = {c: sum(w for t, w in weights.items() if t in c.vector) / whole for c in candidates}
    together: dict[str, float] = defaultdict(float)
    for candidate in candidates:
        for term in candidate.vector:
            together[term] += naming[candidate] / (counts[term] + 2)
    usual = fmean(naming.values()) or 1
    for candidate in candidates:
        ties = [together[term] / usual for term in candidate.particulars - topic]
        tied = min(2, fmean(ties)) if ties else 1
        candidate.salience *= math.exp(0.6 * naming[candidate]) * (0.3 + tied) ** 0.6


def place_near(topic: str, candidates: Sequence[Candidate]) -> None:
    """Set each quote's nearness. Pages on a topic also speak of its rivals and its neighbours."""
    counts = Counter(term for candidate in candidates for term in candidate.vector)
    weights = {term: 1 / (20 + counts[term]) for term in sorted(name_of(topic)) if counts[term]}

    def naming(found: Container[str]) -> float:
        return sum(w for term, w in weights.items() if term in found) / sum(weights.values())

    if not weights:
        return
    familiar = {term for c in candidates if naming(c.vector) >= 0.4 for term in c.particulars}
    for quotes in by_document(candidates).values():
        title = naming(terms(quotes[0].evidence.title))
        for i, quote in enumerate(quotes):
            around = {term for other in quotes[max(0, i - 4) : i + 3] for term in other.vector}
            strangers = sum(not term[0].isdigit() for term in quote.particulars - familiar)
            quote.nearness = min(1, 0.2 + naming(around) + 0.6 * title) * 0.7 ** min(3, strangers)


def corroborate(candidates: Sequence[Candidate]) -> None:
    """Note who else tells each fact in their own words, and rank it higher for each of them."""
    users = Counter(t for t, _ in {(t, c.origin) for c in candidates for t in c.vector})
    spread = {term: min(1, math.log(count, 6)) for term, count in users.items()}
    # Commoner words weigh little and cost the most time.
    near = Lookup({candidate: candidate.vector for candidate in candidates}, commonest=150)
    for candidate in candidates:
        shared = near(candidate.vector, ECHO)
        echoes: dict[str, Candidate] = {}
        for other in sorted(shared, key=shared.__getitem__, reverse=True):
            if other.origin != candidate.origin:
                echoes.setdefault(other.origin, other)
        candidate.echoes = tuple(echoes.values())
        # Bylines, adverts and asides are made of words that no other source on the topic uses.
        attested = 0.05 + fmean(spread[term] for term in candidate.vector)
        candidate.salience *= min(6, 1 + len(echoes)) ** 0.45 * attested**2.5


def corroborate_meaning(candidates: Sequence[Candidate]) -> None:
    """Rank a quote higher for the five of other origins that come nearest to its meaning."""
    import numpy as np

    meanings = np.array([candidate.meaning for candidate in candidates])
    origins = np.unique([candidate.origin for candidate in candidates], return_inverse=True)[1]
    near = meanings @ meanings.T * (origins[:, None] != origins)
    for candidate, nearest in zip(candidates, np.sort(near)[:, -5:].mean(axis=1), strict=True):
        candidate.salience *= math.exp(2.2 * round(float(nearest), 4))


def origins(documents: Mapping[str, set[str]], hosts: Mapping[str, str]) -> dict[str, str]:
    """Each document's origin: its site, or that of an earlier document which it mostly copies."""
    first: dict[str, str] = {}
    found: dict[str, str] = {}
    for url, quotes in documents.items():
        copied = Counter(first[quote] for quote in quotes if quote in first)
        original = max(sorted(copied), key=copied.__getitem__, default=None)
        mirror = original is not None and 2 * copied[original] >= len(quotes)
        found[url] = found[original] if original and mirror else hosts[url] or url
        for quote in quotes:
            first.setdefault(quote, url)
    return found
