"""Runs the phases. Each reads into a library of its own, so timing never reaches the output."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from storm.core.errors import GateFailed
from storm.core.plans import Intake
from storm.core.records import Conversation, Persona
from storm.core.slug import slug
from storm.evidence.candidates import Candidate
from storm.retrieval.library import Library
from storm.stages.brief import Brief
from storm.stages.dialogues import Dialogue
from storm.stages.phases import distilled, fans_out, supported
from storm.workbench import Workbench
from storm.workflows import command
from storm.workflows.file import Phase, as_text


@dataclass(frozen=True)
class PhaseResult:
    log: Conversation
    library: Library
    findings: list[str]  # all that later phases see


async def phases_of(bench: Workbench, brief: Brief, asked: Intake) -> Sequence[Phase]:
    """The user's phases, or planned ones, or none where personas will do."""
    if bench.job.phases:
        return bench.job.phases
    wanted = brief.settings.effort == "high" and not bench.run.is_collected("personas")
    planned = (
        await bench.program.phases.aforward(brief, asked) if wanted and fans_out(asked) else []
    )
    if planned:
        bench.run.write_editable("personas", as_text(planned))
        brief.progress.note(f"Planned {len(planned)} phases: {bench.run.folder / 'workflow.toml'}")
    else:
        bench.run.set_edit_aside("personas")
    return planned


async def in_phases(
    bench: Workbench,
    brief: Brief,
    library: Library,
    phases: Sequence[Phase],
    personas: Sequence[Persona],
) -> list[Conversation]:
    """A phase starts when those it needs have passed. One that fails stops only its dependants."""
    taken = {slug(phase.name) for phase in phases}
    others = [
        Phase.model_construct(name=persona.name, focus=persona.perspective)
        for persona in personas
        if slug(persona.name) not in taken
    ]

    async def after_its_needs(phase: Phase) -> PhaseResult:
        earlier = [finding for need in phase.needs for finding in (await tasks[need]).findings]
        return await _phase(bench, brief, library, phase, earlier)

    everything = [*phases, *others]
    bench.run.write("personas.json", [phase.persona for phase in everything])
    bench.run.keep_only("phases", ())
    tasks = {phase.name: asyncio.create_task(after_its_needs(phase)) for phase in everything}
    outcomes = await asyncio.gather(*tasks.values(), return_exceptions=True)
    errors = list(dict.fromkeys(each for each in outcomes if isinstance(each, BaseException)))
    if errors and all(isinstance(error, GateFailed) for error in errors):
        raise GateFailed(" ".join(map(str, errors)))
    if errors:
        raise next(error for error in errors if not isinstance(error, GateFailed))
    for task in tasks.values():
        await library.merge(task.result().library)
    return [task.result().log for task in tasks.values()]


async def _phase(
    bench: Workbench, brief: Brief, whole: Library, phase: Phase, earlier: list[str]
) -> PhaseResult:
    program, turns, save = bench.program, brief.settings.plan.turns, bench.run.write_conversation
    library = await bench.library_of(phase, whole)
    dialogue = Dialogue(phase.persona, list(phase.questions))

    def logged() -> list[Candidate]:
        return library.logged([dialogue.log()])

    async def put(questions: list[str]) -> None:
        dialogue.agenda = questions
        await program.dialogues.follow_up(brief, library, [dialogue], save)

    async def objection() -> str | None:
        return await program.phases.objection(brief, phase, distilled(brief, logged()))

    if earlier and (free := turns - len(dialogue.agenda)) > 0:
        dialogue.agenda += await program.phases.follow(brief, phase, earlier, free)
    rounds = max(turns, len(dialogue.agenda))
    await program.dialogues.aforward(brief, library, [dialogue], rounds, save)
    if phase.review and logged():
        await put(await program.critic.aforward(brief, logged(), [dialogue.log()]))

    reason = None
    if not logged():
        reason = "it found nothing"
    elif phase.gate == "critic" and (question := await objection()):
        await put([question])
        if question := await objection():
            reason = f"the critic still asks “{question}”"
    elif phase.gate == "checker":
        passed = await supported(brief, bench.checker, dialogue.turns, logged())
        if not passed or sum(passed) / len(passed) < phase.threshold:
            reason = f"the checker supports {sum(passed)} of its {len(passed)} claims"

    name, findings = f"phases/{slug(phase.name)}.json", distilled(brief, logged())
    # Without source ids, which the pages that it found get only when all phases are merged.
    evidence = [candidate.evidence.model_dump(exclude={"source_id"}) for candidate in logged()]
    record = {"name": phase.name, "focus": phase.focus, "distilled": findings, "findings": evidence}
    bench.run.write(name, {"format": 1, **record})
    if phase.command and not reason:
        reason = await command.failure(phase, bench.run.folder / name, brief.progress)
    if reason and (phase.gate or phase.command):
        raise GateFailed(
            f"Phase '{phase.name}' failed its gate: {reason}. See {bench.run.folder / name}, "
            "change its sources, focus or gate, and run the command again."
        )
    if reason:
        brief.progress.warn(f"Phase '{phase.name}' found nothing. {library.searched()}")
    return PhaseResult(dialogue.log(), library, findings)
