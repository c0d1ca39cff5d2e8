"""The small Author: it ranks quotes by rule, and has the model word one at a time."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from storm.core.plans import Findings, Outline, PlannedSection, Screening, Synthesis
from storm.core.records import Evidence, Note
from storm.core.tree import Dropped, Sentence
from storm.core.words import terms
from storm.writing.assignment import Assignment
from storm.writing.author import Manuscript, Purpose
from storm.writing.dossier import Dialogue, Dossier
from storm.writing.followups import Commission, RevisionPlan
from storm.writing.gate import Gate
from storm.writing.small import findings, outline, report
from storm.writing.small.article import Composition
from storm.writing.small.candidates import Candidate, VariedChoice
from storm.writing.small.dialogues import Dialogues
from storm.writing.small.essentials import defining, problems
from storm.writing.small.followups import FollowUps
from storm.writing.small.pool import Pool, Pools
from storm.writing.small.selection import select
from storm.writing.small.synthesis import Synthesiser
from storm.writing.small.writer import Writer

RECAP = 200  # words
GROWTH = 0.3  # the most that one update adds, as a share of the planned length


class SmallSteps(NamedTuple):
    dialogues: Dialogues
    synthesis: Synthesiser
    outline: outline.Outliner
    article: Composition
    followups: FollowUps


class SmallAuthor:
    def __init__(self, assignment: Assignment, steps: SmallSteps) -> None:
        self._assignment, self._steps = assignment, steps
        self._pools = Pools(assignment.settings, assignment.progress)
        self._scale = assignment.settings.evidence_scale

    async def _logged(
        self, dossier: Dossier, but: Sequence[Evidence] = ()
    ) -> tuple[Pool, list[Candidate]]:
        pool = await self._pools.of(dossier)
        logged = (pool.candidate(item) for item in dossier.evidence() if item not in but)
        return pool, list(dict.fromkeys(logged))

    def _definition(self, logged: list[Candidate]) -> list[Candidate]:
        return defining(self._assignment.topic, logged, 2) or logged[:1]

    async def screen(self, dossier: Dossier) -> Screening:
        return Screening()  # the pool leaves out the pages that are off the topic

    async def findings(self, dossier: Dossier) -> list[Findings]:
        pool = await self._pools.of(dossier)
        return findings.findings(pool, dossier.library.sources, dossier.questions, self._scale)

    async def survey(self, dossier: Dossier, personas: int) -> list[str]:
        return _headings(await self._pools.of(dossier), 3 * personas * self._scale)

    async def interview(self, dossier: Dossier, dialogues: Sequence[Dialogue], left: int) -> None:
        await self._steps.dialogues.aforward(self._assignment, dossier, self._pools, dialogues)

    async def recap(self, dossier: Dossier, notes: Sequence[Note]) -> list[Note]:
        pool = await self._pools.of(dossier)
        prose = {pool.candidate(n.evidence[0]): n for n in notes if n.evidence[0].kind != "code"}
        weights = dict.fromkeys(prose, 1)
        chosen = await asyncio.to_thread(VariedChoice().fill, weights, RECAP * self._scale)
        return [prose[candidate] for candidate in chosen]

    async def synthesise(self, dossier: Dossier, gate: Gate) -> Synthesis:
        pool, logged = await self._logged(dossier)
        return await self._steps.synthesis.aforward(
            self._assignment, gate, pool, logged, dossier.logs, dossier.questions, dossier.findings
        )

    async def outline(self, dossier: Dossier, synthesis: Synthesis) -> Outline:
        pool, logged = await self._logged(dossier, synthesis.overtaken)
        if synthesis.answers:
            words = self._assignment.settings.plan.words
            return report.outline(dossier.asked.request, synthesis, pool, logged, words)
        definition = self._definition(logged)[:1]
        used = [*definition, *map(pool.candidate, synthesis.used())]
        chosen = select(self._assignment, pool, logged, used, dossier.logs)
        return await self._steps.outline.aforward(self._assignment, pool, definition, chosen)

    async def fill(
        self, dossier: Dossier, sections: Sequence[PlannedSection], new: Sequence[int]
    ) -> list[PlannedSection]:
        return outline.filled(sections, new, *await self._logged(dossier))

    async def write(
        self, dossier: Dossier, gate: Gate, synthesis: Synthesis, outline: Outline
    ) -> Manuscript:
        _, logged = await self._logged(dossier, synthesis.overtaken)
        return await self._steps.article.aforward(
            self._assignment, gate, synthesis, outline, self._definition(logged), logged
        )

    async def retell(
        self, dossier: Dossier, gate: Gate, heading: str, evidence: Sequence[Evidence]
    ) -> tuple[list[Sentence], list[Dropped]]:
        writer = Writer(self._steps.article.prose, self._assignment, gate)
        return await writer.write(heading, evidence), list(writer.dropped)

    async def choose(
        self,
        dossier: Dossier,
        purpose: Purpose,
        told: Sequence[Sentence],
        candidates: Sequence[Evidence],
    ) -> list[Evidence]:
        topic, cited = self._assignment.topic, [e for each in told for e in each.citations]
        pool = await asyncio.to_thread(Pool, [topic], [*candidates, *cited], {}, None)
        found = [c for item in candidates if (c := pool.find(item.finding_id))]
        if purpose != "additions":
            return [
                c.evidence for c in (defining if purpose == "lead" else problems)(topic, found, 1)
            ]
        # A new sentence that opens with "It" is quoted with the one before, but is no repeat.
        said = (e for e in cited if not any(c.quote.startswith(f"{e.quote} ") for c in found))
        room = GROWTH * self._assignment.settings.plan.words
        chosen = VariedChoice(map(pool.candidate, said)).fill(dict.fromkeys(found, 1), room)
        return [c.evidence for c in found if c in chosen]

    async def sift(self, dossier: Dossier, question: str, notes: Sequence[Note]) -> list[Note]:
        return await self._steps.followups.sift(self._assignment, question, notes)

    async def plan_revision(self, dossier: Dossier, commission: Commission) -> RevisionPlan:
        return await self._steps.followups.plan(self._assignment, commission)


def _headings(pool: Pool, count: int) -> list[str]:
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
