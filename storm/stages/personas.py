"""Personas: the perspectives from which the topic is researched."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import dspy

from storm.core.records import Persona, Record
from storm.core.words import terms
from storm.evidence.notes import shorten
from storm.retrieval.pool import Pool
from storm.stages.brief import Brief

BASIC_WRITER = Persona(
    name="Basic fact writer",
    perspective="The basic facts: what it is, who, when, where and how it came about.",
    rationale="Every article needs its basic facts, whatever the other perspectives are.",
)


class Editor(Record):
    # Asked for a name, a small model invents a person.
    job_title: str
    perspective: str
    rationale: str


class ProposePersonas(dspy.Signature):
    """Propose editors of different professions for a Wikipedia article on the topic, who between \
them cover its sections. Be brief: one short phrase a field."""

    topic: str = dspy.InputField()
    audience: str = dspy.InputField()
    headings_of_related_pages: list[str] = dspy.InputField()
    aspects_already_covered: list[str] = dspy.InputField()
    editors: list[Editor] = dspy.OutputField()


EXAMPLE = dspy.Example(
    topic="Orrin oil spill",
    headings_of_related_pages=["Tanker owner fined", "Seabirds return"],
    editors=[
        {
            "job_title": "Maritime lawyer",
            "perspective": "The inquiry, fines and compensation",
            "rationale": "Blame was disputed",
        },
        {
            "job_title": "Ecologist",
            "perspective": "Harm to wildlife, and its recovery",
            "rationale": "The effects lasted",
        },
    ],
)


class Personas(dspy.Module):
    def __init__(self) -> None:
        super().__init__()
        self.propose = dspy.Predict(ProposePersonas)
        self.propose.demos = [EXAMPLE]

    async def aforward(
        self, brief: Brief, pool: Pool, count: int, chosen: Sequence[Persona]
    ) -> list[Persona]:
        """The basic writer, `count` proposed personas, and those that the user chose."""
        personas = [BASIC_WRITER]
        if count:
            reply = await brief.ask(
                "personas",
                self.propose,
                limit=40 + 70 * count,
                shape={"editors": {"minItems": count, "maxItems": count}},
                topic=brief.topic,
                audience=brief.settings.context,
                headings_of_related_pages=survey(pool, 3 * count * brief.settings.evidence_scale),
                aspects_already_covered=[persona.perspective for persona in chosen],
            )
            for persona in _named(reply.editors if reply else ()):
                if len(personas) <= count and _is_new(persona, [*personas, *chosen]):
                    personas.append(persona)
            if len(personas) <= count:
                brief.progress.warn(
                    f"The model proposed {len(personas) - 1} distinct personas of {count}. "
                    "You can add your own with --persona."
                )
        return list(dict.fromkeys([*personas, *chosen]))


def _named(editors: Sequence[Editor]) -> Iterator[Persona]:
    """Editors who share a job title go by their perspectives."""
    titles = Counter(editor.job_title.strip().casefold() for editor in editors)
    for editor in editors:
        title = editor.job_title.strip()
        name = (
            title if titles[title.casefold()] == 1 else shorten(editor.perspective, 6).strip(".…")
        )
        # A perspective of a word or two is too little to search by or to ask from.
        view = editor.perspective if len(editor.perspective.split()) > 2 else editor.rationale
        yield Persona(name=name, perspective=view, rationale=editor.rationale)


def _is_new(persona: Persona, others: Sequence[Persona]) -> bool:
    name, view = persona.name.strip().casefold(), set(terms(persona.perspective))
    return bool(name and view) and not any(
        name == other.name.strip().casefold() or view == set(terms(other.perspective))
        for other in others
    )


def survey(pool: Pool, count: int) -> list[str]:
    """The headings and titles over the most salient text, each saying something new."""
    weight: dict[str, float] = defaultdict(float)
    for candidate in pool.candidates:
        heading = candidate.evidence.heading or candidate.evidence.title
        if 0 < len(heading.split()) <= 14:
            weight[heading] += candidate.salience
    headings: list[str] = []
    seen: set[str] = set()
    for heading in sorted(weight, key=lambda heading: -weight[heading]):
        found = set(terms(heading))
        if len(headings) < count and 2 * len(found - seen) > len(found):
            headings.append(heading)
            seen |= found
    return headings
