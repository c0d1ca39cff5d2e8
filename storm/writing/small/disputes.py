"""Quotes that may contradict each other: nearly the same words, but another figure or a denial."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from storm.core.records import Evidence
from storm.core.words import STOP_WORDS, split_sentences, terms, words
from storm.evidence.claims import Claim
from storm.evidence.negation import NOT, is_negated
from storm.evidence.quantities import figures, quantities
from storm.writing.small.candidates import Candidate, Lookup, unit
from storm.writing.small.notes import WEEKDAY, note

ALIKE = 0.3
NEAR = 0.15
DENIED = 0.9  # a "not" contradicts only what is otherwise nearly the same
MOST_FIGURES = 3
_YEAR = re.compile(r"\b(?:1[5-9]|20)\d\d\b(?! [a-z]+s\b)")
_WHEN = re.compile(
    r"\b(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\b\.?(?: \d\d?\b)?"
    rf"|\b(?:[Vv]ersion |[Rr]elease |v)\d[\d.]*|\bQ[1-4]\b|{_YEAR.pattern}"
)
_ROUGHLY = re.compile(
    r"\b(?:at least|more than|nearly|approximately)\b|\b(?:over|about|around) \W?\d", re.IGNORECASE
)
# "The families of two workers" and "five of the workers" count a part.
_SOME_OF = re.compile(r"(?<=[^s]s) of \w+|\w+ of (?=the|those|them)")
_FOOTNOTE = re.compile(r"^\d+ (?=[A-Z])")
_NO_FIGURE = ("one", "hundred", "thousand", "million", "billion")  # on their own
_EARLY = re.compile(
    r"\b(?:at least|so far|initial(?:ly)?|preliminary|early (?:reports?|estimates?)|today|tonight"
    rf"|{WEEKDAY})\b",
    re.IGNORECASE,
)


_figures = lru_cache(maxsize=8192)(figures)  # of one word


class Dispute(NamedTuple):
    """The sides speak of one thing, and so contradict each other, if any of `claims` holds."""

    sides: tuple[Evidence, Evidence]
    about: str
    claims: tuple[Claim, ...]


@lru_cache(maxsize=4096)
def _measures(sentence: str) -> dict[str, set[str]]:
    """The figures beside each word that can name what they count: "4096 slots", "port 9443"."""
    found: dict[str, set[str]] = {}
    tokens = words(_SOME_OF.sub("", _WHEN.sub("", _FOOTNOTE.sub("", sentence))))
    for i, token in enumerate(tokens):
        if token not in _NO_FIGURE and (value := _figures(token)):
            after = terms(" ".join(tokens[i + 1 : i + 3]))
            before = terms(" ".join(tokens[max(0, i - 4) : i]))[-1:]
            for name in [*after, *before]:
                if not _figures(name):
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
    ours, theirs = _measures(one), _measures(other)
    if (ours.keys().isdisjoint(theirs) and alike <= DENIED) or _other_things(one, other):
        return None
    undated = [_WHEN.sub("", text) for text in (one, other)]
    # Bare digits too, so that "EF3" agrees with "EF-3", and "$1m" with "$1 million".
    stated = [figures(text) | set(re.findall(r"\d+", text.replace(",", ""))) for text in undated]
    # An estimate agrees with many figures, and in a list of them none can be told from the next.
    exact = not _ROUGHLY.search(f"{one} {other}") and max(map(len, stated)) <= MOST_FIGURES
    for name in ours if exact else ():
        differs = name in theirs and ours[name].isdisjoint(theirs[name])
        if differs and not ours[name] & stated[1] and not theirs[name] & stated[0]:
            return next((word for word in words(one) if terms(word) == [name]), name), (
                Claim(text=_swapped(one, ours[name], other, theirs[name]), quotes=(other,)),
                Claim(text=_swapped(other, theirs[name], one, ours[name]), quotes=(one,)),
            )
    if is_negated(one) != is_negated(other) and alike > DENIED:
        plain = [" ".join(NOT.sub("", text).split()) for text in (one, other)]
        return "whether this is so", (Claim(text=plain[0], quotes=(plain[1],)),)
    return None


def disputes(used: Sequence[Candidate], others: Sequence[Candidate]) -> list[Dispute]:
    """For quotes in use, the likeliest rival from another document, the closest pairs first."""
    wording = {
        c: unit({term: weight for term, weight in c.vector.items() if not term[0].isdigit()})
        for c in (*others, *used)
        if c.evidence.kind != "code"
    }
    near = Lookup({c: wording[c] for c in others if c in wording})
    found = []
    for one in filter(wording.get, used):
        for other, alike in near(wording[one], ALIKE).items():
            if one.evidence.url != other.evidence.url:
                ours, theirs = (split_sentences(note(c.evidence))[-1] for c in (one, other))
                if reconciled := _reconciled(ours, theirs, alike):
                    found.append((alike, Dispute((one.evidence, other.evidence), *reconciled)))
    closest: list[Dispute] = []
    for _, dispute in sorted(found, key=lambda entry: -entry[0]):
        if not any(set(dispute.sides) & set(earlier.sides) for earlier in closest):
            closest.append(dispute)
    return closest


def overtaken(used: Sequence[Candidate], others: Sequence[Candidate]) -> list[Evidence]:
    """Quotes worded as breaking news, whose figure a later page or most other sources replace."""
    lookup, found = Lookup({c: c.vector for c in others}), []
    for one in used:
        ours = _measures(note(one.evidence)) if _EARLY.search(one.quote) else {}
        # Counts grow from report to report. A length or an age is more often of another thing.
        counts = {q.value for q in quantities(one.quote) if not q.unit} if ours else set()
        ours = {name: values for name, values in ours.items() if values <= counts}
        near = lookup(one.vector, NEAR) if ours else {}
        for name, values in ours.items():
            same = {one.origin}
            rivals: dict[str, list[Candidate]] = defaultdict(list)
            for other in near:
                theirs = _measures(note(other.evidence)).get(name, set())
                if theirs & values:
                    same.add(other.origin)
                elif theirs and not (
                    figures(other.quote) & values or _other_things(one.quote, other.quote)
                ):
                    for value in theirs - figures(one.quote):
                        rivals[value].append(other)
            if any(_replace(one, len(same), rival) for rival in rivals.values()):
                found.append(one.evidence)
                break
    return found


def _replace(early: Candidate, support: int, rivals: Sequence[Candidate]) -> bool:
    date = early.evidence.date
    if date and any(
        (rival.evidence.date or "") > date and not _ROUGHLY.search(rival.quote) for rival in rivals
    ):
        return support == 1
    return len({rival.origin for rival in rivals}) >= 3 * support
