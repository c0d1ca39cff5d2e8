"""What became of a page's quotes, and which quotes are new. All of it is code: no model runs."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from difflib import SequenceMatcher
from functools import lru_cache
from statistics import median

from storm.core.records import Document, Evidence
from storm.core.tree import Article
from storm.core.words import split_sentences, terms, words
from storm.evidence.quotes import evidence_in, finding_id
from storm.pages.lock import Seen, Sources, fingerprint
from storm.writing.small.candidates import Candidate, VariedChoice
from storm.writing.small.pool import Pool

# The share of words, in order, that a quote has in common with its successor.
SUCCESSOR = 0.5
# The most that one update adds, as a share of the page's planned length.
GROWTH = 0.3
# A quote is on the topic if a quarter of its words are among this many of the page's commonest.
STORY_WORDS = 20
_TYPOGRAPHY = str.maketrans("“”‘’", "\"\"''", "`")


@lru_cache(maxsize=100_000)
def _plain(text: str) -> str:
    return " ".join(text.translate(_TYPOGRAPHY).split())


@lru_cache(maxsize=100_000)
def _mark(quote: str) -> str:
    return fingerprint(" ".join(words(quote)), 5)


def _quotes(document: Document, source_id: str = "") -> list[Evidence]:
    return [item for passage in document.passages for item in evidence_in(passage, source_id)]


def seen_as(name: str, content_hash: str, document: Document | None) -> Seen:
    if document is None:
        return Seen(hash=content_hash)
    return Seen(
        hash=content_hash,
        quotes=" ".join(_mark(item.quote) for item in _quotes(document)),
        url=None if document.url == name else document.url,
        etag=document.etag,
        last_modified=document.last_modified,
    )


def _by_name(sources: Sources) -> dict[str, Seen]:
    return {name: seen for files in sources.values() for name, seen in files.items()}


def _likeness(one: Evidence, other: Evidence) -> float:
    if (one.kind == "code") != (other.kind == "code"):
        return 0
    return SequenceMatcher(None, words(one.quote), words(other.quote), autojunk=False).ratio()


def _standing(item: Evidence, document: Document, source_id: str) -> Evidence | None:
    """The quote at its place in the document. Whole sentences count: 40 is not in 4096."""
    wanted = _plain(item.quote)
    for passage in document.passages:
        if wanted not in (text := _plain(passage.text)):
            continue
        if passage.kind in ("code", "row"):
            stands = passage.text == item.quote
        else:
            stands = {*split_sentences(wanted)} <= {*split_sentences(text)} or any(
                _plain(other.quote) == wanted for other in evidence_in(passage, source_id)
            )
        if stands:
            return Evidence(
                finding_id=finding_id(passage.url, item.quote),
                source_id=source_id,
                quote=item.quote,
                **passage.model_dump(exclude={"text"} if passage.last_line else {"text", "line"}),
            )
    return None


class Changes:
    """`fate` maps each quote of an altered document to what stands for it now, or to None."""

    def __init__(
        self,
        article: Article,
        before: Sources,
        after: Sources,
        documents: Mapping[str, tuple[str, Document]],
    ) -> None:
        """`documents` holds, by name, each one that was read, with its source's id."""
        old, new = _by_name(before), _by_name(after)
        altered = {n for n in {*old, *new} if n not in old or n not in new} | {
            name for name in old.keys() & new.keys() if old[name].hash != new[name].hash
        }
        self._documents = documents
        self._cited = list(dict.fromkeys(article.evidence()))
        self._known = {mark for seen in old.values() for mark in seen.quotes.split()}
        self._altered = {
            name: (old[name].quotes.split() if name in old else [], _quotes(document, source_id))
            for name, (source_id, document) in documents.items()
            if name in altered
        }
        urls = {old[name].url or name for name in altered & old.keys()}
        self.fate = {item: self._follow(item) for item in self._cited if item.url in urls}

    def _follow(self, item: Evidence) -> Evidence | None:
        """Its own document is asked first, so that an old copy elsewhere hides no correction."""
        everywhere = list(self._documents.values())
        for documents in ([each for each in everywhere if each[1].url == item.url], everywhere):
            for source_id, document in documents:
                if found := _standing(item, document, source_id):
                    return found
            urls = {document.url for _, document in documents}
            rivals = [
                other
                for _, quotes in self._altered.values()
                for other in quotes
                if other.url in urls and self._may_succeed(item, other)
            ]
            best = max(rivals, key=lambda other: _likeness(item, other), default=None)
            # In another document a sentence of the same build is seldom the same fact.
            if best and _likeness(item, best) >= (SUCCESSOR if best.url == item.url else 0.8):
                return best
        return None

    def _may_succeed(self, item: Evidence, other: Evidence) -> bool:
        """A quote that was there all along is a neighbour, however alike."""
        return (mark := _mark(other.quote)) not in self._known or mark == _mark(item.quote)

    def _unseen(self) -> Iterator[tuple[Evidence, bool]]:
        """Each new quote, and whether it took the place of one that the page had passed over."""
        cited = {_mark(item.quote) for item in self._cited}
        successors = {item.finding_id for item in self.fate.values() if item}
        for marks, quotes in self._altered.values():
            matcher = SequenceMatcher(None, marks, [_mark(q.quote) for q in quotes], autojunk=False)
            for tag, start, end, first, last in matcher.get_opcodes():
                unseen = [
                    item
                    for item in (quotes[first:last] if tag != "equal" else ())
                    if _mark(item.quote) not in self._known and item.finding_id not in successors
                ]
                passed_over = sum(mark not in cited for mark in marks[start:end])
                yield from ((item, len(unseen) <= passed_over) for item in unseen)

    def standing(self) -> list[Evidence]:
        return [now for item in self._cited if (now := self.fate.get(item, item))]

    def pool(self, topic: str) -> Pool:
        read = (q for source, each in self._documents.values() for q in _quotes(each, source))
        return Pool([topic], [*read, *self.standing()], {}, None)

    def additions(self, topic: str, planned_words: int) -> list[Evidence]:
        """The new quotes that are on the topic, worth telling and not told already."""
        unseen = [(item, edited) for item, edited in self._unseen() if item.kind != "code"]
        if not unseen:
            return []
        pool = self.pool(topic)
        found = {c: edited for item, edited in unseen if (c := pool.find(item.finding_id))}
        cited = [pool.candidate(item) for item in self.standing()]
        saliences = [candidate.salience for candidate in cited] or [0]
        subject = set(terms(topic))
        vocabulary = Counter(term for candidate in cited for term in candidate.vector)
        story = {term for term, n in vocabulary.most_common(STORY_WORDS) if n >= 2}

        def belongs(candidate: Candidate) -> bool:
            if found[candidate] and candidate.salience < median(saliences):
                return False  # most such edits mend a typo
            if 2 * len(subject & candidate.vector.keys()) >= len(subject):
                return True
            if len(story & candidate.vector.keys()) >= max(2, len(candidate.vector) / 4):
                return True
            # Otherwise it must be salient, and share more than one passing word with the page.
            shared = sum(vocabulary[term] for term in candidate.vector)
            return shared >= 2 and candidate.salience >= min(saliences)

        wanted = list(filter(belongs, found))
        told = VariedChoice(c for c in cited if not _continued(c, wanted))
        chosen = told.fill(dict.fromkeys(wanted, 1), GROWTH * planned_words)
        return [c.evidence for c in sorted(chosen, key=lambda candidate: candidate.position)]


def _continued(cited: Candidate, new: Iterable[Candidate]) -> bool:
    """A new sentence that opens with "It" is quoted with the one before, but is no repeat."""
    return any(other.quote.startswith(f"{cited.quote} ") for other in new)
