"""Sentences that may contradict each other: nearly the same words, but another figure or a denial.

Asked whether two figures count the same thing, a small model always says no. So the gate is asked
whether one sentence would follow from the other if their figures agreed.
"""

import re
from collections.abc import Sequence
from itertools import combinations

from storm.core.together import together
from storm.core.tree import Contradiction
from storm.core.words import terms, words
from storm.evidence.negation import NOT, is_negated
from storm.evidence.quantities import quantities
from storm.writing.gate import Claim, Gate
from storm.writing.small.candidates import Candidate

ALIKE = 0.6  # of the shorter one's words
OUTVOTED = 3  # a figure that so many times more origins give is no longer in dispute
_WHEN = re.compile(r"\b(?:1[5-9]|20)\d\d\b(?! [a-z]+s\b)|\b\d+\.\d+\.\d+")


def _reconciled(one: Candidate, other: Candidate) -> tuple[str, str, str] | None:
    """What they seem to differ on, and the two as if they agreed."""
    plain = [{t for t in c.vector if not t[0].isdigit()} for c in (one, other)]
    alike = len(plain[0] & plain[1]) / max(1, min(map(len, plain)))
    times = [set(_WHEN.findall(c.quote)) for c in (one, other)]
    if one.evidence.url == other.evidence.url or alike < ALIKE or times[0] != times[1]:
        return None
    ours, theirs = ({q.value: q.written for q in quantities(c.quote)} for c in (one, other))
    if len(ours.keys() - theirs) == len(theirs.keys() - ours) == 1:
        (old,), (new,) = (
            [a[v] for v in a if v not in b] for a, b in ((ours, theirs), (theirs, ours))
        )
        parts = re.split(rf"(?i)(?<!\w){re.escape(old)}(?!\w)", one.quote, maxsplit=1)
        around = [*words(parts[-1])[:2], *reversed(words(parts[0])[-3:])]
        counted = next((word for word in around if plain[1].intersection(terms(word))), None)
        return (counted, new.join(parts), other.quote) if counted and len(parts) == 2 else None
    if plain[0] == plain[1] and is_negated(one.quote) != is_negated(other.quote):
        first, second = (" ".join(NOT.sub("", c.quote).split()) for c in (one, other))
        return "whether this is so", first, second
    return None


def rivals(candidate: Candidate) -> list[Candidate]:
    """Another origin's different telling, unless most of those that tell it are against it."""
    differing = [echo for echo in candidate.echoes if _reconciled(candidate, echo)]
    return differing[-1:] if OUTVOTED * len(differing) > 1 + len(candidate.echoes) else []


def unrivalled(read: Sequence[Candidate]) -> list[Candidate]:
    """Without those that were read only as the rivals of earlier ones."""
    return [
        c
        for at, c in enumerate(read)
        if not any(c in rivals(o) for o in read[:at] if c in o.echoes)
    ]


async def contradictions(gate: Gate, topic: str, read: Sequence[Candidate]) -> list[Contradiction]:
    async def found(one: Candidate, other: Candidate) -> list[Contradiction]:
        ways = [way for way in (_reconciled(one, other), _reconciled(other, one)) if way]
        verdicts = await gate.check([Claim(text=a, quotes=(b,), known=topic) for _, a, b in ways])
        agreed = [way[0] for way, verdict in zip(ways, verdicts, strict=True) if verdict.supported]
        return [Contradiction(about=a, sides=(one.evidence, other.evidence)) for a in agreed[:1]]

    pairs = [p for p in combinations((c for c in read if not c.is_code), 2) if _reconciled(*p)]
    kept: list[Contradiction] = []
    for each in await together(*(found(*pair) for pair in pairs)):
        kept += [new for new in each if all({*new.sides}.isdisjoint(c.sides) for c in kept)]
    return kept
