"""The method: the stages in order. `storm/stages/` has each one's prompts and rules."""

import asyncio
from itertools import cycle

from storm.core.plans import Intake, Outline, Synthesis
from storm.core.records import Conversation, Persona
from storm.core.tree import Article
from storm.evidence.essentials import defining
from storm.retrieval.library import Library
from storm.stages import intake, outline_file, report
from storm.stages.brief import Brief
from storm.stages.dialogues import Dialogue
from storm.stages.review import CRITIC
from storm.stages.selection import select
from storm.workbench import Workbench
from storm.workflows.study import in_phases, phases_of


async def research(bench: Workbench) -> None:
    """A stage's output is what `storm collect` was given for it, or else is worked out here."""
    run, program, settings, plan = bench.run, bench.program, bench.settings, bench.settings.plan

    with bench.stage("intake"):
        asked = await bench.given("intake", Intake) or await program.intake.aforward(
            bench.brief(await bench.request()), bench.is_report
        )
        asked = bench.clarify(asked)
        brief = bench.brief(asked.topic)
        questions = asked.sub_questions if bench.is_report else ()

    with bench.stage("ingest"):
        library = await bench.library(intake.topics(asked))
        bench.record(library, await bench.findings(library, questions))

    with bench.stage("personas"):
        personas = await bench.given("personas", list[Persona])
        if phases := await phases_of(bench, brief, asked):
            personas = [*(phase.persona for phase in phases), *(personas or bench.chosen_personas)]
        personas = personas or await program.personas.aforward(
            brief, library.pool, plan.perspectives * (asked.depth == "deep"), bench.chosen_personas
        )
        run.write("personas.json", personas)

    with bench.stage("dialogues"):
        logs = await bench.given("dialogues", list[Conversation]) or await (
            in_phases(bench, brief, library, phases, personas)
            if phases
            else _interviews(bench, brief, library, asked, personas)
        )
        run.write_conversations(logs)
        findings = await bench.findings(library, questions)  # with the pages found since ingest
        pool, logged = library.pool, library.logged(logs)
        bench.record(library, findings, [candidate.evidence for candidate in logged])
        bench.require_evidence(library, logged)

    with bench.stage("synthesis"):
        synthesis = await bench.given("synthesis", Synthesis) or await program.synthesis.aforward(
            brief, bench.checker, pool, logged, logs, questions, findings
        )
        run.write("synthesis.json", synthesis)
        logged = [c for c in logged if c.evidence not in synthesis.overtaken]
        definition = defining(brief.topic, logged, 2) or logged[:1]

    with bench.stage("outline"):
        outline = await bench.given("outline", Outline)
        if outline is None and questions:
            outline = report.outline(asked.request, synthesis, pool, logged, plan.words)
        elif outline is None:
            used = [*definition[:1], *map(pool.candidate, synthesis.used())]
            chosen = select(brief, pool, logged, used, logs)
            outline = await program.outline.aforward(brief, pool, definition[:1], chosen)
        outline = outline_file.requiring(settings.sections, outline, pool, logged)
        if (edit := run.edited("outline")) is None:
            run.write_editable("outline", outline_file.as_text(asked.request, outline))
        else:
            outline = outline_file.following(edit, asked.request, outline, pool, logged)
        run.write("outline.json", outline)

    with bench.stage("article"):
        article = await bench.given("article", Article) or await program.article.aforward(
            brief, bench.checker, asked, synthesis, outline, definition, logged
        )
        article = bench.credited(article, library)
        bench.record(library, findings, [*(c.evidence for c in logged), *article.evidence()])
        run.write("article.json", article)

    with bench.stage("render"):
        await asyncio.to_thread(bench.render)


async def _interviews(
    bench: Workbench, brief: Brief, library: Library, asked: Intake, personas: list[Persona]
) -> list[Conversation]:
    """Every persona in rounds, or one turn for a shallow request. High effort adds a review."""
    program, save, deep = bench.program, bench.run.write_conversation, asked.depth == "deep"
    dialogues = [Dialogue(persona) for persona in personas]
    agenda = [asked.request, *asked.sub_questions * deep] if asked.sub_questions else []
    for dialogue, question in zip(cycle(dialogues), dict.fromkeys(agenda)):
        dialogue.agenda.append(question)
    turns = brief.settings.plan.turns if deep else 1
    logs = await program.dialogues.aforward(brief, library, dialogues, turns, save)
    if brief.settings.effort == "high" and deep:
        objections = await program.critic.aforward(brief, library.logged(logs), logs)
        dialogues.append(Dialogue(CRITIC, objections))
        logs = await program.dialogues.follow_up(brief, library, dialogues, save)
    return logs
