"""Quotes that may contradict each other: nearly the same words, but another figure or a denial."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from storm.evidence.candidates import Candidate, cosine, unit
from storm.evidence.claims import Claim
from storm.evidence.notes import note
from storm.evidence.quantities import figures, quantities
from storm.evidence.words import STOP_WORDS, split_sentences, terms, words
from storm.records import Evidence

ALIKE = 0.3
MOST_FIGURES = 3
_YEAR = re.compile(r"\b(?:1[5-9]|20)\d\d\b(?! [a-z]+s\b)")
_WHEN = re.compile(
    r"\b(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\b\.?(?: \d\d?\b)?"
    rf"|\b(?:[Vv]ersion |[Rr]elease |v)\d[\d.]*|\bQ[1-4]\b|{_YEAR.pattern}"
)
_ROUGHLY = re.compile(
    r"\b(?:at least|more than|nearly|approximately)\b|\b(?:over|about|around) \W?\d", re.IGNORECASE
)
_NO_FIGURE = ("one", "hundred", "thousand", "million", "billion")  # on their own
_DENIAL = re.compile(r"\b(?:not|never|cannot)\b|n['’]t\b", re.IGNORECASE)


class Dispute(NamedTuple):
    """The sides speak of one thing, and so contradict each other, if any of `claims` holds."""

    sides: tuple[Evidence, Evidence]
    about: str
    claims: tuple[Claim, ...]


def _measures(sentence: str) -> dict[str, set[str]]:
    """The figures beside each word that can name what they count: "4096 slots", "port 9443"."""
    found: dict[str, set[str]] = {}
    tokens = words(_WHEN.sub("", sentence))
    for i, token in enumerate(tokens):
        if token not in _NO_FIGURE and (value := figures(token)):
            after = terms(" ".join(tokens[i + 1 : i + 3]))
            before = terms(" ".join(tokens[max(0, i - 4) : i]))[-1:]
            for name in [*after, *before]:
                if not figures(name):
                    found.setdefault(name, set()).update(value)
    return found


def _other_things(one: str, other: str) -> bool:
    """Whether they speak of different times, or of "the free plan" and "the team plan"."""
    times = [set(_WHEN.findall(text)) for text in (one, other)]
    if all(times) and times[0] != times[1]:
        return True
    kinds = []
    for text, rest in ((one, other), (other, one)):
        tokens, theirs = words(text), set(words(rest))
        kinds.append(
            {
                noun
                for article, kind, noun in zip(tokens, tokens[1:], tokens[2:], strict=False)
                if article in ("the", "a", "each") and kind not in theirs and not figures(kind)
            }
            - STOP_WORDS
        )
    return bool(kinds[0] & kinds[1])


def _swapped(text: str, own: set[str], rival: str, rivals: set[str]) -> str:
    """`text` with its own figure replaced by the one that `rival` gives."""
    old, new = (
        next((q.written for q in quantities(source) if q.value in values), "")
        for source, values in ((text, own), (rival, rivals))
    )
    return re.sub(rf"(?<!\w){re.escape(old)}(?!\w)", lambda _: new, text, count=1, flags=re.I)


def _reconciled(one: str, other: str, alike: float) -> tuple[str, tuple[Claim, ...]] | None:
    """What two sentences seem to disagree on, and each of them as if they agreed."""
    if _other_things(one, other):
        return None
    ours, theirs = _measures(one), _measures(other)
    undated = [_WHEN.sub("", text) for text in (one, other)]
    # Bare digits too, so that "EF3" agrees with "EF-3", and "$1m" with "$1 million".
    stated = [figures(text) | set(re.findall(r"\d+", text.replace(",", ""))) for text in undated]
    # An estimate agrees with many figures, and in a list of them none can be told from the next.
    exact = not _ROUGHLY.search(f"{one} {other}") and max(map(len, stated)) <= MOST_FIGURES
    for name in ours if exact else ():
        if name in theirs and not ours[name] & stated[1] and not theirs[name] & stated[0]:
            return next((word for word in words(one) if terms(word) == [name]), name), (
                Claim(text=_swapped(one, ours[name], other, theirs[name]), quotes=(other,)),
                Claim(text=_swapped(other, theirs[name], one, ours[name]), quotes=(one,)),
            )
    if bool(_DENIAL.search(one)) != bool(_DENIAL.search(other)) and alike > 0.8:
        plain = [" ".join(_DENIAL.sub("", text).split()) for text in (one, other)]
        return "whether this is so", (Claim(text=plain[0], quotes=(plain[1],)),)
    return None


def disputes(used: Sequence[Candidate], others: Sequence[Candidate]) -> list[Dispute]:
    """For quotes in use, the likeliest rival from another document, the closest pairs first."""
    wording = {
        c: unit({term: weight for term, weight in c.vector.items() if not term[0].isdigit()})
        for c in (*others, *used)
        if c.evidence.kind != "code"
    }
    found = []
    for one in filter(wording.get, used):
        for other in filter(wording.get, others):
            alike = cosine(wording[one], wording[other])
            if alike >= ALIKE and one.evidence.url != other.evidence.url:
                ours, theirs = (split_sentences(note(c.evidence))[-1] for c in (one, other))
                if reconciled := _reconciled(ours, theirs, alike):
                    found.append((alike, Dispute((one.evidence, other.evidence), *reconciled)))
    closest: list[Dispute] = []
    for _, dispute in sorted(found, key=lambda entry: -entry[0]):
        if not any(set(dispute.sides) & set(earlier.sides) for earlier in closest):
            closest.append(dispute)
    return closest
