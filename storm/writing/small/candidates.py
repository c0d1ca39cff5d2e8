"""A source's sentence with what the choice of passages needs to know of it."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from storm.core.records import Evidence
from storm.core.words import STOP_WORDS, particulars, words

Vector = Mapping[str, float]
_NAME = re.compile(r"\b[A-Z][\w-]+(?: [A-Z](?:\.|[\w-]+))*")
_YEAR = re.compile(r"\b(?:1[0-9]|20)\d\d\b")


def unit(weights: Vector) -> Vector:
    length = math.hypot(*weights.values()) or 1
    return {term: weight / length for term, weight in weights.items()}


def cosine(one: Vector, other: Vector) -> float:
    return math.fsum([one[term] * other[term] for term in one.keys() & other.keys()])


def centre(vectors: Iterable[Vector]) -> Vector:
    total: dict[str, float] = defaultdict(float)
    for vector in vectors:
        for term, weight in vector.items():
            total[term] += weight
    return unit(total)


@dataclass(eq=False)
class Candidate:
    evidence: Evidence
    vector: Vector  # its terms, weighted by rarity
    origin: str  # the same for one site's pages and for their mirrors
    place: int = 0  # among its page's sentences
    measures: dict[str, float] = field(default_factory=dict)  # of where it stands, for the heads
    chances: dict[str, float] = field(default_factory=dict)  # what each head makes of it
    time: float = 0  # of what it tells, in years after the subject's usual one
    worth: float = 0  # to an article on the subject
    echoes: tuple["Candidate", ...] = ()  # much the same words from other origins
    surnames: frozenset[str] = frozenset()  # short names that pages first give in full
    meaning: Any = None  # its embedding, where embeddings are on
    slant: Any = None  # that, less what all the pool's sentences have in common

    @property
    def quote(self) -> str:
        return self.evidence.quote

    @property
    def is_code(self) -> bool:
        return self.evidence.kind == "code"

    @cached_property
    def particulars(self) -> frozenset[str]:
        return particulars(self.quote)

    @cached_property
    def length(self) -> int:
        return len(words(self.quote))

    @cached_property
    def year(self) -> int:
        """The first that it names, or 0."""
        return int(found[0]) if (found := _YEAR.search(self.quote)) and not self.is_code else 0

    @cached_property
    def names(self) -> dict[str, bool]:
        """The last word of each name, and whether the name has more."""
        found = (name.split() for name in reversed(_NAME.findall(self.quote)))
        return {n[-1]: any(w.lower() not in STOP_WORDS for w in n[:-1]) for n in found}

    def is_beside(self, other: "Candidate") -> bool:
        """Whether they stand on one page, under one heading."""
        ours, theirs = self.evidence, other.evidence
        return ours.url == theirs.url and ours.heading == theirs.heading

    def likeness(self, other: "Candidate") -> float:
        shared = cosine(self.vector, other.vector)
        if self.meaning is None or other.meaning is None:
            return shared
        return 0.4 * shared + 0.6 * float(self.slant @ other.slant)


class Lookup:
    """Finds the candidates whose words are near a vector, without comparing it with them all."""

    COMMONEST = 300  # a term that more of them hold says little, and costs most

    def __init__(self, candidates: Iterable[Candidate]) -> None:
        holders = defaultdict(list)
        for candidate in candidates:
            for term, weight in candidate.vector.items():
                holders[term].append((candidate, weight))
        self._holders = {t: held for t, held in holders.items() if len(held) < self.COMMONEST}

    def __call__(self, vector: Vector, least: float) -> dict[Candidate, float]:
        shared: dict[Candidate, float] = defaultdict(float)
        for term, weight in vector.items():
            for candidate, theirs in self._holders.get(term, ()):
                shared[candidate] += weight * theirs
        return {candidate: near for candidate, near in shared.items() if near >= least}
