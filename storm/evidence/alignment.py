"""Which quotes a sentence rests on. Code decides this; a model's own markers count for nothing."""

from collections.abc import Sequence

from storm.core.records import Evidence
from storm.core.words import terms

MOST_QUOTES = 3
LEAST_SHARE = 0.3


def align(sentence: str, evidence: Sequence[Evidence]) -> tuple[Evidence, ...]:
    """The fewest quotes that hold the sentence's words, or none if too few of them are there."""
    wanted = set(terms(sentence))
    missing = set(wanted)
    held = {item: set(terms(item.quote)) for item in evidence}
    chosen: list[Evidence] = []
    while held and len(chosen) < MOST_QUOTES:
        best = max(held, key=lambda item: len(missing & held[item]))
        gained = missing & held.pop(best)
        # One stray word is chance, unless it is a figure.
        if len(gained) < 2 and not any(term[0].isdigit() for term in gained):
            break
        chosen.append(best)
        missing -= gained
    if len(wanted - missing) < LEAST_SHARE * len(wanted):
        return ()
    return tuple(item for item in evidence if item in chosen)


def borne_out(
    sentences: Sequence[str], question: str, evidence: Sequence[Evidence]
) -> dict[str, tuple[Evidence, ...]]:
    """An answer's sentences whose quotes hold half of the words that they add to the question."""
    kept = {}
    for sentence in sentences:
        cited = align(sentence, evidence)
        said = set(terms(sentence)) - set(terms(question))
        if cited and 2 * len(said & set(terms(" ".join(e.quote for e in cited)))) >= len(said):
            kept[sentence] = cited
    return kept
