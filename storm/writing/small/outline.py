"""Outline: a draft of the usual sections, refined from what the dialogues found.

Code groups the evidence into themes; the model only names each theme.
So no section is empty, and each piece of evidence belongs to exactly one.
"""

import math
from collections.abc import Callable, Container, Mapping, Sequence
from itertools import islice

import dspy

from storm.core.plans import Outline, PlannedSection
from storm.core.together import together
from storm.core.words import shorten, terms
from storm.writing.assignment import Assignment
from storm.writing.small.candidates import Candidate, VariedChoice
from storm.writing.small.headings import as_heading, in_sentence_case, misnames, sets_apart
from storm.writing.small.notes import capitalised, note
from storm.writing.small.offshoots import offshoots
from storm.writing.small.pool import SHORTLIST, Pool
from storm.writing.small.themes import group, in_order, keywords, period, typical

THEME = 5  # quotes, on average
LARGEST_THEME = 8
Theme = list[Candidate]
Named = tuple[str, Theme]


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


class Outliner(dspy.Module):
    def __init__(self) -> None:
        super().__init__()
        self.name = dspy.Predict(NameTheme)
        self.name.demos = [EXAMPLE]

    async def aforward(
        self,
        assignment: Assignment,
        pool: Pool,
        definition: Sequence[Candidate],
        chosen: Sequence[Candidate],
    ) -> Outline:
        conventions, read = pool.conventions, pool.candidates[:SHORTLIST]
        found = list(offshoots(assignment.topic, chosen, read))
        named = {each.name: each.quotes for each in found}
        # A small model drafts generic headings, and files nearly everything under the first.
        draft = [] if assignment.language else conventions.headings
        placed = conventions.sort(chosen, read) if draft else {"": list(chosen)}
        hosts = {each.name: conventions.home(each.definitions, [*placed]) for each in found}
        apart = {quote for theme in named.values() for quote in theme}
        placed = {h: [c for c in quotes if c not in apart] for h, quotes in placed.items()}
        loose = _themes(placed.pop(""), THEME)
        worthy = [t for t in loose if _touches(assignment.topic, t) and (len(t) > 2 or not placed)]
        loose = worthy if worthy or placed else loose
        loose += [theme for name, theme in named.items() if not hosts[name]]
        # The subject itself comes first, nearest its definition; then what followed, by date.
        loose = _from(loose, lambda theme: sum(c.likeness(d) for c in theme for d in definition))
        taken = set(terms(" ".join([assignment.topic, *placed])))
        divided, filed = await together(
            together(
                *(self._divide(assignment, *each, [*chosen], taken) for each in placed.items())
            ),
            together(*(self._heading(assignment, theme, [*chosen], named) for theme in loose)),
        )
        entries = list(zip(filed, loose, strict=True))
        sections = _by_section(draft, entries, dict(zip(placed, divided, strict=True)))
        for name, host in hosts.items():
            if host:
                sections.setdefault(host, []).append((name, named[name]))
        # Sections stand in that order, except that the draft's keep their order among themselves.
        drafted = (heading for heading in draft if heading in sections)
        order = [next(drafted) if heading in draft else heading for heading in sections]
        if sum(map(len, placed.values())) > len(chosen) / 2:
            order.sort(key=lambda heading: heading not in draft)
        return Outline(parts=tuple(_part(h, sections[h], named) for h in order))

    async def _divide(
        self, assignment: Assignment, heading: str, quotes: Theme, chosen: Theme, taken: set[str]
    ) -> list[Named]:
        """A section's themes in order. The first goes by the section's own heading."""
        if len(quotes) <= LARGEST_THEME + 2:
            return [(heading, quotes)] if quotes else []
        themes = _from(_themes(quotes, THEME + 1), lambda t: sum(c.salience for c in t))
        if 2 * sum(bool(period([quote])) for quote in quotes) > len(quotes):  # it tells a story
            themes.sort(key=lambda theme: period(theme) or (0, 0, 0))
        names = await together(
            *(self._name(assignment, theme, keywords(theme, chosen)) for theme in themes[1:])
        )

        def fits(name: str, theme: Theme) -> bool:
            return sets_apart(name, theme, taken) and not misnames(
                name, theme, chosen, assignment.topic
            )

        return [(heading, themes[0])] + [
            (name if fits(name, theme) else heading, theme)
            for name, theme in zip(names, themes[1:], strict=True)
        ]

    async def _heading(
        self, assignment: Assignment, theme: Theme, chosen: Theme, named: Mapping[str, Theme]
    ) -> str:
        key = keywords(theme, chosen)
        name = next((name for name in named if named[name] is theme), "")
        return (
            name or await self._name(assignment, theme, key) or capitalised(" and ".join(key[:2]))
        )

    async def _name(self, assignment: Assignment, theme: Theme, key: Sequence[str]) -> str:
        # A small model may only echo the subject, and is then asked without it.
        for subject in (assignment.topic, ""):
            reply = await assignment.try_asking(
                "outline",
                self.name,
                limit=50,
                shape={"subheading": {"type": "string"}},  # as JSON, so that it isn't a paragraph
                subject=subject,
                keywords=", ".join(key[:5]),
                notes=_shown(assignment, theme),
                language=assignment.language,
            )
            if name := as_heading(reply.subheading if reply else "", assignment.topic):
                return name
        return ""


def _by_section(
    draft: Sequence[str],
    filed: Sequence[Named],
    divided: Mapping[str, list[Named]],
) -> dict[str, list[Named]]:
    """The themes that the model named, and those that code `divided` its sections into."""
    sections: dict[str, list[Named]] = {}
    homes = {frozenset(terms(heading)): heading for heading in draft}
    for name, theme in filed:
        # Themes of one name are one theme.
        home = homes.setdefault(frozenset(terms(name)), name)
        sections.setdefault(home, []).append((name, theme))
    for heading, themes in divided.items():
        own = []
        for name, theme in themes:
            # A subheading that another section has would set nothing apart.
            is_free = homes.setdefault(frozenset(terms(name)), heading) == heading
            own.append((name if is_free else heading, theme))
        if held := [*own, *sections.pop(heading, ())]:
            sections[heading] = held
    return sections


def _themes(quotes: Sequence[Candidate], size: int) -> list[Theme]:
    count = max(math.ceil(len(quotes) / size), min(3, len(quotes) // 3))
    return group(quotes, count, LARGEST_THEME)


def _from(themes: Sequence[Theme], weight: Callable[[Theme], float]) -> list[Theme]:
    """The theme whose quotes weigh most on average, and then the others by date."""
    ranked = sorted(themes, key=lambda theme: -weight(theme) / len(theme))
    return [*ranked[:1], *sorted(ranked[1:], key=lambda theme: period(theme) or (0, 0, 0))]


def _shown(assignment: Assignment, theme: Theme) -> list[str]:
    shown = typical(theme)[: 3 * assignment.settings.evidence_scale]
    return [f"- {shorten(note(candidate.evidence), 22)}" for candidate in shown]


def _touches(topic: str, theme: Theme) -> bool:
    """Whether any quote, or the title or heading over it, has a word of the topic."""
    texts = (f"{c.evidence.title} {c.evidence.heading} {c.quote}" for c in theme)
    return not set(terms(topic)).isdisjoint(terms(" ".join(texts)))


def _part(heading: str, named: list[Named], proper: Container[str]) -> PlannedSection:
    """A theme with a `proper` name is a subsection however short it is."""
    themes: dict[frozenset[str], Named] = {}
    for name, theme in named:
        themes.setdefault(frozenset(terms(name)), (name, []))[1].extend(in_order(theme))
    own = themes.pop(frozenset(terms(heading)), ("", []))[1]
    ordered = list(themes.values())
    large = [entry for entry in ordered if len(entry[1]) > 2 or entry[0] in proper]
    if len(large) + bool(own) < 2:
        large = []
    own += [candidate for entry in ordered if entry not in large for candidate in entry[1]]
    return PlannedSection(
        heading=in_sentence_case(heading, [c for _, theme in named for c in theme]),
        evidence=tuple(candidate.evidence for candidate in own),
        parts=tuple(
            PlannedSection(
                heading=name if name in proper else in_sentence_case(name, theme),
                evidence=tuple(c.evidence for c in theme),
            )
            for name, theme in large
        ),
    )


def filled(
    sections: Sequence[PlannedSection], new: Sequence[int], pool: Pool, logged: Sequence[Candidate]
) -> list[PlannedSection]:
    """Each new section takes the logged quotes that match its heading best."""
    evidence = [list(section.evidence) for section in sections]
    for place in new:
        # A section keeps its last quote, or an edit elsewhere would empty it.
        last = {items[0] for items in evidence if items}
        relevance = pool.relevance([sections[place].heading])
        near = {c: relevance[c] ** 3 for c in logged if relevance.get(c, 0) > 0.2}
        free = {c: value for c, value in near.items() if c.evidence not in last} or near
        best = list(islice(VariedChoice().choose(free), THEME))
        taken = [candidate.evidence for candidate in in_order(best)] if best else []
        evidence = [[item for item in items if item not in taken] for items in evidence]
        evidence[place] = taken
    pairs = zip(sections, evidence, strict=True)
    return [section.model_copy(update={"evidence": tuple(items)}) for section, items in pairs]
