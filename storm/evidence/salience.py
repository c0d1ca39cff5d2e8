"""Which documents are on the topic, and which of their quotes an encyclopedia would want."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean

from storm.evidence.candidates import Candidate, Vector, cosine, unit
from storm.evidence.style import style
from storm.evidence.words import terms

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
    return list(central)


def corroborate(candidates: Sequence[Candidate]) -> None:
    """Note who else tells each fact in their own words, and rank it higher for each of them."""
    holders = defaultdict(list)
    for candidate in candidates:
        for term in candidate.vector:
            holders[term].append(candidate)
    spread = {t: min(1, math.log(len({c.origin for c in cs}), 6)) for t, cs in holders.items()}
    for candidate in candidates:
        shared: dict[Candidate, float] = defaultdict(float)
        for term, weight in candidate.vector.items():
            if len(holders[term]) < 150:  # commoner words weigh little and cost the most time
                for other in holders[term]:
                    shared[other] += weight * other.vector[term]
        echoes: dict[str, Candidate] = {}
        for other in sorted((c for c in shared if shared[c] >= ECHO), key=lambda c: -shared[c]):
            if other.origin != candidate.origin:
                echoes.setdefault(other.origin, other)
        candidate.echoes = tuple(echoes.values())
        # Bylines, adverts and asides are made of words that no other source on the topic uses.
        attested = 0.05 + fmean(spread[term] for term in candidate.vector)
        candidate.salience *= min(6, 1 + len(echoes)) ** 0.6 * attested**2.5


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
