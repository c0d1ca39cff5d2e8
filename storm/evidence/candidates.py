"""Evidence with what selection needs to know of it, and the choice of a varied set."""

import heapq
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from storm.records import Evidence

Vector = Mapping[str, float]

# Above this two quotes tell one fact.
SAME_FACT = 0.74
# What a word is still worth each time a chosen quote has used it.
DECAY = 0.65


def unit(weights: Vector) -> Vector:
    length = math.hypot(*weights.values()) or 1
    return {term: weight / length for term, weight in weights.items()}


def cosine(one: Vector, other: Vector) -> float:
    return sum(weight * other.get(term, 0) for term, weight in one.items())


@dataclass(eq=False)
class Candidate:
    evidence: Evidence
    vector: Vector  # its terms, weighted by rarity
    origin: str  # the same for one site's pages and for mirrors
    position: int  # in the order that the sources were read
    salience: float = 0  # how much an encyclopedia would want it
    echoes: tuple["Candidate", ...] = ()  # the same fact as other origins tell it
    meaning: Any = None  # its embedding, where embeddings are on

    @property
    def quote(self) -> str:
        return self.evidence.quote

    @property
    def length(self) -> int:
        # Scripts without spaces count by their terms.
        return max(len(self.quote.split()), len(self.vector))

    def likeness(self, other: "Candidate") -> float:
        words = cosine(self.vector, other.vector)
        if self.meaning is None or other.meaning is None:
            return words
        return max(words, 0.3 * words + 0.7 * float(self.meaning @ other.meaning))


class Told:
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
        """From 1 down to 0, as its words have been used and its meaning has been told.

        All words count alike: weighted by rarity, a retelling in fresh verbs would seem new.
        """
        seen, nearest = self._nearest.get(candidate, (0, 0.0))
        nearest = max([nearest, *(_overlap(candidate, other) for other in self.chosen[seen:])])
        self._nearest[candidate] = len(self.chosen), nearest
        fresh = sum(self._worth.get(term, 1) for term in candidate.vector) / (
            len(candidate.vector) or 1
        )
        return fresh**2 * min(1, max(0, SAME_FACT - nearest) / 0.4)

    def choose(self, values: Mapping[Candidate, float]) -> Iterator[Candidate]:
        """Add and yield, one by one, whatever brings the most new value for its length."""

        def entry(candidate: Candidate) -> tuple[float, int, Candidate]:
            gain = values[candidate] * self.novelty(candidate) / candidate.length**0.4
            return -gain, candidate.position, candidate

        heap = sorted((-value / c.length**0.4, c.position, c) for c, value in values.items())
        while heap:
            # A gain only ever falls, so one that still leads after an update is the best.
            best = entry(heapq.heappop(heap)[2])
            if heap and best[:2] > heap[0][:2]:
                heapq.heappush(heap, best)
            elif best[0] < 0:
                self.add(best[2])
                yield best[2]

    def fill(self, candidates: Iterable[Candidate], words: float) -> list[Candidate]:
        """The most salient new candidates, up to about this many words."""
        chosen: list[Candidate] = []
        for candidate in self.choose({each: each.salience for each in candidates}):
            chosen.append(candidate)
            if (words := words - candidate.length) <= 0:
                break
        return chosen


def _overlap(candidate: Candidate, other: Candidate) -> float:
    if candidate.quote in other.quote or other.quote in candidate.quote:
        return 1
    # One page seldom repeats itself, but often lists parallel facts in parallel words.
    return candidate.likeness(other) * (0.7 if candidate.evidence.url == other.evidence.url else 1)
