"""Personas: the perspectives from which the topic is researched."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import dspy

from storm.core.records import Persona, Record
from storm.core.words import shorten, terms
from storm.stages.journal import Journal
from storm.stages.phases import Phases, fans_out
from storm.workflows.file import Phase, as_text
from storm.writing.assignment import Assignment
from storm.writing.authors import Authors
from storm.writing.dossier import Dossier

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
        self, assignment: Assignment, headings: list[str], count: int, chosen: Sequence[Persona]
    ) -> list[Persona]:
        """The basic writer, `count` proposed personas, and those that the user chose."""
        personas = [BASIC_WRITER]
        if count:
            reply = await assignment.try_asking(
                "personas",
                self.propose,
                limit=40 + 70 * count,
                shape={"editors": {"minItems": count, "maxItems": count}},
                topic=assignment.topic,
                audience=assignment.settings.context,
                headings_of_related_pages=headings,
                aspects_already_covered=[persona.perspective for persona in chosen],
            )
            for persona in _named(reply.editors if reply else ()):
                if len(personas) <= count and _is_new(persona, [*personas, *chosen]):
                    personas.append(persona)
            if len(personas) <= count:
                assignment.progress.warn(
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


class Cast(NamedTuple):
    """Who researches. The first personas are those of the phases, if there are any."""

    personas: list[Persona]
    phases: Sequence[Phase]


@dataclass
class PersonasStage:
    journal: Journal
    authors: Authors
    proposer: Personas
    planner: Phases
    chosen: Sequence[Persona]  # by the user
    phases: Sequence[Phase]  # of the user's workflow

    async def __call__(self, dossier: Dossier) -> Cast:
        with self.journal.stage("personas"):
            personas = self.journal.given("personas", list[Persona], dossier.library)
            if phases := self.phases or await self._planned(dossier, wanted=not personas):
                personas = [*(phase.persona for phase in phases), *(personas or self.chosen)]
            personas = personas or await self._proposed(dossier)
            self.journal.run.write("personas.json", personas)
        return Cast(personas, phases)

    async def _proposed(self, dossier: Dossier) -> list[Persona]:
        topic = dossier.asked.topic
        assignment = self.authors.assignment(topic)
        count = assignment.settings.plan.perspectives * (dossier.asked.depth == "deep")
        headings = await (await self.authors.of("personas", topic)).survey(dossier, count)
        return await self.proposer.aforward(assignment, headings, count, self.chosen)

    async def _planned(self, dossier: Dossier, wanted: bool) -> list[Phase]:
        """Phases for a request that fans out, and none where personas will do."""
        asked, run = dossier.asked, self.journal.run
        assignment = self.authors.assignment(asked.topic)
        wanted = wanted and assignment.settings.effort == "high" and fans_out(asked)
        if planned := await self.planner.aforward(assignment, asked) if wanted else []:
            run.write_editable("personas", as_text(planned))
            assignment.progress.note(
                f"Planned {len(planned)} phases: {run.folder / 'workflow.toml'}"
            )
        else:
            run.set_edit_aside("personas")
        return planned
