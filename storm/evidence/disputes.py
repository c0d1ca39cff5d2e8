"""Quotes that may contradict each other: nearly the same words, but another figure or a denial."""

import re
from collections.abc import Sequence

from storm.evidence.candidates import Candidate, cosine, unit
from storm.evidence.exact import figures
from storm.evidence.words import STOP_WORDS, split_sentences, terms, words

ALIKE = 0.4
_YEAR = re.compile(r"\b(?:1[5-9]|20)\d\d\b(?! [a-z]+s\b)")
_WHEN = re.compile(
    r"\b(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\b\.?(?: \d\d?\b)?"
    rf"|\b(?:[Vv]ersion |[Rr]elease |v)\d[\d.]*|\bQ[1-4]\b|{_YEAR.pattern}"
)
_ROUGHLY = re.compile(
    r"\b(?:at least|more than|nearly|approximately)\b|\b(?:over|about|around) \W?\d", re.IGNORECASE
)
_DENIAL = re.compile(r"\b(?:not|never|cannot)\b|n['’]t\b", re.IGNORECASE)


def _measures(sentence: str) -> dict[str, set[str]]:
    """The figures beside each word that can name what they count: "4096 slots", "port 9443"."""
    found: dict[str, set[str]] = {}
    tokens = words(_WHEN.sub("", sentence))
    for i, token in enumerate(tokens):
        if token != "one" and (value := figures(token)):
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


def _subject(one: str, other: str, alike: float) -> str | None:
    """The word for what two sentences disagree on, if they seem to."""
    if _other_things(one, other):
        return None
    ours, theirs = _measures(one), _measures(other)
    rough = _ROUGHLY.search(one) or _ROUGHLY.search(other)
    for name in ours:
        if name in theirs and not ours[name] & theirs[name] and not rough:
            return next((word for word in words(one) if terms(word) == [name]), name)
    denied = bool(_DENIAL.search(one)) != bool(_DENIAL.search(other))
    return "whether this is so" if denied and alike > 0.8 else None


def disputes(
    used: Sequence[Candidate], others: Sequence[Candidate]
) -> list[tuple[Candidate, Candidate, str]]:
    """For quotes in use, the likeliest rival from another document, the closest pairs first."""
    wording = {
        c: unit({term: weight for term, weight in c.vector.items() if not term[0].isdigit()})
        for c in (*others, *used)
    }
    found = []
    for one in used:
        for other in others:
            alike = cosine(wording[one], wording[other])
            if alike >= ALIKE and one.evidence.url != other.evidence.url:
                last = (split_sentences(candidate.quote)[-1] for candidate in (one, other))
                if about := _subject(*last, alike):
                    found.append((alike, one, other, about))
    pairs: list[tuple[Candidate, Candidate, str]] = []
    for _, one, other, about in sorted(found, key=lambda entry: -entry[0]):
        if not any({one, other} & {a, b} for a, b, _ in pairs):
            pairs.append((one, other, about))
    return pairs
