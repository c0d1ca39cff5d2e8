"""Outline: kindred runs make a section, sections go by time, and headings come last."""

import math
import re
from collections.abc import Sequence
from functools import cache
from itertools import combinations, groupby
from statistics import fmean

import dspy

from storm.core.plans import Outline, PlannedSection, Synthesis
from storm.core.together import together
from storm.core.tree import Role
from storm.core.words import shorten, terms
from storm.writing.assignment import Assignment
from storm.writing.small import passages
from storm.writing.small.candidates import Candidate
from storm.writing.small.passages import Chosen, Run, kinship, length, runs
from storm.writing.small.pool import Pool

SMALLEST, LARGEST = 60, 260  # words of the sources in a section
LONGEST = 7  # words in a heading
AKIN = 0.3
KEY_FINDINGS = 6
HEADING = r"^[^\"\\\n.:,_]{3,70}$"


class NameTheme(dspy.Signature):
    """Give the notes a general Wikipedia subheading of one to three words that covers them all."""

    language: str = dspy.InputField()
    notes: list[str] = dspy.InputField()
    already_used: str = dspy.InputField()
    subheading: str = dspy.OutputField()


EXAMPLES = [
    dspy.Example(
        notes=[
            "- Drivers paid ten cents to cross the Hale Bridge until 1952.",
            "- A county grant paid for the repair of its deck.",
        ],
        subheading="Tolls and funding",
    ),
    dspy.Example(
        notes=[
            "- Mara Voss was born in Leeds, and studied physics there.",
            "- She joined Orrin Optics in 1988, and led it from 1995.",
        ],
        subheading="Education and career",
    ),
    dspy.Example(
        notes=[
            "- The mayor called the ban on scooters overdue.",
            "- Couriers marched against it, and Lime Street Cycles sued the city.",
        ],
        subheading="Reactions",
    ),
]


class Outliner(dspy.Module):
    def __init__(self) -> None:
        super().__init__()
        self.name = dspy.Predict(NameTheme)
        self.name.demos = EXAMPLES

    async def aforward(self, assignment: Assignment, body: Run, lead: Run) -> Outline:
        groups = grouped(body, lead)
        names = await together(*(self._name(assignment, group, "") for group in groups))
        sections: dict[str, Run] = {}
        topic = set(terms(assignment.topic))
        for name, group in zip(names, groups, strict=True):
            if len(name.split()) > LONGEST or set(terms(name)) <= topic:
                name = await self._name(assignment, group, name or assignment.topic) or name
            if name and set(terms(name)) == topic:
                name = "Overview"
            # Passages to which the model gives one name belong together.
            sections.setdefault(name or group[0].evidence.heading or "Overview", []).extend(group)
        return Outline(parts=tuple(_planned(name, group) for name, group in sections.items()))

    async def _name(self, assignment: Assignment, group: Run, used: str) -> str:
        """It isn't told the subject, which it would give as every heading."""
        prose = [c for c in group if not c.is_code]
        shown = prose[:: -(-len(prose) // (8 * assignment.settings.evidence_scale)) or 1]
        reply = await assignment.try_asking(
            "outline",
            self.name,
            limit=30,
            shape={"subheading": {"pattern": HEADING}},
            language=assignment.language,
            notes=[f"- {shorten(candidate.quote, 30)}" for candidate in shown],
            already_used=used,
        )
        return (
            " ".join(re.sub(r"[#\[\]<>]|\*\*", "", reply.subheading).split()[:8]) if reply else ""
        )


def _planned(heading: str, told: Run, role: Role = "body") -> PlannedSection:
    return PlannedSection(heading=heading, role=role, evidence=tuple(c.evidence for c in told))


def _lateness(run: Run) -> float:
    """Lower for background, and higher for what came of the subject."""
    return fmean(
        c.chances["late"]
        - c.chances["background"]
        + c.measures.get("depth", 0) / 10
        + max(-3, min(3, math.asinh(c.time))) / 3
        for c in [c for c in run if not c.is_code] or run
    )


def grouped(body: Run, lead: Run) -> list[Run]:
    """The sections in their order, each with its runs in theirs."""
    when: dict[Candidate, float] = {}
    for _, found in groupby(runs(body), lambda run: run[0].evidence.url):
        page = list(found)  # a page's runs keep its order, in the places that they take
        for run, time in zip(page, sorted(map(_lateness, page)), strict=True):
            is_overview = any(passages.goes_on(definition, run[0]) for definition in lead[:1])
            when |= dict.fromkeys(run, time - is_overview / 2)

    def time_of(group: Run) -> float:
        return fmean(when[c] for c in group)

    @cache
    def fit(one: tuple[Candidate, ...], other: tuple[Candidate, ...]) -> float:
        return kinship([*one], [*other]) - abs(time_of([*one]) - time_of([*other])) / 5

    groups = [tuple(run) for run in runs(body)]
    while pairs := [
        (a, b)
        for a, b in combinations(groups, 2)
        for sizes in [sorted(length([*group]) for group in (a, b))]
        if sizes[0] < SMALLEST or (sum(sizes) < LARGEST and fit(a, b) > AKIN)
    ]:
        one, other = max(pairs, key=lambda pair: fit(*pair))
        groups = [one + other if group is one else group for group in groups if group is not other]
    return sorted((sorted(group, key=when.__getitem__) for group in groups), key=time_of)


def of_report(synthesis: Synthesis, pool: Pool, logged: Run) -> Outline:
    """A section for each sub-question, then the best of what else the dialogues found."""
    told = Chosen(map(pool.candidate, synthesis.used()))
    parts = [
        _planned(a.sub_question, told.take(map(pool.candidate, a.evidence), 9, 0.5), "question")
        for a in synthesis.answers
    ]
    alone = (c for c in passages.best_for("key", logged) if not passages.leans(c))
    if others := told.take(alone, KEY_FINDINGS):
        parts.append(_planned("Key findings", others, "findings"))
    return Outline(parts=tuple(parts))


def filled(
    sections: Sequence[PlannedSection], new: Sequence[int], pool: Pool, logged: Run
) -> list[PlannedSection]:
    """Each new section takes the logged sentences that match its heading best."""
    evidence = [list(section.evidence) for section in sections]
    for place in new:
        # A section keeps its first sentence, or an edit elsewhere would empty it.
        firsts = {items[0] for items in evidence if items}
        near = passages.answering(pool, sections[place].heading, logged, 5)
        free = [c for c in near if c.evidence not in firsts] or near
        taken = [c.evidence for c in logged if c in free]
        evidence = [[item for item in items if item not in taken] for items in evidence]
        evidence[place] = taken
    pairs = zip(sections, evidence, strict=True)
    return [section.model_copy(update={"evidence": tuple(items)}) for section, items in pairs]
