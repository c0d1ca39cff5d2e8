"""Evidence with what selection needs to know of it, and the choice of a varied set."""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from storm.core.records import Evidence
from storm.core.words import particulars

Vector = Mapping[str, float]
Embed = Callable[[Sequence[str]], Any]

# Above this two quotes tell one fact.
SAME_FACT = 0.71
# What a word is still worth each time a chosen quote has used it.
DECAY = 0.55
# A long quote tells more, though not in proportion.
LENGTH_COST = 0.35
# At full weight, the fifth telling of the main fact would outrank every lesser fact.
SALIENCE_WEIGHT = 0.7


def unit(weights: Vector) -> Vector:
    length = math.hypot(*weights.values()) or 1
    return {term: weight / length for term, weight in weights.items()}


def cosine(one: Vector, other: Vector) -> float:
    return math.fsum([one[term] * other[term] for term in one.keys() & other.keys()])


@dataclass(eq=False)
class Candidate:
    evidence: Evidence
    vector: Vector  # its terms, weighted by rarity
    origin: str  # the same for one site's pages and for mirrors
    position: int  # in the order that the sources were read
    salience: float = 0  # how much an encyclopedia would want it
    nearness: float = 1  # from 0 to 1: how sure it is to be about the topic itself
    echoes: tuple["Candidate", ...] = ()  # the same fact as other origins tell it
    meaning: Any = None  # its embedding, where embeddings are on

    @property
    def quote(self) -> str:
        return self.evidence.quote

    @cached_property
    def particulars(self) -> frozenset[str]:
        return particulars(self.quote)

    @cached_property
    def length(self) -> int:
        # Scripts without spaces count by their terms.
        return max(len(self.quote.split()), len(self.vector))

    def likeness(self, other: "Candidate") -> float:
        words = cosine(self.vector, other.vector)
        if self.meaning is None or other.meaning is None:
            return words
        return max(words, 0.3 * words + 0.7 * float(self.meaning @ other.meaning))


class Lookup:
    """Finds the candidates whose vectors are near another, without comparing it with them all."""

    def __init__(self, vectors: Mapping[Candidate, Vector], commonest: float = math.inf) -> None:
        """A term counts only if fewer than `commonest` of the vectors hold it."""
        holders = defaultdict(list)
        for candidate, vector in vectors.items():
            for term, weight in vector.items():
                holders[term].append((candidate, weight))
        self._holders = {term: held for term, held in holders.items() if len(held) < commonest}

    def __call__(self, vector: Vector, least: float) -> dict[Candidate, float]:
        shared: dict[Candidate, float] = defaultdict(float)
        for term, weight in vector.items():
            for candidate, theirs in self._holders.get(term, ()):
                shared[candidate] += weight * theirs
        return {candidate: near for candidate, near in shared.items() if near >= least}


class VariedChoice:
    """What has been chosen so far, so that the next choice adds something."""

    def __init__(self, chosen: Iterable[Candidate] = ()) -> None:
        self.chosen: list[Candidate] = []
        self._worth: dict[str, float] = {}
        # For each candidate: how many chosen ones it has been compared with, and the closest.
        self._nearest: dict[Candidate, tuple[int, float]] = {}
        for candidate in chosen:
            self.add(candidate)

    def add(self, candidate: Candidate) -> None:
        self.chosen.append(candidate)
        for term in candidate.vector:
            self._worth[term] = self._worth.get(term, 1) * DECAY

    def novelty(self, candidate: Candidate) -> float:
        """From 1 down to 0, as its words have been used and its meaning has been told."""
        seen, nearest = self._nearest.get(candidate, (0, 0.0))
        nearest = max([nearest, *(_overlap(candidate, other) for other in self.chosen[seen:])])
        self._nearest[candidate] = len(self.chosen), nearest
        return self._freshness(candidate) * min(1, max(0, SAME_FACT - nearest) / 0.4)

    def _freshness(self, candidate: Candidate) -> float:
        """Names and figures count double. By rarity, a retelling in fresh verbs would seem new."""
        worth = [self._worth.get(term, 1) for term in (*candidate.vector, *candidate.particulars)]
        return (math.fsum(worth) / (len(worth) or 1)) ** 2

    def choose(self, values: Mapping[Candidate, float]) -> Iterator[Candidate]:
        """Add and yield, one by one, whatever brings the most new value for its length."""
        gains = {c: value / c.length**LENGTH_COST for c, value in values.items()}
        heap = sorted((-gain * self._freshness(c), c.position, c) for c, gain in gains.items())
        while heap:
            # A gain only ever falls, so one that still leads after an update is the best.
            _, position, candidate = heapq.heappop(heap)
            best = -gains[candidate] * self.novelty(candidate), position, candidate
            if heap and best[:2] > heap[0][:2]:
                heapq.heappush(heap, best)
            elif best[0] < 0:
                self.add(candidate)
                yield candidate

    def fill(self, weights: Mapping[Candidate, float], words: float) -> list[Candidate]:
        """The best new candidates by salience and weight, up to about this many words."""
        chosen: list[Candidate] = []
        for candidate in self.choose(
            {c: w * c.salience**SALIENCE_WEIGHT for c, w in weights.items()}
        ):
            chosen.append(candidate)
            if (words := words - candidate.length) <= 0:
                break
        return chosen


def _overlap(candidate: Candidate, other: Candidate) -> float:
    if candidate.quote in other.quote or other.quote in candidate.quote:
        return 1
    # One page seldom repeats itself, but often lists parallel facts in parallel words.
    return candidate.likeness(other) * (0.7 if candidate.evidence.url == other.evidence.url else 1)
