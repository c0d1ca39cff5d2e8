"""One research job from start to finish: checks, the run's lock, the pipeline and the result."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from storm.core.consent import require_allowed, require_may_reach
from storm.core.errors import BudgetSpent, ModelError, RepliesNeeded, StormError, UsageError
from storm.core.hygiene import clean
from storm.core.names import Stage
from storm.core.persona_files import load_persona
from storm.core.progress import Progress
from storm.core.records import Persona, Usage
from storm.core.result import Result
from storm.core.settings import Settings
from storm.lm.models import Backends, Models
from storm.pipeline import Pipeline
from storm.render.formats import preflight, template_kind
from storm.retrieval.shelf import Shelf
from storm.runs.folder import Run
from storm.runs.rendering import know_own_article, with_formats
from storm.sources.fetch import Fetcher
from storm.sources.named import distinct, name_sources
from storm.stages.article import ArticleStage, outcomes
from storm.stages.dialogues import DialoguesStage
from storm.stages.ingest import IngestStage
from storm.stages.intake import IntakeStage
from storm.stages.interviews import Interviews
from storm.stages.journal import Journal, Reached
from storm.stages.opening import Sources, within_limit
from storm.stages.outline import OutlineStage
from storm.stages.personas import PersonasStage
from storm.stages.phased import PhasedResearch
from storm.stages.program import Program, load_program
from storm.stages.render import RenderStage
from storm.stages.synthesis import SynthesisStage
from storm.workflows.file import Phase, read_workflow
from storm.workflows.scope import settings_for
from storm.writing.gate import choose_gate

LONGEST_TOPIC = 1000  # characters


@dataclass(frozen=True)
class Job:
    """`topic` is None where it is to be worked out from the sources."""

    topic: str | None
    settings: Settings
    until: Stage | None = None
    redo: Stage | None = None
    exclude: Collection[Path] = ()  # files that are never sources
    shelves: Sequence[Shelf] | None = None  # the named sources, where they are open already
    asks_format: bool = False  # whether a report with no format set may ask for one
    phases: Sequence[Phase] = ()  # `conduct` reads them from the workflow


def prepared(job: Job) -> tuple[Job, Run]:
    """The job with a tidy topic, its phases and their sources, and its run."""
    settings = job.settings
    phases = read_workflow(Path(settings.workflow)) if settings.workflow else []
    sources = [*settings.sources, *(uri for phase in phases for uri in phase.sources)]
    topic = None if job.topic is None else " ".join(clean(job.topic).split())
    if topic == "" or (topic is None and not sources):
        raise UsageError(
            'The topic is empty. Give one, as in: storm research "Write-ahead logging"'
        )
    if topic and len(topic) > LONGEST_TOPIC:
        raise UsageError(
            f"The topic is longer than {LONGEST_TOPIC} characters. Put the details in --context."
        )
    name = topic or f"Sources {Path(name_sources(sources[:1], settings)[0].uri).name}"
    run = Run.for_topic(name, settings.runs_dir)
    if not phases and job.redo != "personas" and run.edited("personas") is not None:
        edited = settings.model_copy(update={"workflow": str(run.folder / "workflow.toml")})
        return prepared(replace(job, settings=edited))
    settings = settings.model_copy(update={"sources": tuple(sources)})
    return replace(job, topic=topic, settings=settings, phases=phases), run


def _checked(job: Job, run: Run, progress: Progress) -> Job:
    """The job once all that can be refused has been, and all that its user must say is said."""
    settings = job.settings
    preflight(settings)
    if job.shelves is None:
        shown = [source.uri for source in name_sources(settings.sources, settings)]
        kept = within_limit(distinct(settings.sources), shown, settings.max_sources, progress)
        settings = settings.model_copy(update={"sources": tuple(kept)})
    if "searxng" in settings.retrievers and (url := settings.searxng_url):
        origin = "`searxng_url` in storm.toml"
        require_may_reach(url, "your searches", origin, progress, variable="STORM_SEARXNG_URL")
    for phase in job.phases:
        settings_for(phase, settings)
        if phase.command:
            require_allowed(phase.command, f"{settings.workflow}, phase '{phase.name}',", progress)
    if job.asks_format:
        settings = with_formats(settings, run, progress)
    return replace(job, settings=settings)


async def conduct(job: Job, progress: Progress, backends: Backends | None = None) -> Result:
    """Do the job. Jobs that are given the same `backends` share one model and one rate limit."""
    if backends is None:
        async with Backends(job.settings, progress) as own:
            return await conduct(job, progress, own)
    job, run = prepared(job)
    job = _checked(job, run, progress)
    settings = job.settings
    models = Models(settings, run.steps, backends, progress)
    models.preflight()
    program, chosen = load_program(settings, progress), [*map(load_persona, settings.personas)]
    async with Fetcher(settings) as fetcher:
        with run.locked():
            know_own_article(run)
            run.begin(settings, job.redo)
            models.expect(settings.plan.tokens)
            try:
                sources = Sources(settings, run, fetcher, progress, job.exclude, job.shelves)
                pipeline = await _pipeline(job, run, models, program, sources, chosen, progress)
                with suppress(Reached):
                    await pipeline.research()
            except (BudgetSpent, ModelError, RepliesNeeded):  # what was done is good, and resumes
                raise
            except StormError:
                with suppress(StormError):  # a full disk must not hide the first error
                    run.end()
                raise
            models.settle()
            run.end()
            return _result(run, pipeline, models, progress)


async def _pipeline(
    job: Job,
    run: Run,
    models: Models,
    program: Program,
    sources: Sources,
    chosen: Sequence[Persona],
    progress: Progress,
) -> Pipeline:
    """Each stage, with what it alone needs."""
    settings, journal = job.settings, Journal(run, progress, job.until)
    models.on_usage = journal.count
    authors = program.authors(settings, models, progress)
    gate = await choose_gate(settings, models, run.steps, progress)
    is_report = template_kind(settings.template) == "report"
    interviews = Interviews(run, authors, program.critic)
    in_phases = PhasedResearch(interviews, program.phases, sources, gate)
    return Pipeline(
        IntakeStage(
            journal, program.intake, authors.assignment(job.topic or ""), sources, is_report
        ),
        IngestStage(journal, authors, sources, job.phases, is_report),
        PersonasStage(journal, authors, program.personas, program.phases, chosen, job.phases),
        DialoguesStage(journal, authors, interviews, in_phases),
        SynthesisStage(journal, authors, gate),
        OutlineStage(journal, authors, settings.sections),
        ArticleStage(journal, authors, gate),
        RenderStage(journal, settings, progress),
    )


def _result(run: Run, pipeline: Pipeline, models: Models, progress: Progress) -> Result:
    files = pipeline.render.files
    article = run.study().article if files else None
    counts = outcomes(article) if article else {}
    return Result(
        run_dir=run.folder,
        article=files.get("md"),
        files=files,
        vault_notes=tuple(pipeline.render.vault_notes),
        warnings=tuple(sorted(progress.warnings)),
        usage=sum(models.usage.values(), Usage()),
        usage_by_stage=models.usage,
        checker=pipeline.article.gate.name,
        words=sum(len(s.text.split()) for s in article.sentences()) if article else 0,
        sources=len({item.url for item in article.evidence()}) if article else 0,
        sentences={k: counts.get(k, 0) for k in ("written", "repaired", "quoted", "dropped")},
    )
