"""What a sentence owes to those before it: it adds something, and what it points at is there."""

from collections.abc import Iterable, Iterator

from storm.core.words import particulars, terms
from storm.evidence.quotes import LEANS_BACK

RETOLD = 0.75  # of a sentence's words
REPEATED = "it repeats an earlier sentence"
ORPHANED = "it leans on a sentence that is not there"


class AlreadySaid:
    """`text in said` tells whether it only says again what an earlier text said."""

    def __init__(self, texts: Iterable[str] = (), common: frozenset[str] = frozenset()) -> None:
        """`common` holds the terms that most of the sources use."""
        self._earlier, self._common = [set(terms(text)) for text in texts], common

    def add(self, text: str) -> None:
        self._earlier.append(set(terms(text)))

    def __contains__(self, text: str) -> bool:
        found = set(terms(text))
        figures = {term for term in found if term[0].isdigit()}
        if any(figures <= e and len(found & e) >= RETOLD * len(found) for e in self._earlier):
            return True
        # Reports of one event retell it in other words, but with no name or figure of their own.
        nearest = max(self._earlier, key=lambda earlier: len(found & earlier), default=set())
        alike = (
            len(found & nearest) >= 0.4 * len(found) and len(found - nearest - self._common) <= 1
        )
        return alike and len(found) > 5 and particulars(text) <= set().union(*self._earlier)


def leans_back(text: str) -> bool:
    return bool(LEANS_BACK.match(text))


def orphans(sentences: Iterable[tuple[str, bool]], opening: bool = False) -> Iterator[bool]:
    """For each (text, whether it stays): whether its "He" or "This" follows one that doesn't.

    `opening` says that nothing stands before the first.
    """
    gap = opening
    for text, stays in sentences:
        yield (is_orphan := stays and gap and leans_back(text))
        gap = is_orphan or not stays
