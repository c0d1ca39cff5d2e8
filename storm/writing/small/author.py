"""The small Author: trained heads choose passages, and the model rewords them line for line."""

from collections.abc import Sequence
from typing import NamedTuple

from storm.core.editing import lines, replaced
from storm.core.plans import Finding, Findings, Outline, PlannedSection, Screening, Synthesis
from storm.core.records import Evidence, Note
from storm.core.tree import Dropped, Section, Sentence
from storm.evidence.sequence import ORPHANED, orphans
from storm.writing.assignment import Assignment
from storm.writing.author import Manuscript, Purpose
from storm.writing.dossier import Dialogue, Dossier, as_note
from storm.writing.followups import Commission, RevisionPlan
from storm.writing.gate import Gate
from storm.writing.small import disputes, outline, passages
from storm.writing.small.article import Composition, blocks_of
from storm.writing.small.dialogues import ANSWERS, KEY_FACTS, Dialogues
from storm.writing.small.followups import FollowUps
from storm.writing.small.passages import Chosen, Run
from storm.writing.small.pool import Pool, Pools
from storm.writing.small.synthesis import Synthesiser
from storm.writing.small.telling import Teller

RECAP = 8  # notes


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

    async def _logged(self, dossier: Dossier, but: Sequence[Evidence] = ()) -> tuple[Pool, Run]:
        pool = await self._pools.of(dossier)
        logged = (pool.candidate(item) for item in dossier.evidence() if item not in but)
        return pool, list(dict.fromkeys(logged))

    async def _teller(self, dossier: Dossier, gate: Gate) -> Teller:
        pool = await self._pools.of(dossier)
        return Teller(self._assignment, self._steps.dialogues.reword, dossier, gate, pool)

    def _for_lead(self, pool: Pool, logged: Run) -> Run:
        return passages.essentials(pool, logged, KEY_FACTS[self._assignment.settings.effort])[0]

    async def screen(self, dossier: Dossier) -> Screening:
        return Screening()  # the pool leaves out the pages that are off the subject

    async def findings(self, dossier: Dossier) -> list[Findings]:
        pool = await self._pools.of(dossier)
        found: dict[str, list[Finding]] = {}
        for question in dossier.questions:
            ranked = passages.answering(pool, question, pool.candidates, 3 * ANSWERS * self._scale)
            for rank, c in enumerate(ranked, 1):
                finding = Finding(**c.evidence.model_dump(), sub_question=question, rank=rank)
                found.setdefault(finding.source_id, []).append(finding)
        return [Findings(source_id=key, findings=tuple(found[key])) for key in sorted(found)]

    async def survey(self, dossier: Dossier, personas: int) -> list[str]:
        pool = await self._pools.of(dossier)
        above = dict.fromkeys(c.evidence.heading or c.evidence.title for c in pool.candidates)
        return [text for text in above if len(text.split()) <= 14][: 2 * personas * self._scale]

    async def interview(self, dossier: Dossier, dialogues: Sequence[Dialogue], left: int) -> None:
        await self._steps.dialogues.aforward(self._assignment, dossier, self._pools, dialogues)

    async def recap(self, dossier: Dossier, notes: Sequence[Note]) -> list[Note]:
        pool = await self._pools.of(dossier)
        prose = {pool.candidate(note.evidence[0]): note for note in notes}
        best = Chosen().take(passages.best_for("key", prose), RECAP * self._scale)
        return [prose[c] for c in best]

    async def synthesise(self, dossier: Dossier, gate: Gate) -> Synthesis:
        pool, logged = await self._logged(dossier)
        return await self._steps.synthesis.aforward(self._assignment, dossier, gate, pool, logged)

    async def outline(self, dossier: Dossier, synthesis: Synthesis) -> Outline:
        pool, logged = await self._logged(dossier, [*synthesis.overtaken, *synthesis.used()])
        if synthesis.answers:
            return outline.of_report(synthesis, pool, logged)
        lead = self._for_lead(pool, logged)
        told = Chosen((), [*lead, *map(pool.candidate, synthesis.used())])
        # Phases may have found the same.
        body = told.take(disputes.unrivalled(logged), len(logged), passages.SAME)
        return await self._steps.outline.aforward(self._assignment, body, lead)

    async def fill(
        self, dossier: Dossier, sections: Sequence[PlannedSection], new: Sequence[int]
    ) -> list[PlannedSection]:
        return outline.filled(sections, new, *await self._logged(dossier))

    async def write(
        self, dossier: Dossier, gate: Gate, synthesis: Synthesis, outline: Outline
    ) -> Manuscript:
        pool, logged = await self._logged(dossier, [*synthesis.overtaken, *synthesis.used()])
        lead = [c.evidence for c in self._for_lead(pool, logged)] or synthesis.used()[:1]
        teller = await self._teller(dossier, gate)
        return await self._steps.article.aforward(
            self._assignment, teller, dossier, synthesis, outline, lead
        )

    async def retell(
        self, dossier: Dossier, gate: Gate, heading: str, evidence: Sequence[Evidence]
    ) -> tuple[list[Sentence], list[Dropped]]:
        teller = await self._teller(dossier, gate)
        return await teller.tell(heading, [as_note(item) for item in evidence]), teller.dropped

    async def choose(
        self,
        dossier: Dossier,
        purpose: Purpose,
        told: Sequence[Sentence],
        candidates: Sequence[Evidence],
    ) -> list[Evidence]:
        pool = await self._pools.of(dossier)
        found = [*map(pool.candidate, candidates)]
        if purpose != "additions":
            lead, problem = passages.essentials(pool, found, 0)
            return [c.evidence for c in (lead if purpose == "lead" else problem)]
        said = Chosen(pool.candidate(item) for each in told for item in each.citations)
        fit = [c for c in found if c.evidence.url in pool.pages and passages.is_fit(pool, c)]
        best = said.take(passages.best_for("key", fit), RECAP, passages.SAME)
        return [c.evidence for c in found if c in best]

    async def rewrite(
        self,
        dossier: Dossier,
        gate: Gate,
        section: Section,
        notes: Sequence[Note],
        instruction: str,
    ) -> tuple[Section, list[Dropped]]:
        """It cuts what has lost its source and adds the notes. It can't follow an instruction."""
        teller, old = await self._teller(dossier, gate), [each.sentence for each in lines(section)]
        stays = [bool(sentence.citations) for sentence in old]
        lost = orphans((sentence.text, s) for sentence, s in zip(old, stays, strict=True))
        cut = {n: ORPHANED for n, is_lost in enumerate(lost) if is_lost}
        cut |= {n: "it has no source" for n, sentence in enumerate(old) if not stays[n]}
        pool = await self._pools.of(dossier)
        said = Chosen(pool.candidate(item) for each in old for item in each.citations)
        offered = {pool.candidate(n.evidence[0]): n for n in notes if n.evidence[0].kind != "code"}
        wanted = said.take(offered, RECAP, passages.SAME)
        new = await teller.tell(section.heading, [offered[c] for c in wanted])
        for number, reason in list(cut.items()):
            if old[number].outcome != "note":
                teller.drop(section.heading, old[number].text, reason)
            elif not new:  # storm's remark that the sources say nothing still holds
                del cut[number]
        kept = replaced(section, dict.fromkeys(cut, ()))
        blocks = (*kept.blocks, *blocks_of(new, ()))
        return kept.model_copy(update={"blocks": blocks}), teller.dropped

    async def sift(self, dossier: Dossier, question: str, notes: Sequence[Note]) -> list[Note]:
        return await self._steps.followups.sift(self._assignment, question, notes)

    async def plan_revision(self, dossier: Dossier, commission: Commission) -> RevisionPlan:
        return await self._steps.followups.plan(self._assignment, commission)
