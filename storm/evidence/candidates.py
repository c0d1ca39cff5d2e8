"""Evidence with what selection needs to know of it, and the choice of a varied set."""

import heapq
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from storm.records import Evidence

Vector = Mapping[str, float]

# Above this two quotes tell one fact.
SAME_FACT = 0.72
# What a word is still worth each time a chosen quote has used it.
DECAY = 0.6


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
    salience: float = 0  # how much an encyclopedia would want it, from 0 to 1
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
        for candidate in chosen:
            self.add(candidate)

    def add(self, candidate: Candidate) -> None:
        self.chosen.append(candidate)
        for term in candidate.vector:
            self._worth[term] = self._worth.get(term, 1) * DECAY

    def novelty(self, candidate: Candidate) -> float:
        return sum(w * w * self._worth.get(term, 1) for term, w in candidate.vector.items())

    def repeats(self, candidate: Candidate) -> bool:
        return any(_retells(candidate, other) for other in self.chosen)

    def choose(self, values: Mapping[Candidate, float]) -> Iterator[Candidate]:
        """Add and yield, one by one, whatever brings the most new value for its length."""

        def entry(candidate: Candidate) -> tuple[float, int, Candidate]:
            gain = values[candidate] * self.novelty(candidate) / math.sqrt(candidate.length)
            return -gain, candidate.position, candidate

        heap = sorted(map(entry, values), key=lambda item: item[:2])
        while heap:
            # A gain only ever falls, so one that still leads after an update is the best.
            best = entry(heapq.heappop(heap)[2])
            if heap and best[:2] > heap[0][:2]:
                heapq.heappush(heap, best)
            elif not self.repeats(best[2]):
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


def _retells(candidate: Candidate, other: Candidate) -> bool:
    if candidate.quote in other.quote or other.quote in candidate.quote:
        return True
    if candidate.evidence.url == other.evidence.url:
        # One page seldom repeats itself, but often lists parallel facts in parallel words.
        return False
    return candidate.likeness(other) >= SAME_FACT
