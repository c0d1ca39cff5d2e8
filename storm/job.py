"""One research job from start to finish: checks, the run's lock, the pipeline and the result."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from storm import pipeline
from storm.core.consent import require_allowed, require_may_reach
from storm.core.errors import BudgetSpent, ModelError, StormError, UsageError
from storm.core.hygiene import clean
from storm.core.progress import Progress
from storm.core.records import Usage
from storm.core.result import Result
from storm.lm.models import Backends
from storm.render.formats import preflight
from storm.runs.folder import Run
from storm.runs.rendering import with_formats
from storm.sources.fetch import Fetcher
from storm.sources.named import distinct, name_sources
from storm.stages.ingest import within_limit
from storm.workbench import Job, Reached, Workbench
from storm.workflows.file import read_workflow
from storm.workflows.scope import settings_for

LONGEST_TOPIC = 1000  # characters


def _prepared(job: Job) -> tuple[Job, Run]:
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
        return _prepared(replace(job, settings=edited))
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
    job, run = _prepared(job)
    job = _checked(job, run, progress)
    async with Fetcher(job.settings) as fetcher:
        bench = Workbench(job, run, backends, fetcher, progress)
        with run.locked():
            run.begin(job.settings, job.redo)
            bench.models.expect(job.settings.plan.tokens)
            try:
                with suppress(Reached):
                    await pipeline.research(bench)
            except (BudgetSpent, ModelError):  # what was done is good, and the command resumes
                raise
            except StormError:
                with suppress(StormError):  # a full disk must not hide the first error
                    run.end()
                raise
            bench.models.settle()
            run.end()
            return _result(bench)


def _result(bench: Workbench) -> Result:
    outcomes: Counter[str] = Counter()
    words = sources = 0
    if bench.files:
        article = bench.run.study().article
        outcomes.update(s.outcome for s in article.sentences() if s.citations)
        outcomes.update(d.outcome for d in article.dropped if d.outcome == "dropped")
        words = sum(len(sentence.text.split()) for sentence in article.sentences())
        sources = len({item.url for item in article.evidence()})
    return Result(
        run_dir=bench.run.folder,
        article=bench.files.get("md"),
        files=bench.files,
        vault_notes=tuple(bench.notes),
        warnings=tuple(sorted(bench.progress.warnings)),
        usage=sum(bench.models.usage.values(), Usage()),
        usage_by_stage=bench.models.usage,
        checker=bench.checker.name,
        words=words,
        sources=sources,
        sentences={kind: outcomes[kind] for kind in ("written", "repaired", "quoted", "dropped")},
    )
