"""What each stage asks of whoever reads and writes. There is a large Author and a small one."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

from storm.core.errors import UnusableReply
from storm.core.plans import Findings, Outline, PlannedSection, Screening, Synthesis
from storm.core.records import Evidence, Note
from storm.core.tree import Block, Dropped, Section, Sentence, Table
from storm.writing.dossier import Dialogue, Dossier
from storm.writing.followups import Commission, RevisionPlan
from storm.writing.gate import Gate

NO_PROBLEM = "The sources state no problem that this subject solves or exposed."

Purpose = Literal["lead", "problem", "additions"]


class Garbled(UnusableReply):
    """The replies fitted and were stored, but together they make no article."""


class Manuscript(NamedTuple):
    """An article's checked text."""

    lead: tuple[Block, ...]
    infobox: Table | None
    problem: Section
    sections: tuple[Section, ...]
    dropped: tuple[Dropped, ...]
    unknown: tuple[str, ...] = ()  # what a report's advice would need to know, and doesn't
    remarks: tuple[str, ...] = ()  # for the reader, on how it was written


class Author(Protocol):
    async def screen(self, dossier: Dossier) -> Screening:
        """Which of the pages are about the subject."""

    async def findings(self, dossier: Dossier) -> list[Findings]:
        """What can be told to bear on each of a report's questions before anyone has asked it."""

    async def survey(self, dossier: Dossier, personas: int) -> list[str]:
        """Titles and headings of the best pages, from which so many personas are proposed."""

    async def interview(self, dossier: Dossier, dialogues: Sequence[Dialogue], left: int) -> None:
        """Take each dialogue one turn further. `left` counts the rounds, this one included."""

    async def recap(self, dossier: Dossier, notes: Sequence[Note]) -> list[Note]:
        """As many of the notes as a critic or a later phase can take in."""

    async def synthesise(self, dossier: Dossier, gate: Gate) -> Synthesis:
        """The problem, a timeline, the answers, and where sources agree, differ or are silent."""

    async def outline(self, dossier: Dossier, synthesis: Synthesis) -> Outline:
        """The sections, each with the evidence that belongs to it."""

    async def fill(
        self, dossier: Dossier, sections: Sequence[PlannedSection], new: Sequence[int]
    ) -> list[PlannedSection]:
        """The sections, with evidence for the `new` ones, taken from the others if need be."""

    async def write(
        self, dossier: Dossier, gate: Gate, synthesis: Synthesis, outline: Outline
    ) -> Manuscript:
        """Every sentence in the result has passed the gate."""

    async def retell(
        self, dossier: Dossier, gate: Gate, heading: str, evidence: Sequence[Evidence]
    ) -> tuple[list[Sentence], list[Dropped]]:
        """Checked sentences that tell some evidence, for an article that exists."""

    async def choose(
        self,
        dossier: Dossier,
        purpose: Purpose,
        told: Sequence[Sentence],
        candidates: Sequence[Evidence],
    ) -> list[Evidence]:
        """Those that say what the subject is, state its problem, or are worth adding to `told`."""

    async def rewrite(
        self,
        dossier: Dossier,
        gate: Gate,
        section: Section,
        notes: Sequence[Note],
        instruction: str,
    ) -> tuple[Section, list[Dropped]]:
        """The section and those below it, revised with the old text in hand.

        What still holds is kept word for word, and all that is new has passed the gate. A sentence
        without citations has lost its source, and is written again or goes.
        """

    async def sift(self, dossier: Dossier, question: str, notes: Sequence[Note]) -> list[Note]:
        """Those of the notes that `rewrite` should be given to answer a reader's question."""

    async def plan_revision(self, dossier: Dossier, commission: Commission) -> RevisionPlan:
        """What an editor's instruction calls for, or why this Author can't follow it."""
