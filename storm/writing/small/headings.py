"""A model's words as a heading that an encyclopedia would print."""

import re
from collections.abc import Sequence
from itertools import takewhile

from storm.core.hygiene import clean, strip_markers
from storm.core.words import terms
from storm.writing.small.candidates import Candidate
from storm.writing.small.notes import capitalised

LONGEST_HEADING = 6  # words
# Sections that code writes, or that an encyclopedia doesn't have.
RESERVED = re.compile(
    r"(?:introduction|conclusions?|summary|references|sources|see also|external links|notes"
    r"|further reading|bibliography|what problem .*)$",
    re.IGNORECASE,
)


def as_heading(text: str, topic: str) -> str:
    """A model's heading as a few plain words, or nothing if it can't be one."""
    text = re.sub(r"^[\W\d_]*[.)]\s+|^[#*\s]+|[*:.\s]+$", "", " ".join(clean(text).split()))
    named = set(terms(topic))
    parts = strip_markers(text).split(": ")[-1].split()
    # A small model opens with the article's title, and runs on like a headline.
    opening = list(takewhile(lambda word: set(terms(word)) <= named, parts))
    if len(terms(" ".join(opening))) > 1:
        parts = parts[len(opening) :]
    if len(parts) > LONGEST_HEADING:
        joints = [i for i, word in enumerate(parts[: LONGEST_HEADING + 1]) if i and not terms(word)]
        parts = parts[: max(joints, default=LONGEST_HEADING)]
    while parts and not terms(parts[-1]):
        parts.pop()
    text = re.sub(r" ?\([^)]*$", "", " ".join(parts))
    if set(terms(text)) <= named or RESERVED.match(text) or len(text) > 70:
        return ""
    return "" if re.search(r"https?:|www\.|\]\(|[<>{}]", text) else capitalised(text)


def sets_apart(name: str, theme: Sequence[Candidate], taken: set[str]) -> bool:
    """Whether a word of a subheading is in no section's heading, and in many of its quotes."""
    own = set(terms(name)) - taken
    return any(3 * sum(term in c.vector for c in theme) > len(theme) for term in own)


def misnames(
    name: str, theme: Sequence[Candidate], others: Sequence[Candidate], topic: str
) -> bool:
    """Whether a subheading has a name from the article's other quotes that its own all lack."""
    foreign = set(terms(name)).difference(terms(topic), *(c.vector for c in theme))
    return any(
        {term in c.particulars for c in others if term in c.vector} == {True} for term in foreign
    )


def in_sentence_case(name: str, theme: Sequence[Candidate]) -> str:
    """Sentence case: a later word keeps its capital only if the evidence gives it one."""
    first, *rest = name.split()
    text = " ".join(candidate.quote for candidate in theme)
    if name in text:
        return name
    lowered = [
        w.lower() if w.istitle() and (w not in text or w.lower() in text) else w for w in rest
    ]
    return " ".join([first, *lowered])
