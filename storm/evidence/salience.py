"""Which documents are on the topic, and which of their quotes an encyclopedia would want."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean

from storm.evidence.candidates import Candidate, Vector, cosine, unit
from storm.evidence.quotes import LEANS_BACK
from storm.evidence.words import terms

# A document that never names the topic still counts if its words are this close to those that do.
RELATED = 0.3
ECHO = 0.35

# Log-odds that each sign adds. docs/method.md says how the weights were found.
SIGNS = {
    re.compile(pattern): weight
    for pattern, weight in {
        r"\b(?:1[5-9]|20)\d\d\b": 0.2,
        r"\d|\b(?:two|three|four|five|six|seven|eight|nine|ten)\b": 0.3,
        r"\b(?:was|were|had|\w{3,}ed)\b": 0.4,
        r"\b(?:I|[Ww]e|[Oo]ur|[Mm]y|us|me)\b": -1.5,
        r"\b[Yy]our?\b": -1.0,
        r"\b(?:said|says|told)\b": -0.6,
        r"^[\"“«]|[!»]\W*$": -1.0,
        r"[^.。\"”)]$": -0.8,
        r"\*\*|\||https?:|@": -1.5,
        # Captions and announcements, which date quickly.
        r"\b(?:photo|pictured|logo|speaks|stands (?:in|near|outside)|(?:is|are) (?:seen|shown))\b"
        r"|\((?:left|right)\)|, (?:left|right|center),|\b[A-Z][a-z]{2,8}\.? \d\d?, \d{4}\.$": -1.2,
        r"\b(?:will (?:be|soon)|today|tonight|this (?:week|month|year)|currently)\b": -0.6,
        r"\b(?:[Mm]ore information|website|is proud|excited|[Pp]lease)\b": -1.2,
    }.items()
}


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
            quote.salience = 1 / (1 + math.exp(8.5 - odds - _style(quote)))
    return list(central)


def _style(candidate: Candidate) -> float:
    quote, tokens = candidate.quote, candidate.quote.split()
    names = min(0.4, sum(token[0].isupper() for token in tokens[1:]) / len(tokens))
    odds = 2 * names + math.log(min(candidate.length, 40))
    odds -= 0.5 * (candidate.evidence.kind != "prose") + 1.5 * bool(LEANS_BACK.match(quote))
    return odds + sum(weight for sign, weight in SIGNS.items() if sign.search(quote))


def corroborate(candidates: Sequence[Candidate]) -> None:
    """Note who else tells each fact in their own words, and rank it higher for each of them."""
    holders = defaultdict(list)
    for candidate in candidates:
        for term in candidate.vector:
            holders[term].append(candidate)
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
        candidate.salience = min(1, candidate.salience * (1 + len(echoes)) ** 0.35)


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
