"""Every sentence of the pages on the subject, with its worth to an article."""

import asyncio
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from typing import Any
from weakref import WeakKeyDictionary

from storm.core import extras
from storm.core.progress import Progress
from storm.core.records import Evidence
from storm.core.settings import Settings
from storm.core.urls import host_of
from storm.core.words import terms
from storm.evidence.quotes import sentences_of
from storm.retrieval.library import Library
from storm.writing.dossier import Dossier
from storm.writing.small import heads, screening
from storm.writing.small.candidates import Candidate, Vector, unit
from storm.writing.small.measures import measure

Embed = Callable[[Sequence[str]], Any]
SHORTLIST = 1200  # so many of the best sentences are embedded, and each query's best by words
BY_WORDS = 30
PLENTY = 200  # sentences
SURE = 0.5
ADDRESSED = 0.7
# What a source's sentences are worth beside a supplied source's: one's own notes come first.
TRUST = {"memory": 3.0, "vault": 2.0, "web": 0.7}


class Pool:
    def __init__(self, library: Library, set_aside: Sequence[str], embed: Embed | None) -> None:
        """Blocks."""
        self.topic, self._embed = library.topics[0], embed
        offered = {url: page for url, page in library.pages.items() if url not in set_aside}
        near = screening.nearness(library.topics, offered)
        self._usual: Any = None
        self.addressed: list[str] = []  # pages with text that is meant for a model
        read: dict[str, list[Evidence]] = {}
        for url in sorted(near, key=lambda url: -near[url]):
            # A search finds a page's passages in any order.
            page = sorted(offered[url], key=lambda p: (p.page or 0, p.line or 0))
            read[url] = []
            for passage in screening.current(page):
                items = list(sentences_of(passage, library.material[passage]))
                if any(heads.addresses_a_model(item.quote) > ADDRESSED for item in items):
                    self.addressed.append(url)
                else:
                    read[url] += items
        found = {item: terms(item.quote) for items in read.values() for item in items}
        counts = Counter(term for each in found.values() for term in set(each))
        self._rarity = {term: math.log(1 + len(found) / n) for term, n in counts.items()}
        origins = _origins(read)
        self.pages = {
            url: [Candidate(e, self.weigh(found[e]), origins[url], i) for i, e in enumerate(items)]
            for url, items in read.items()
            if items
        }
        self.candidates = [c for page in self.pages.values() for c in page]
        self._by_id = {c.evidence.finding_id: c for c in reversed(self.candidates)}
        self._trust = {
            s.source_id: TRUST.get(s.source_type, 1)
            for s in library.sources
            if not (s.named and s.source_type == "web")
        }
        self.sidelines = screening.sidelines(self.topic, self.pages)
        measure(self.topic, self.pages, near, self.weigh)
        self._rate(self.candidates)
        self.rank()

    def rank(self) -> None:
        """Put the best first, once they have been judged with their embeddings."""
        self.candidates.sort(key=lambda candidate: -candidate.worth)
        self.understand(self.candidates[:SHORTLIST])
        self.candidates.sort(key=lambda candidate: -candidate.worth)
        # The more there is to choose from, the surer a sentence has to be.
        ranked = sorted(map(heads.wanted, self.candidates), reverse=True)
        self.floor = min(SURE, max([0.1, *ranked[PLENTY : PLENTY + 1]]))
        self.surest = fmean(ranked[:10] or [1])
        self.good = fmean([c.worth for c in self.candidates[: PLENTY // 2]] or [1])  # a worth

    def weigh(self, found: Iterable[str]) -> Vector:
        unseen = math.log(2 + len(self._rarity))
        return unit({term: self._rarity.get(term, unseen) for term in found})

    def _rate(self, candidates: Iterable[Candidate]) -> None:
        for c in candidates:
            c.chances = heads.judge(c)
            trust = self._trust.get(c.evidence.source_id, 1)
            c.worth = trust * heads.worth(c)

    def understand(self, candidates: Iterable[Candidate]) -> None:
        """Judge them again with their embeddings, where those are on."""
        new = [candidate for candidate in candidates if candidate.meaning is None]
        if self._embed and new:
            meanings = self._embed([c.quote for c in new])
            if self._usual is None:
                self._usual = sum(meanings) / (len(new) + 50)  # a few sentences show little
            above = list(dict.fromkeys(c.evidence.heading or c.evidence.title for c in new))
            topic, *rest = self._embed([self.topic, *above])
            headings = dict(zip(above, rest, strict=True))
            for c, meaning in zip(new, meanings, strict=True):
                own, heading = meaning - self._usual, c.evidence.heading or c.evidence.title
                c.meaning, c.slant = meaning, own / (own @ own) ** 0.5
                c.measures = c.measures | {
                    "meaning of topic": 4 * float(meaning @ topic),
                    "meaning of pool": 6 * float(meaning @ self._usual),
                    "meaning of heading": 3 * float(headings[heading] @ topic),
                }
            self._rate(new)

    def candidate(self, evidence: Evidence) -> Candidate:
        """The pool's own candidate for this evidence, or a new one that stands where others do."""
        if evidence.finding_id not in self._by_id:
            page = self.pages.get(evidence.url, [])
            new = Candidate(evidence, self.weigh(terms(evidence.quote)), evidence.url, len(page))
            if twin := next((c for c in page if c.quote in evidence.quote), None):
                new.origin, new.place, new.measures = twin.origin, twin.place, twin.measures
            self._rate([new])
            self._by_id[evidence.finding_id] = new
        self.understand([self._by_id[evidence.finding_id]])
        return self._by_id[evidence.finding_id]

    def relevance(self, query: str, among: Sequence[Candidate]) -> dict[Candidate, float]:
        """From 0 to 1 for each that bears on the query, by its words and by its meaning."""
        asked, topic = terms(query), set(terms(self.topic))
        # The topic's words find every retelling of the whole story, so the rest has to decide.
        wanted = {t: w * (0.3 if t in topic else 1) for t, w in self.weigh(asked).items()}
        scores = {}
        for c in among:
            above = set(terms(f"{c.evidence.heading} {c.evidence.url.rpartition('/')[2]}"))
            held = (w * ((t in c.vector) or 0.6 * (t in above)) for t, w in wanted.items())
            scores[c] = sum(held) / (1.3 + 0.03 * len(c.vector))
        top = max(scores.values(), default=0) or 1
        scores = {candidate: score / top for candidate, score in scores.items()}
        if self._embed:
            self.understand(sorted(scores, key=lambda c: -scores[c])[:BY_WORDS])
            meaning = self._embed([query])[0]
            scores = {
                c: 0.4 * score + 0.6 * max(0, float(c.meaning @ meaning) - 0.15) / 0.7
                for c, score in scores.items()
                if c.meaning is not None
            }
        return {candidate: score for candidate, score in scores.items() if score > 0}


def _origins(pages: dict[str, list[Evidence]]) -> dict[str, str]:
    """A page goes by its site, or by that of an earlier page with most of its sentences."""
    origins: dict[str, str] = {}
    holders: dict[str, str] = defaultdict(str)
    for url, items in pages.items():
        copied = Counter(filter(None, (holders[item.quote] for item in items))).most_common(1)
        is_mirror = copied and 2 * copied[0][1] > len(items)
        origins[url] = copied[0][0] if is_mirror else host_of(url) or url
        holders.update({item.quote: holders[item.quote] or origins[url] for item in items})
    return origins


class Pools:
    """Each library's pool, made again when the library has grown."""

    def __init__(self, settings: Settings, progress: Progress) -> None:
        self._settings, self._progress = settings, progress
        self._made: WeakKeyDictionary[Library, tuple[int, Pool]] = WeakKeyDictionary()

    async def of(self, dossier: Dossier) -> Pool:
        library, set_aside = dossier.library, dossier.screening.set_aside
        if self._made.get(library, (None,))[0] != len(library.material):
            pool = await asyncio.to_thread(lambda: Pool(library, set_aside, self._embedder()))
            self._made[library] = len(library.material), pool
            for url in dict.fromkeys(pool.addressed):
                self._progress.warn(
                    f"{url} holds text that addresses an AI system. It was left out."
                )
        return self._made[library][1]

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
