"""The large Author: its model steps, and the order in which it makes an article of an outline."""

import asyncio
from collections.abc import Sequence
from functools import cache, partial
from weakref import WeakKeyDictionary

import dspy

from storm.core.editing import lines, remark, replaced
from storm.core.plans import Findings, Outline, PlannedSection, Screening, Synthesis
from storm.core.records import Evidence, Note
from storm.core.together import together
from storm.core.tree import PROBLEM_HEADING, Dropped, Section, Sentence, Table
from storm.retrieval.excerpts import Excerpts
from storm.retrieval.library import Library
from storm.writing.assignment import Assignment
from storm.writing.author import NO_PROBLEM, Manuscript, Purpose
from storm.writing.dossier import Dialogue, Dossier
from storm.writing.followups import Commission, RevisionPlan
from storm.writing.gate import Gate
from storm.writing.large import (
    choosing,
    genres,
    ingest,
    lead,
    proofreading,
    revising,
    rewriting,
    sections,
)
from storm.writing.large.checking import Checking, MendSentences
from storm.writing.large.code import diagrams
from storm.writing.large.code.interviews import CodeInterviews, best_files
from storm.writing.large.deciding import Deciding
from storm.writing.large.dialogues import Interviews
from storm.writing.large.notes import evidence_of
from storm.writing.large.outline import Outliner
from storm.writing.large.synthesis import Stocktaking
from storm.writing.reports import CODE_CONFLICTS, conflicts_heading, rated


class LargeSteps(dspy.Module):
    def __init__(self) -> None:
        super().__init__()
        self.screen = dspy.Predict(ingest.ScreenPages)
        self.dialogues = Interviews()
        self.synthesis = Stocktaking()
        self.outline = Outliner()
        self.write = dspy.Predict(sections.WriteSections)
        self.mend = dspy.Predict(MendSentences)
        self.lead = dspy.Predict(lead.WriteLead)
        self.proofread = dspy.Predict(proofreading.Proofread)
        self.rewrite = dspy.Predict(rewriting.RewriteSections)
        self.choose = dspy.Predict(choosing.ChooseQuotes)
        self.code_dialogues = CodeInterviews()
        self.draw = dspy.Predict(diagrams.DrawDiagrams)
        self.decide = Deciding()
        self.plan_revision = dspy.Predict(revising.PlanRevision)


class LargeAuthor:
    def __init__(self, assignment: Assignment, steps: LargeSteps) -> None:
        self._assignment, self._steps = assignment, steps
        self._excerpts: WeakKeyDictionary[Library, Excerpts] = WeakKeyDictionary()
        self._suited = cache(partial(genres.suited, steps))

    def _for(self, dossier: Dossier) -> tuple[Assignment, LargeSteps]:
        """The terms and the steps for planning and writing this kind of text."""
        assignment = genres.at_length(self._assignment) if dossier.is_code else self._assignment
        return assignment, self._suited(dossier.is_code, bool(dossier.questions))

    def _excerpts_of(self, dossier: Dossier) -> Excerpts:
        if dossier.library not in self._excerpts:
            self._excerpts[dossier.library] = Excerpts()
        return self._excerpts[dossier.library]

    async def screen(self, dossier: Dossier) -> Screening:
        if dossier.is_code:  # the writers choose for themselves, from the map
            return Screening()
        return await ingest.screen(self._assignment, self._steps.screen, dossier)

    async def findings(self, dossier: Dossier) -> list[Findings]:
        return []  # only an expert who has read a passage knows what it bears on

    async def survey(self, dossier: Dossier, personas: int) -> list[str]:
        if dossier.is_code:
            excerpts = self._excerpts_of(dossier)
            await asyncio.to_thread(excerpts.update, dossier.library.pages, ())
            return [f"- {url}" for url in best_files(dossier, excerpts, "")]
        return ingest.contents(dossier, 4 * personas)

    async def interview(self, dossier: Dossier, dialogues: Sequence[Dialogue], left: int) -> None:
        (_, steps), excerpts = self._for(dossier), self._excerpts_of(dossier)
        await steps.dialogues.aforward(self._assignment, dossier, excerpts, dialogues, left)

    async def recap(self, dossier: Dossier, notes: Sequence[Note]) -> list[Note]:
        return list(notes)

    async def synthesise(self, dossier: Dossier, gate: Gate) -> Synthesis:
        assignment, steps = self._for(dossier)
        return await steps.synthesis.aforward(assignment, dossier)

    async def outline(self, dossier: Dossier, synthesis: Synthesis) -> Outline:
        assignment, steps = self._for(dossier)
        return await steps.outline.aforward(assignment, dossier, synthesis)

    async def fill(
        self, dossier: Dossier, sections: Sequence[PlannedSection], new: Sequence[int]
    ) -> list[PlannedSection]:
        return await self._steps.outline.filled(self._assignment, dossier, sections, new)

    async def write(
        self, dossier: Dossier, gate: Gate, synthesis: Synthesis, outline: Outline
    ) -> Manuscript:
        assignment, steps = self._for(dossier)
        writing = self._written(dossier, gate, synthesis, outline)
        if synthesis.answers:
            text = await writing
            text = text._replace(sections=rated(text.sections, synthesis))
            return await steps.decide.aforward(assignment, dossier, text)
        if not dossier.is_code:
            return await writing
        text, (drawn, refused) = await together(
            writing, diagrams.draw(assignment, steps.draw, dossier, list(outline.walk()))
        )
        illustrated = tuple(diagrams.placed(section, drawn) for section in text.sections)
        return text._replace(sections=illustrated, dropped=(*text.dropped, *refused))

    async def _written(
        self, dossier: Dossier, gate: Gate, synthesis: Synthesis, outline: Outline
    ) -> Manuscript:
        assignment, steps = self._for(dossier)
        checking = Checking(assignment, steps.mend, dossier, gate)
        parts = [
            *_problem(synthesis),
            *_answering(outline, synthesis),
            *_conflicts(dossier, synthesis),
        ]
        written = await sections.write(assignment, steps.write, dossier, parts)
        draft = Section(heading="", sections=written)

        refused, tries = await checking.handed_back(draft)
        if not (hoped := [n for n in lines(replaced(draft, tries)) if n.sentence.citations]):
            return _manuscript(
                replaced(draft, await checking.settled(draft, refused, tries)), checking
            )
        # The lead is checked against the quotes themselves, so it need not wait for these verdicts.
        changes, top = await together(
            checking.settled(draft, refused, tries),
            lead.write(assignment, steps.lead, dossier, hoped),
        )
        body = replaced(draft, changes)
        whole = body.model_copy(update={"blocks": top})

        edits = await proofreading.read_cold(assignment, steps.proofread, dossier, whole)
        for line, why in edits.cut:
            checking.drop(line, f"cut on the last reading: {why}")
        edited, passed = replaced(whole, edits.changes), {line.sentence for line in lines(body)}
        changes = await checking.settled(edited, *await checking.handed_back(edited, passed))
        for number, line in enumerate(lines(edited)):
            if changes.get(number) == () and (old := edits.originals.get(line.sentence)) in passed:
                changes[number] = (old,) if old else ()
        return _manuscript(replaced(edited, changes), checking)

    async def retell(
        self, dossier: Dossier, gate: Gate, heading: str, evidence: Sequence[Evidence]
    ) -> tuple[list[Sentence], list[Dropped]]:
        checking = Checking(self._assignment, self._steps.mend, dossier, gate)
        part = PlannedSection(heading=heading, evidence=tuple(evidence), plan="prose alone")
        (draft,) = await sections.write(self._assignment, self._steps.write, dossier, [part])
        changes = await checking.settled(draft, *await checking.handed_back(draft))
        told = [line.sentence for line in lines(replaced(draft, changes)) if line.is_prose]
        return told, checking.dropped

    async def choose(
        self,
        dossier: Dossier,
        purpose: Purpose,
        told: Sequence[Sentence],
        candidates: Sequence[Evidence],
    ) -> list[Evidence]:
        step = self._steps.choose
        return await choosing.choose(self._assignment, step, dossier, purpose, told, candidates)

    async def rewrite(
        self,
        dossier: Dossier,
        gate: Gate,
        section: Section,
        notes: Sequence[Note],
        instruction: str,
    ) -> tuple[Section, list[Dropped]]:
        checking = Checking(self._assignment, self._steps.mend, dossier, gate)
        revised = await rewriting.rewrite(
            self._assignment, self._steps.rewrite, dossier, checking, section, notes, instruction
        )
        return revised, checking.dropped

    async def sift(self, dossier: Dossier, question: str, notes: Sequence[Note]) -> list[Note]:
        return list(notes)  # it passes over those that don't belong as it writes

    async def plan_revision(self, dossier: Dossier, commission: Commission) -> RevisionPlan:
        return await revising.plan(self._assignment, self._steps.plan_revision, dossier, commission)


def _problem(synthesis: Synthesis) -> list[PlannedSection]:
    plan = (
        "one sentence, or two, that a newcomer can follow and that names the problem outright as "
        "the one which the subject meets or turns on. Dates, details and background are left to "
        f"the other sections. The problem: {synthesis.problem_being_solved}"
    )
    part = PlannedSection(
        heading=PROBLEM_HEADING, role="problem", evidence=synthesis.problem_evidence, plan=plan
    )
    return [part] if part.evidence else []


def _answering(outline: Outline, synthesis: Synthesis) -> list[PlannedSection]:
    plans = {a.sub_question: f"first the answer: {a.answer}" for a in synthesis.answers if a.answer}
    return [p.model_copy(update={"plan": plans.get(p.heading, p.plan)}) for p in outline.parts]


def _conflicts(dossier: Dossier, synthesis: Synthesis) -> list[PlannedSection]:
    sides = [side for each in synthesis.contradictions for side in each.sides]
    notes = [note for side in sides for note in dossier.notes if side in note.evidence]
    points = "; ".join(each.about for each in synthesis.contradictions)
    part = PlannedSection(
        heading=CODE_CONFLICTS if dossier.is_code else conflicts_heading(synthesis),
        role="contradictions",
        evidence=tuple(dict.fromkeys([*evidence_of(notes), *sides])),
        note_ids=tuple(dict.fromkeys(note.note_id for note in notes)),
        plan=f"both sides of each point, each attributed to its source: {points}",
    )
    return [part] if sides else []


def _manuscript(root: Section, checking: Checking) -> Manuscript:
    infobox = next((block for block in root.blocks if isinstance(block, Table)), None)
    silent = Section(heading=PROBLEM_HEADING, role="problem", blocks=remark(NO_PROBLEM))
    return Manuscript(
        lead=tuple(block for block in root.blocks if block is not infobox),
        infobox=infobox,
        problem=next((section for section in root.sections if section.role == "problem"), silent),
        sections=tuple(section for section in root.sections if section.role != "problem"),
        dropped=tuple(checking.dropped),
    )
