"""Where a run stands. Asking changes nothing."""

from pathlib import Path

from storm.core.errors import StormError
from storm.core.names import Stage
from storm.core.plans import Intake, Outline, Synthesis
from storm.core.records import Record, Source, Usage
from storm.core.tree import Article
from storm.runs.folder import Run, State

FILES: dict[Stage, tuple[str, ...]] = {
    "intake": ("intake.json",),
    "ingest": ("sources.json", "ingestion"),
    "personas": ("personas.json", "workflow.toml"),
    "dialogues": ("conversations", "phases"),
    "synthesis": ("synthesis.json",),
    "outline": ("outline.md",),
    "article": ("article.json",),
    "render": ("article.md", "article.html", "article.pptx", "article.pdf", "article.docx"),
}


class StageStatus(Record):
    state: State
    collected: bool  # its output came through `storm collect`
    counts: dict[str, int]
    error: str | None
    paths: tuple[Path, ...]


class Summary(Record):
    run_dir: Path
    topic: str
    state: State  # of `stage`
    stage: Stage | None  # the first that is not done


class Status(Summary):
    stages: dict[Stage, StageStatus]
    article: Path | None
    errors: tuple[str, ...]  # of stages, and of the sources that were skipped
    warnings: tuple[str, ...]
    usage: Usage  # of every invocation together


class Listing(Record):
    runs: tuple[Summary, ...]
    warnings: tuple[str, ...]


def listing(runs_dir: str) -> Listing:
    runs, warnings = [], []
    for folder in Run.folders(runs_dir):
        try:
            runs.append(_summary(Run(folder)))
        except StormError as error:  # one damaged run must not hide the others
            warnings.append(str(error))
    return Listing(runs=tuple(runs), warnings=tuple(warnings))


def _summary(run: Run) -> Summary:
    states = run.states()
    stage = next((name for name, state in states.items() if state != "done"), None)
    state = states[stage] if stage else "done"
    return Summary(run_dir=run.folder, topic=run.record.topic, state=state, stage=stage)


def status(run: Run) -> Status:
    sources = run.read("sources.json", list[Source]) or []
    counts, errors = _counts(run, sources), run.record.errors
    stages = {
        name: StageStatus(
            state=state,
            collected=run.is_collected(name),
            counts=counts.get(name, {}),
            error=errors.get(name),
            paths=tuple(filter(Path.exists, (run.folder / file for file in FILES[name]))),
        )
        for name, state in run.states().items()
    }
    article = run.folder / "article.md"
    return Status(
        **dict(_summary(run)),
        stages=stages,
        article=article if article.exists() else None,
        errors=(
            *(f"{stage}: {error}" for stage, error in errors.items()),
            *(f"{s.source_id} ({s.uri}): {s.error}" for s in sources if s.error),
        ),
        warnings=tuple(run.record.warnings),
        usage=run.record.usage,
    )


def _counts(run: Run, sources: list[Source]) -> dict[Stage, dict[str, int]]:
    counts: dict[Stage, dict[str, int]] = {}
    if asked := run.read("intake.json", Intake):
        counts["intake"] = {
            "sub_questions": len(asked.sub_questions),
            "ambiguities": len(asked.ambiguities),
        }
    if sources:
        counts["ingest"] = {
            "sources": len(sources),
            "skipped": sum(bool(source.error) for source in sources),
            "findings": sum(len(each.findings) for each in run.findings()),
        }
    if personas := run.personas():
        counts["personas"] = {"personas": len(personas)}
    if logs := run.conversations():
        counts["dialogues"] = {"turns": sum(len(log.turns) for log in logs)}
    if synthesis := run.read("synthesis.json", Synthesis):
        parts = ("answers", "agreements", "contradictions", "gaps")
        counts["synthesis"] = {part: len(getattr(synthesis, part)) for part in parts}
    if outline := run.read("outline.json", Outline):
        counts["outline"] = {"sections": len(list(outline.walk()))}
    if article := run.read("article.json", Article):
        counts["article"] = {
            "sentences": len(list(article.sentences())),
            "dropped": sum(each.outcome == "dropped" for each in article.dropped),
        }
    return counts
