"""`storm collect`: check a stage's output, store it, and hand it to the pipeline."""

from pathlib import Path
from typing import Any

import orjson
from pydantic import TypeAdapter

from storm.core.errors import UsageError
from storm.core.json_files import read_json
from storm.core.names import STAGES, Stage
from storm.core.plans import Intake, Synthesis
from storm.core.progress import Progress
from storm.core.records import Source
from storm.core.settings import Settings
from storm.core.slug import slug
from storm.core.tree import Article
from storm.core.words import shorten
from storm.evidence.grounding import Grounding
from storm.handover import audit
from storm.handover.tasks import Task, schema_of, task_for
from storm.lm.models import Backends, Models
from storm.render.formats import template_kind
from storm.runs.folder import Run
from storm.stages import intake, outline_file
from storm.stages.credits import credited
from storm.stages.journal import grounded
from storm.writing.dossier import Dossier, with_evidence
from storm.writing.gate import choose_gate

MOST_FAULTS = 10


async def collect(
    run: Run, stage: Stage, path: Path, settings: Settings, progress: Progress
) -> None:
    """Store the output in `path` as the stage's own. If anything is wrong, store nothing."""
    given = read_json(path)
    with run.locked():
        task = task_for(run, stage, progress)
        grounding = Grounding(run.material())
        asked = run.read("intake.json", Intake) or Intake(request=run.record.topic, topic="")
        try:
            _require_shape(given, task)
            own = {"intake": {"request": asked.request}, "article": {"title": asked.request}}
            data = grounded(stage, given, grounding)
            output = TypeAdapter(task.output).validate_python(
                data | own[stage] if stage in own else data
            )
            _require_sense(stage, output, asked)
        except UsageError as error:
            raise _refusal(path, stage, str(error)) from None
        if stage == "article":  # a missing key or extra is no fault of the file's
            output = await _audited(output, path, run, asked, settings, progress)
        sources = run.read("sources.json", list[Source]) or ()
        found = {s.source_id for s in sources if s.source_type == "web" and not s.named}
        pages = [passage for passage, source in grounding.quoted.items() if source in found]
        run.keep_collected(stage, output, pages)
        _publish(run, stage, output, asked)
        run.outdate(stage)
        run.record.errors.pop(stage, None)
        run.mark(stage, "done")


def _refusal(path: Path, stage: Stage, why: str) -> UsageError:
    return UsageError(
        f"{path} was refused, and the run is unchanged. {why}\nCorrect it and collect it again. "
        f"`storm export` shows the input and the schema of the {stage} stage."
    )


def _require_shape(given: object, task: Task) -> None:
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match

    if error := best_match(Draft202012Validator(schema_of(task)).iter_errors(given)):
        value = orjson.dumps(error.instance).decode()
        message = error.message.replace(repr(error.instance), shorten(value[:200], 8))
        raise UsageError(f"{error.json_path} doesn't fit the schema: {message}.")


def _require_sense(stage: Stage, output: Any, asked: Intake) -> None:
    """What a schema can't say."""
    if stage == "intake" and not (output.topic and len(output.sub_questions) <= intake.MOST):
        raise UsageError(f"It needs a topic, and at most {intake.MOST} sub-questions.")
    if stage == "ingest":
        named = {finding.sub_question for each in output for finding in each.findings}
        if not named:
            raise UsageError("It holds no finding.")
        if unknown := sorted(named - {None, *asked.sub_questions}):
            raise UsageError(f"'{unknown[0]}' is not one of the run's sub-questions.")
    if stage in ("personas", "dialogues"):
        names = [(each if stage == "personas" else each.persona).name for each in output]
        if not (names and all(names) and len(set(map(slug, names))) == len(names)):
            raise UsageError("It needs at least one persona, and each needs a name of its own.")
    if stage == "dialogues" and not any(t.cited_sources for log in output for t in log.turns):
        raise UsageError("No turn cites a source.")
    if stage == "synthesis":
        if output.problem_being_solved and not output.problem_evidence:
            raise UsageError("problem_being_solved needs problem_evidence.")
        if bare := [a.sub_question for a in output.answers if a.answer and not a.evidence]:
            raise UsageError(f"The answer to '{bare[0]}' has no evidence.")
    if stage == "outline" and not (output.evidence() and all(p.heading for p in output.walk())):
        raise UsageError("It needs sections with evidence, each with a heading.")


async def _audited(
    article: Article, path: Path, run: Run, asked: Intake, settings: Settings, progress: Progress
) -> Article:
    kind = "report" if template_kind(settings.template) == "report" else article.kind
    gaps = (run.read("synthesis.json", Synthesis) or Synthesis()).gaps
    async with Backends(settings, progress) as backends:
        models = Models(settings, run.steps, backends, progress)
        gate = await choose_gate(settings, models, run.steps, progress)
        if faults := await audit.faults(article, gaps, Dossier.load(run, settings, progress), gate):
            more = [f"and {len(faults) - MOST_FAULTS} more."] if faults[MOST_FAULTS:] else []
            listed = "".join(f"\n  {fault}" for fault in faults[:MOST_FAULTS] + more)
            raise _refusal(path, "article", listed)
    run.record.usage = sum(models.usage.values(), run.record.usage)
    own = {
        "kind": kind,
        "language": settings.language,
        "notes": intake.assumptions(asked),
        "problem": article.problem.model_copy(update={"role": "problem"}),
    }
    sources = run.read("sources.json", list[Source]) or ()
    by_hand = [stage for stage in STAGES if stage == "article" or run.is_collected(stage)]
    return credited(article.model_copy(update=own), sources, settings, gate.name, by_hand)


def _publish(run: Run, stage: Stage, output: Any, asked: Intake) -> None:
    """Put the output where the stage would have, for `status`, `export` and `render` to read."""
    if stage == "ingest":
        sources = run.read("sources.json", list[Source]) or ()
        run.write_findings(with_evidence(sources, output, ()))
    elif stage == "dialogues":
        run.write_conversations(output)
    else:
        run.write(f"{stage}.json", output)
    if stage == "outline":
        run.set_edit_aside(stage)
        run.write_editable(stage, outline_file.as_text(asked.request, output))
