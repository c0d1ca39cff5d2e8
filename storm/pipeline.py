"""The method: the stages in order. `storm/stages/` has each one's prompts and rules."""

import asyncio

from storm.evidence.essentials import defining
from storm.plans import Findings, Intake, Outline, Synthesis
from storm.records import Conversation, Persona
from storm.stages import ingest, intake, outline_file, report
from storm.stages.article import select
from storm.stages.dialogues import Dialogue
from storm.stages.review import CRITIC
from storm.tree import Article
from storm.workbench import Workbench


async def research(bench: Workbench) -> None:
    """A stage's output is what `storm collect` was given for it, or else is worked out here."""
    run, program, settings, plan = bench.run, bench.program, bench.settings, bench.settings.plan

    with bench.stage("intake"):
        asked = run.collected("intake", Intake) or await program.intake.aforward(
            bench.brief(await bench.request()), bench.is_report
        )
        asked = bench.clarify(asked)
        brief = bench.brief(asked.topic)
        questions = asked.sub_questions if bench.is_report else ()
        deep = asked.depth == "deep"

    with bench.stage("ingest"):
        library = await bench.library(intake.topics(asked))
        findings = await bench.collected("ingest", list[Findings], library) or ingest.findings(
            library.pool, questions, settings.evidence_scale
        )
        bench.record(library, findings)

    with bench.stage("personas"):
        personas = run.collected("personas", list[Persona]) or await program.personas.aforward(
            brief, library.pool, plan.perspectives if deep else 0, bench.chosen_personas
        )
        run.write("personas.json", personas)

    with bench.stage("dialogues"):
        logs = await bench.collected("dialogues", list[Conversation], library)
        if logs is None:
            dialogues = [Dialogue(persona) for persona in personas]
            if asked.sub_questions:
                dialogues[0].agenda = [asked.request]
            talk, save = program.dialogues.aforward, run.write_conversation
            logs = await talk(brief, library, dialogues, plan.turns if deep else 1, save)
            if settings.effort == "high" and deep:
                objections = await program.critic.aforward(brief, library.logged(logs), logs)
                dialogues.append(Dialogue(CRITIC, objections))
                logs = await program.dialogues.follow_up(brief, library, dialogues, save)
        run.write_conversations(logs)
        pool, logged = library.pool, library.logged(logs)
        bench.record(library, findings, [candidate.evidence for candidate in logged])
        bench.require_evidence(library, logged)

    with bench.stage("synthesis"):
        definition = defining(brief.topic, logged, 1)
        synthesis = await bench.collected(
            "synthesis", Synthesis, library
        ) or await program.synthesis.aforward(brief, pool, logged, logs, questions, findings)
        run.write("synthesis.json", synthesis)

    with bench.stage("outline"):
        outline = await bench.collected("outline", Outline, library)
        if outline is None and questions:
            outline = report.outline(synthesis, pool, logged, plan.words)
        elif outline is None:
            chosen = select(brief, logged, [*definition, *map(pool.candidate, synthesis.used())])
            draft = await program.outline.sketch(brief, definition)
            outline = await program.outline.aforward(brief, draft, chosen)
        outline = outline_file.requiring(settings.sections, outline, pool, logged)
        if (edit := run.edited("outline")) is None:
            run.write_editable("outline", outline_file.as_text(asked.request, outline))
        else:
            outline = outline_file.following(edit, asked.request, outline, pool, logged)
        run.write("outline.json", outline)

    with bench.stage("article"):
        article = await bench.collected(
            "article", Article, library
        ) or await program.article.aforward(brief, bench.checker, asked, synthesis, outline, logged)
        article = bench.credited(article, library)
        bench.record(library, findings, [*(c.evidence for c in logged), *article.evidence()])
        run.write("article.json", article)

    with bench.stage("render"):
        await asyncio.to_thread(bench.render)
