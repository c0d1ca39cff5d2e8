"""Every quote on the topic that a run has read, ranked against a query by words and meaning."""

import asyncio
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice
from weakref import WeakKeyDictionary

from storm.core import extras
from storm.core.progress import Progress
from storm.core.records import Evidence
from storm.core.settings import Settings
from storm.core.urls import host_of
from storm.core.words import terms
from storm.evidence.quotes import evidence_in
from storm.retrieval.library import Library
from storm.writing.dossier import Dossier
from storm.writing.small import salience
from storm.writing.small.candidates import (
    SALIENCE_WEIGHT,
    Candidate,
    Embed,
    VariedChoice,
    Vector,
    unit,
)
from storm.writing.small.conventions import Conventions

# Only so many of the most salient quotes, and each query's best by words, are embedded.
SHORTLIST = 1500
BY_WORDS = 30
# What a source's quotes are worth beside a supplied source's: one's own notes come first.
TRUST = {"memory": 3.0, "vault": 2.0, "search": 0.7}


class Pool:
    def __init__(
        self,
        topics: Sequence[str],
        evidence: Iterable[Evidence],
        kinds: dict[str, str],
        embed: Embed | None,
    ) -> None:
        """`kinds` gives the kind of each source id, as in `TRUST`. Blocks."""
        self.topic, self._embed = topics[0], embed
        unique: dict[str, tuple[Evidence, list[str]]] = {}
        documents: dict[str, set[str]] = defaultdict(set)
        for item in evidence:
            found = terms(item.quote)
            if key := " ".join(item.quote.casefold().split()) if found else "":
                documents[item.url].add(key)
                unique.setdefault(key, (item, found))
        counts = Counter(term for _, found in unique.values() for term in set(found))
        self._rarity = {term: math.log(1 + len(unique) / n) for term, n in counts.items()}
        self._origins = salience.origins(documents, {url: host_of(url) for url in documents})
        everything = [
            Candidate(item, self._weigh(found), self._origins[item.url], position)
            for position, (item, found) in enumerate(unique.values())
        ]
        self._positions = len(everything)
        self.candidates = salience.on_topic(topics, everything, self._rarity)
        salience.place_near(self.topic, self.candidates)
        for candidate in self.candidates:
            candidate.salience *= TRUST.get(kinds.get(candidate.evidence.source_id, "search"), 1)
        self.candidates.sort(key=lambda candidate: -candidate.salience)
        self._shortlist = set(self.candidates[:SHORTLIST])
        shortlist = self.candidates[:SHORTLIST]
        self._understand(shortlist)
        self.conventions = Conventions(self.topic, shortlist[:100], embed)
        self._refine(shortlist, self.candidates[SHORTLIST:])
        self.candidates.sort(key=lambda candidate: -candidate.salience)
        self._by_id = {candidate.evidence.finding_id: candidate for candidate in self.candidates}
        self._holders = defaultdict(list)
        for candidate in self.candidates:
            for term in {*candidate.vector, *terms(candidate.evidence.heading)}:
                self._holders[term].append(candidate)

    def _refine(self, shortlist: Sequence[Candidate], rest: Sequence[Candidate]) -> None:
        """Weigh the best quotes against each other, which would take too long for all."""
        salience.corroborate(shortlist)
        if self._embed and shortlist:
            salience.corroborate_meaning(shortlist)
        for candidate in shortlist:
            fit = max(self.conventions.fits(candidate).values())
            candidate.salience *= math.exp(1.6 * min(fit, 0.45))
        for candidate in rest:
            candidate.salience *= 0.1

    def _weigh(self, found: Iterable[str]) -> Vector:
        unseen = math.log(2 + len(self._rarity))
        return unit({term: self._rarity.get(term, unseen) for term in found})

    def _understand(self, candidates: Sequence[Candidate]) -> None:
        new = [candidate for candidate in candidates if candidate.meaning is None]
        if self._embed and new:
            for candidate, meaning in zip(new, self._embed([c.quote for c in new]), strict=True):
                candidate.meaning = meaning

    def find(self, finding_id: str) -> Candidate | None:
        return self._by_id.get(finding_id)

    def candidate(self, evidence: Evidence) -> Candidate:
        """The pool's own candidate for this evidence, or a new one of middling salience."""
        if evidence.finding_id not in self._by_id:
            middling = self.candidates[len(self.candidates) // 2].salience if self.candidates else 1
            origin = self._origins.get(evidence.url, evidence.url)
            vector = self._weigh(terms(evidence.quote))
            self._by_id[evidence.finding_id] = Candidate(
                evidence, vector, origin, self._positions, middling
            )
            self._positions += 1
        self._understand([self._by_id[evidence.finding_id]])
        return self._by_id[evidence.finding_id]

    def relevance(self, queries: Sequence[str]) -> dict[Candidate, float]:
        """From 0 to 1 for each quote that bears on any of the queries: BM25, with embeddings."""
        best: dict[Candidate, float] = defaultdict(float)
        for query in queries:
            scores: dict[Candidate, float] = defaultdict(float)
            for term in dict.fromkeys(terms(query)):
                for candidate in self._holders.get(term, ()):
                    weight = self._rarity.get(term, 1) * (1 if term in candidate.vector else 0.5)
                    scores[candidate] += weight / (1.3 + 0.9 * len(candidate.vector) / 15)
            top = max(scores.values(), default=1)
            scores = {candidate: score / top for candidate, score in scores.items()}
            if self._embed:
                worded = sorted(scores, key=lambda candidate: -scores[candidate])[:BY_WORDS]
                self._understand(worded)
                meaning = self._embed([query])[0]
                scores = {
                    c: 0.4 * scores.get(c, 0)
                    + 0.6 * max(0, float(c.meaning @ meaning) - 0.15) / 0.7
                    for c in self.candidates
                    if c in worded or c in self._shortlist
                }
            for candidate, score in scores.items():
                best[candidate] = max(best[candidate], score)
        return {candidate: score for candidate, score in best.items() if score > 0}

    def best(
        self, queries: Sequence[str], count: int, told: VariedChoice | None = None
    ) -> list[Candidate]:
        """The quotes that answer the queries most directly, and that `told` lacks."""
        values = {c: r**4 * c.salience**0.5 for c, r in self.relevance(queries).items()}
        return list(islice((told or VariedChoice()).choose(values), count))

    def around(self, queries: Sequence[str], count: int, told: VariedChoice) -> list[Candidate]:
        """The most salient quotes near the queries that `told` lacks."""
        relevance = self.relevance(queries)
        near = {*relevance, *self._shortlist}
        values = {c: (0.15 + relevance.get(c, 0)) * c.salience**SALIENCE_WEIGHT for c in near}
        return list(islice(told.choose(values), count))


class Pools:
    """Each library's pool, made again when the library has grown."""

    def __init__(self, settings: Settings, progress: Progress) -> None:
        self._settings, self._progress = settings, progress
        self._made: WeakKeyDictionary[Library, tuple[int, Pool]] = WeakKeyDictionary()

    async def of(self, dossier: Dossier) -> Pool:
        library = dossier.library
        if self._made.get(library, (None,))[0] != len(library.material):
            self._made[library] = (
                len(library.material),
                await asyncio.to_thread(self._pool, dossier),
            )
        return self._made[library][1]

    def _pool(self, dossier: Dossier) -> Pool:
        library, set_aside = dossier.library, dossier.screening.set_aside
        evidence = [
            item
            for passage, source_id in library.material.items()
            if passage.url not in set_aside
            for item in evidence_in(passage, source_id)
        ]
        kinds = {
            s.source_id: s.source_type for s in library.sources if s.named or s.source_type != "web"
        }
        return Pool(library.topics, evidence, kinds, self._embedder())

    def _embedder(self) -> Embed | None:
        wanted = self._settings.embeddings
        if wanted == "off" or (wanted == "auto" and not extras.installed("local")):
            return None
        extras.require("local", "Searching by meaning")
        from storm.retrieval import embeddings

        if not embeddings.is_cached():
            if wanted == "auto" and self._settings.self_hosted:
                return None
            embeddings.download(self._progress)
        return embeddings.embed
