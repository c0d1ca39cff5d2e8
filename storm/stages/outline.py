"""Outline: a draft of the usual sections, refined from what the dialogues found.

Code groups the evidence into themes; the model only names each theme and says where it belongs.
So no section is empty, and each piece of evidence belongs to exactly one.
"""

import asyncio
import math
import re
from collections.abc import Sequence
from itertools import takewhile
from statistics import fmean

import dspy

from storm.evidence.candidates import Candidate
from storm.evidence.conventions import Conventions
from storm.evidence.hygiene import clean, strip_markers
from storm.evidence.notes import capitalised, note, shorten
from storm.evidence.themes import group, in_order, keywords, period, typical
from storm.evidence.words import terms
from storm.plans import Outline, Part
from storm.stages.brief import Brief

THEME = 5  # quotes, on average
LARGEST_THEME = 8
LONGEST_HEADING = 6  # words
OTHER = "Other"  # a theme that the draft has no place for becomes a section
# Sections that code writes, or that an encyclopedia doesn't have.
RESERVED = re.compile(
    r"(?:introduction|conclusions?|summary|references|sources|see also|external links|notes"
    r"|further reading|bibliography|what problem .*)$",
    re.IGNORECASE,
)

Theme = list[Candidate]
Named = tuple[str, Theme]


class DraftOutline(dspy.Signature):
    """List, in order, the main section headings for this subject, as Wikipedia words them. Keep \
those of the usual headings that fit it."""

    subject: str = dspy.InputField()
    description: str = dspy.InputField()
    usual_headings: str = dspy.InputField()
    audience: str = dspy.InputField()
    language: str = dspy.InputField()
    headings: list[str] = dspy.OutputField()


class NameTheme(dspy.Signature):
    """Give the notes a Wikipedia subheading of one to three words that says what sets them \
apart."""

    subject: str = dspy.InputField()
    keywords: str = dspy.InputField()
    notes: list[str] = dspy.InputField()
    language: str = dspy.InputField()
    subheading: str = dspy.OutputField()


EXAMPLE = dspy.Example(
    subject="Hale Bridge",
    keywords="toll, drivers, fee, booths",
    notes=["- Drivers paid a toll of ten cents until 1952.", "- The booths went in 1960."],
    subheading="Tolls",
)


class PlaceTheme(dspy.Signature):
    """Choose the section of the article in which the notes belong."""

    subject: str = dspy.InputField()
    sections: str = dspy.InputField()
    notes: list[str] = dspy.InputField()
    section: str = dspy.OutputField()


class Outliner(dspy.Module):
    def __init__(self) -> None:
        super().__init__()
        self.draft = dspy.Predict(DraftOutline)
        self.name = dspy.Predict(NameTheme)
        self.name.demos = [EXAMPLE]
        self.place = dspy.Predict(PlaceTheme)

    async def aforward(
        self,
        brief: Brief,
        conventions: Conventions,
        definition: Sequence[Candidate],
        chosen: Sequence[Candidate],
    ) -> Outline:
        # The embedded model drafts generic headings, and files nearly everything under the first.
        if brief.models.embedded("outline"):
            draft = [] if brief.language else conventions.headings
            placed = conventions.sort(chosen) if draft else {"": list(chosen)}
        else:
            draft, placed = await self._sketch(brief, conventions, definition), {"": list(chosen)}
        loose = _themes(placed.pop(""), THEME)
        loose = [theme for theme in loose if _touches(brief.topic, theme)] or loose
        # The subject itself comes first, nearest its definition; then what followed, by date.
        loose.sort(key=lambda t: -sum(c.likeness(d) / len(t) for c in t for d in definition))
        loose[1:] = sorted(loose[1:], key=lambda theme: period(theme) or (0, 0, 0))
        taken = set(terms(" ".join([brief.topic, *placed])))
        divided, filed = await asyncio.gather(
            asyncio.gather(
                *(self._divide(brief, *each, [*chosen], taken) for each in placed.items())
            ),
            asyncio.gather(*(self._file(brief, draft, theme, chosen) for theme in loose)),
        )
        sections: dict[str, list[Named]] = {}
        homes: dict[frozenset[str], str] = {frozenset(terms(h)): h for h in draft}
        for (section, name), theme in zip(filed, loose, strict=True):
            # Themes of one name are one theme, wherever the model put each.
            home = homes.setdefault(frozenset(terms(name)), section or name)
            sections.setdefault(home, []).append((name, theme))
        for heading, named in zip(placed, divided, strict=True):
            sections[heading] = [*named, *sections.pop(heading, ())]
        # Sections stand in that order, except that the draft's keep their order among themselves.
        drafted = (heading for heading in draft if heading in sections)
        order = [next(drafted) if heading in draft else heading for heading in sections]
        if sum(map(len, placed.values())) > len(chosen) / 2:
            order.sort(key=lambda heading: heading not in draft)
        return Outline(parts=tuple(_part(heading, sections[heading]) for heading in order))

    async def _sketch(
        self, brief: Brief, conventions: Conventions, definition: Sequence[Candidate]
    ) -> list[str]:
        reply = await brief.ask(
            "outline",
            self.draft,
            limit=90,
            shape={"headings": {"minItems": 4, "maxItems": 8}},
            subject=brief.topic,
            description=" ".join(note(candidate.evidence) for candidate in definition),
            usual_headings=", ".join(conventions.headings),
            audience=brief.settings.context,
            language=brief.language,
        )
        drafted = [_heading(text, brief.topic) for text in reply.headings[:12]] if reply else []
        return list({h.casefold(): h for h in drafted if h}.values())

    async def _divide(
        self, brief: Brief, heading: str, quotes: Theme, chosen: Theme, taken: set[str]
    ) -> list[Named]:
        """A section's themes in order. The first goes by the section's own heading."""
        if len(quotes) <= LARGEST_THEME + 2:
            return [(heading, quotes)]
        themes = _themes(quotes, THEME + 1)
        themes.sort(key=lambda theme: -fmean(one.likeness(c) for one in theme for c in quotes))
        themes[1:] = sorted(themes[1:], key=lambda theme: period(theme) or (0, 0, 0))
        names = await asyncio.gather(
            *(self._name(brief, theme, keywords(theme, chosen)) for theme in themes[1:])
        )
        return [(heading, themes[0])] + [
            (name if _sets_apart(name, theme, taken) else heading, theme)
            for name, theme in zip(names, themes[1:], strict=True)
        ]

    async def _file(
        self, brief: Brief, draft: Sequence[str], theme: Theme, chosen: Sequence[Candidate]
    ) -> tuple[str, str]:
        """The theme's section in the draft, if it has one, and its own name."""
        key = keywords(theme, chosen)
        unnamed = capitalised(" and ".join(key[:2]))
        if not draft or brief.models.embedded("outline"):
            return "", await self._name(brief, theme, key) or unnamed
        name, placed = await asyncio.gather(
            self._name(brief, theme, key),
            brief.ask(
                "outline",
                self.place,
                limit=30,
                shape={"section": {"enum": [*draft, OTHER]}},
                subject=brief.topic,
                sections=", ".join([*draft, OTHER]),
                notes=_shown(brief, theme),
            ),
        )
        return (placed.section if placed and placed.section in draft else ""), name or unnamed

    async def _name(self, brief: Brief, theme: Theme, key: Sequence[str]) -> str:
        # A small model may only echo the subject, and is then asked without it.
        for subject in (brief.topic, ""):
            reply = await brief.ask(
                "outline",
                self.name,
                limit=50,
                shape={"subheading": {"type": "string"}},  # as JSON, so that it isn't a paragraph
                subject=subject,
                keywords=", ".join(key[:5]),
                notes=_shown(brief, theme),
                language=brief.language,
            )
            if name := _heading(reply.subheading if reply else "", brief.topic):
                return name
        return ""


def _themes(quotes: Sequence[Candidate], size: int) -> list[Theme]:
    count = max(math.ceil(len(quotes) / size), min(3, len(quotes) // 3))
    return group(quotes, count, LARGEST_THEME)


def _sets_apart(name: str, theme: Theme, taken: set[str]) -> bool:
    """Whether a word of a subheading is in no section's heading, and in many of its quotes."""
    own = set(terms(name)) - taken
    return any(3 * sum(term in c.vector for c in theme) > len(theme) for term in own)


def _shown(brief: Brief, theme: Theme) -> list[str]:
    shown = typical(theme)[: 3 * brief.settings.evidence_scale]
    return [f"- {shorten(note(candidate.evidence), 22)}" for candidate in shown]


def _touches(topic: str, theme: Theme) -> bool:
    """Whether any quote, or the title or heading over it, has a word of the topic."""
    texts = (f"{c.evidence.title} {c.evidence.heading} {c.quote}" for c in theme)
    return not set(terms(topic)).isdisjoint(terms(" ".join(texts)))


def _heading(text: str, topic: str) -> str:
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
    text = " ".join(parts)
    if set(terms(text)) <= named or RESERVED.match(text) or len(text) > 70:
        return ""
    return "" if re.search(r"https?:|www\.|\]\(|[<>{}]", text) else capitalised(text)


def _part(heading: str, named: list[Named]) -> Part:
    themes: dict[frozenset[str], Named] = {}
    for name, theme in named:
        themes.setdefault(frozenset(terms(name)), (name, []))[1].extend(in_order(theme))
    own = themes.pop(frozenset(terms(heading)), ("", []))[1]
    ordered = list(themes.values())
    large = [entry for entry in ordered if len(entry[1]) > 2]
    if len(large) + bool(own) < 2:
        large = []
    own += [candidate for entry in ordered if entry not in large for candidate in entry[1]]
    return Part(
        heading=_cased(heading, [c for _, theme in named for c in theme]),
        evidence=tuple(candidate.evidence for candidate in own),
        parts=tuple(
            Part(heading=_cased(name, theme), evidence=tuple(c.evidence for c in theme))
            for name, theme in large
        ),
    )


def _cased(name: str, theme: Theme) -> str:
    """Sentence case: a later word keeps its capital only if the evidence gives it one."""
    first, *rest = name.split()
    text = " ".join(candidate.quote for candidate in theme)
    if name in text:
        return name
    lowered = [
        w.lower() if w.istitle() and (w not in text or w.lower() in text) else w for w in rest
    ]
    return " ".join([first, *lowered])
