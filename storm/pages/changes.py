"""What became of a page's quotes, and which quotes are new. All of it is code: no model runs."""

from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from functools import lru_cache

from storm.core.records import OVERTAKEN, Document, Evidence, Passage
from storm.core.tree import Article
from storm.core.words import split_sentences, words
from storm.evidence.quotes import evidence_in, finding_id
from storm.pages.lock import Seen, Sources, fingerprint
from storm.retrieval.repository import is_parsed

# The share of words, in order, that a quote has in common with its successor.
SUCCESSOR = 0.5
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


def _may_hold(passage: Passage | Evidence, item: Evidence) -> bool:
    """Code repeats itself, and the same lines in another definition are another fact."""
    return not (item.last_line and is_parsed(item.url)) or passage.heading == item.heading


def _at(passage: Passage, item: Evidence, source_id: str) -> Evidence:
    return Evidence(
        finding_id=finding_id(passage.url, item.quote),
        source_id=source_id,
        quote=item.quote,
        **passage.model_dump(exclude={"text"} if passage.last_line else {"text", "line"}),
    )


def _recut(item: Evidence, document: Document) -> Passage | None:
    """The lines of a quote that is no passage any more, because its code is now cut elsewhere."""
    code = [p for p in document.passages if p.kind == "code" and _may_hold(p, item)]
    if item.kind != "code":  # a comment inside a function
        wanted = f" {' '.join(words(item.quote))} "
        found = next((p for p in code if wanted in f" {' '.join(words(p.text))} "), None)
        return found and found.model_copy(update={"kind": item.kind})
    rows = [
        (row.strip(), number, passage)
        for passage in code
        for number, row in enumerate(passage.text.split("\n"), passage.line or 1)
        if row.strip()
    ]
    own, texts = (
        [row.strip() for row in item.quote.split("\n") if row.strip()],
        [r[0] for r in rows],
    )
    for at, (text, first, passage) in enumerate(rows):
        if [text] == own[:1] and texts[at : at + len(own)] == own:
            return passage.model_copy(
                update={"line": first, "last_line": rows[at + len(own) - 1][1]}
            )
    return None


def _standing(item: Evidence, document: Document, source_id: str) -> Evidence | None:
    """The quote at its place in the document. Whole sentences count: 40 is not in 4096."""
    wanted = _plain(item.quote)
    for passage in document.passages:
        if wanted not in (text := _plain(passage.text)) or not _may_hold(passage, item):
            continue
        if passage.kind in ("code", "row"):
            stands = passage.text == item.quote
        else:
            stands = {*split_sentences(wanted)} <= {*split_sentences(text)} or any(
                _plain(other.quote) == wanted for other in evidence_in(passage, source_id)
            )
        if stands:
            return _at(passage, item, source_id)
    is_same_code = document.url == item.url and is_parsed(item.url)
    found = _recut(item, document) if is_same_code else None
    return _at(found, item, source_id) if found else None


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
                    is_undone = OVERTAKEN in found.heading and OVERTAKEN not in item.heading
                    return None if is_undone else found
            urls = {document.url for _, document in documents}
            rivals = [
                other
                for _, quotes in self._altered.values()
                for other in quotes
                if other.url in urls and _may_hold(other, item) and self._may_succeed(item, other)
            ]
            best = max(rivals, key=lambda other: _likeness(item, other), default=None)
            # In another document a sentence of the same build is seldom the same fact.
            if best and _likeness(item, best) >= (SUCCESSOR if best.url == item.url else 0.8):
                return best
        return None

    def _may_succeed(self, item: Evidence, other: Evidence) -> bool:
        """A quote that was there all along is a neighbour, however alike."""
        return (mark := _mark(other.quote)) not in self._known or mark == _mark(item.quote)

    def unseen(self) -> Iterator[tuple[Evidence, bool]]:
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

    def quotes(self) -> list[Evidence]:
        """All that the sources say now."""
        read = (q for source, each in self._documents.values() for q in _quotes(each, source))
        return list(dict.fromkeys([*read, *self.standing()]))
