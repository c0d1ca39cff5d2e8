"""Dialogues in phases. Each reads into a library of its own, so timing never reaches the output."""

import asyncio
from dataclasses import dataclass, replace

from storm.core.errors import GateFailed, RepliesNeeded
from storm.core.slug import slug
from storm.stages.interviews import Interviews
from storm.stages.opening import Sources
from storm.stages.personas import Cast
from storm.stages.phases import Phases, supported
from storm.workflows import command
from storm.workflows.file import Phase
from storm.writing.dossier import Dialogue, Dossier
from storm.writing.gate import Gate


@dataclass(frozen=True)
class FinishedPhase:
    dialogue: Dialogue
    dossier: Dossier
    findings: list[str]  # all that later phases see


@dataclass
class PhasedResearch:
    interviews: Interviews
    steps: Phases
    sources: Sources
    gate: Gate

    async def __call__(self, dossier: Dossier, cast: Cast) -> list[Dialogue]:
        """A phase starts when those it needs have passed. A failure stops only its dependants."""
        taken = {slug(phase.name) for phase in cast.phases}
        others = [
            Phase.model_construct(name=persona.name, focus=persona.perspective)
            for persona in cast.personas
            if slug(persona.name) not in taken
        ]

        async def after_its_needs(phase: Phase) -> FinishedPhase:
            earlier = [finding for need in phase.needs for finding in (await tasks[need]).findings]
            return await self._phase(dossier, phase, earlier)

        everything, run = [*cast.phases, *others], self.interviews.run
        run.write("personas.json", [phase.persona for phase in everything])
        run.keep_only("phases", ())
        tasks = {phase.name: asyncio.create_task(after_its_needs(phase)) for phase in everything}
        results = await asyncio.gather(*tasks.values(), return_exceptions=True)
        errors = list(dict.fromkeys(each for each in results if isinstance(each, BaseException)))
        for error in errors:
            if not isinstance(error, GateFailed | RepliesNeeded):
                raise error
        if calls := [call for e in errors if isinstance(e, RepliesNeeded) for call in e.calls]:
            raise RepliesNeeded(calls)
        if errors:
            raise GateFailed(" ".join(map(str, errors)))
        for task in tasks.values():
            dossier.library.merge(task.result().dossier.library)
        return [task.result().dialogue for task in tasks.values()]

    async def _phase(self, whole: Dossier, phase: Phase, earlier: list[str]) -> FinishedPhase:
        interviews, run = self.interviews, self.interviews.run
        assignment = interviews.authors.assignment(whole.asked.topic)
        dossier = replace(whole, library=await self.sources.library_of(phase, whole.library))
        dialogue, turns = (
            Dialogue(phase.persona, list(phase.questions)),
            assignment.settings.plan.turns,
        )

        async def distilled() -> list[str]:
            return [note.text for note in await interviews.recap(dossier, [dialogue])]

        async def put(questions: list[str]) -> None:
            dialogue.agenda = questions
            await interviews.follow_up(dossier, [dialogue])

        async def objection() -> str | None:
            return await self.steps.objection(assignment, phase, await distilled())

        if earlier and (free := turns - len(dialogue.agenda)) > 0:
            dialogue.agenda += await self.steps.follow(assignment, phase, earlier, free)
        await interviews.hold(dossier, [dialogue], max(turns, len(dialogue.agenda)))
        if phase.review and dialogue.notes:
            await put(await interviews.objections(dossier, [dialogue]))

        reason = None
        if not dialogue.notes:
            reason = "it found nothing"
        elif phase.gate == "critic" and (question := await objection()):
            await put([question])
            if question := await objection():
                reason = f"the critic still asks “{question}”"
        elif phase.gate == "checker":
            passed = await supported(dossier, self.gate, dialogue.turns)
            if not passed or sum(passed) / len(passed) < phase.threshold:
                reason = f"the checker supports {sum(passed)} of its {len(passed)} claims"

        name, findings = f"phases/{slug(phase.name)}.json", await distilled()
        # Without source ids, which the pages that it found get only when all phases are merged.
        evidence = [e.model_dump(exclude={"source_id"}) for e in dossier.cited_in(dialogue.turns)]
        record = {"name": phase.name, "focus": phase.focus, "distilled": findings}
        run.write(name, {"format": 1, **record, "findings": evidence})
        if phase.command and not reason:
            reason = await command.failure(phase, run.folder / name, assignment.progress)
        if reason and (phase.gate or phase.command):
            raise GateFailed(
                f"Phase '{phase.name}' failed its gate: {reason}. See {run.folder / name}, "
                "change its sources, focus or gate, and run the command again."
            )
        if reason:
            assignment.progress.warn(
                f"Phase '{phase.name}' found nothing. {dossier.library.searched()}"
            )
        return FinishedPhase(dialogue, dossier, findings)
