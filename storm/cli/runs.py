"""Commands on a run that exists: `status`, `query`, `render`, `export` and `collect`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from storm.cli import options
from storm.cli.output import print_json, spent
from storm.core.names import Stage

if TYPE_CHECKING:
    from storm.runs.folder import Run
    from storm.runs.status import Status

StageName = Annotated[Stage, typer.Option("--stage", case_sensitive=False, help="Any but render.")]
# What decides how an article's sentences are checked.
CHECKING = ("model", "models", "model_size", "api_base", "checker", "language", "template")


def _runs_dir(flag: str | None) -> str:
    from storm.core.settings import load

    return load({"runs_dir": flag}).runs_dir


def _find(name: str, runs_dir: str | None) -> "Run":
    from storm.runs.folder import Run

    return Run.find(name, _runs_dir(runs_dir))


def _show(*lines: str) -> None:
    from storm.core.hygiene import clean

    for line in lines:
        typer.echo(clean(line).rstrip())


def _described(status: "Status") -> Iterator[str]:
    yield from (status.topic, str(status.run_dir), "")
    for name, stage in status.stages.items():
        facts = [f"{kind.replace('_', '-')} {n}" for kind, n in stage.counts.items()]
        facts += ["collected"] if stage.collected else []
        paths = " ".join(path.name + "/" * path.is_dir() for path in stage.paths)
        yield f"  {name:10} {stage.state:12} {paths:26} {', '.join(facts)}"
    yield ""
    yield from (f"error: {error}" for error in status.errors)
    yield from (f"warning: {warning}" for warning in status.warnings)
    yield f"Model, in all: {spent(status.usage)}."
    if status.article:
        yield f"Article: {status.article}"
    if status.stage and status.state != "running":
        yield f"To go on from {status.stage}, run its `storm research` command again."


def _list_runs(runs_dir: str, as_json: bool) -> None:
    from storm.runs.status import listing

    found = listing(runs_dir)
    if as_json:
        print_json(found)
        return
    for warning in found.warnings:
        typer.echo(f"warning: {warning}", err=True)
    width = max((len(run.run_dir.name) for run in found.runs), default=0)
    for run in found.runs:
        state = f"{run.stage} {run.state}" if run.stage else run.state
        _show(f"{run.run_dir.name:{width}}  {state:22} {run.topic}")
    if not found.runs:
        typer.echo(f"There are no runs in {runs_dir}.", err=True)


def status(
    run: Annotated[
        str | None, typer.Argument(metavar="RUN", help="A run's folder, its name or its topic.")
    ] = None,
    runs_dir: options.RunsDir = None,
    as_json: options.AsJson = False,
) -> None:
    """Show a run's stages, counts, errors and paths, or list the runs."""
    from storm.runs.status import status

    if run is None:
        _list_runs(_runs_dir(runs_dir), as_json)
    elif as_json:
        print_json(status(_find(run, runs_dir)))
    else:
        _show(*_described(status(_find(run, runs_dir))))


def query(
    run: options.RunName,
    text: Annotated[str, typer.Argument(metavar="QUERY", help="Words to look for.")],
    limit: Annotated[int, typer.Option(min=1, max=1000, metavar="N", help="Most results.")] = 10,
    runs_dir: options.RunsDir = None,
    as_json: options.AsJson = False,
) -> None:
    """Search all that a run has read, with BM25."""
    from storm.retrieval.query import query

    matches = query(_find(run, runs_dir), text, limit)
    if as_json:
        print_json({"results": matches})
        return
    if not matches:
        typer.echo("No passage holds any of these words.", err=True)
    for match in matches:
        place = (match.page and f", page {match.page}") or (match.line and f", line {match.line}")
        place = f", {match.place}" if match.place else place
        _show(f"{match.source_id}  {match.url}{place or ''}", f"  {match.text}", "")


def render(
    run: options.RunName,
    formats: options.Formats = None,
    template: options.Template = None,
    slides_theme: options.SlidesTheme = None,
    google_slides: options.GoogleSlides = False,
    runs_dir: options.RunsDir = None,
    as_json: options.AsJson = False,
) -> None:
    """Write a run's article in other formats, with no model call."""
    from storm.cli.display import showing
    from storm.render.google import find_gws, upload_slides
    from storm.runs.rendering import render

    found = _find(run, runs_dir)
    formats = options.formats_in(formats)
    if google_slides:
        find_gws()
        formats.append("pptx")
    with showing() as progress:
        progress.stage("render")
        flags = {"formats": formats, "template": template, "slides_theme": slides_theme}
        files = render(found, flags, progress)
    if not as_json:
        _show(*map(str, files.values()))
    url = upload_slides(files["pptx"], found.record.topic) if google_slides else None
    if as_json:
        from storm.core.records import Usage

        result = {"run_dir": found.folder, "article": files["md"], "files": files, "usage": Usage()}
        uploaded = {"slides_url": url} if url else {}
        print_json(result | {"warnings": sorted(progress.warnings)} | uploaded)
    elif url:
        typer.echo(f"Google Slides: {url}")


def export(run: options.RunName, stage: StageName, runs_dir: options.RunsDir = None) -> None:
    """Print a stage's input and the JSON schema of its output."""
    from storm.cli.display import Lines
    from storm.handover.tasks import export

    print_json(export(_find(run, runs_dir), stage, Lines()))


def collect(
    run: options.RunName,
    stage: StageName,
    file: Annotated[Path, typer.Option("--input", metavar="FILE", help="The output, as JSON.")],
    model: options.Model = None,
    model_size: options.Size = None,
    api_base: options.ApiBase = None,
    runs_dir: options.RunsDir = None,
    as_json: options.AsJson = False,
    allow_commands: options.AllowCommands = False,
) -> None:
    """Check and store a stage's output from a person or another agent."""
    from storm.cli import session
    from storm.handover.collect import collect
    from storm.runs.status import status

    found = _find(run, runs_dir)
    # Another model is not to be sought on the server of the run's own.
    own = [
        name for name in CHECKING if not (model and name in ("models", "model_size", "api_base"))
    ]
    settings = found.settings(own, {"model": model, "model_size": model_size, "api_base": api_base})
    session.run(lambda progress: collect(found, stage, file, settings, progress), allow_commands)
    if as_json:
        print_json(status(found))
        return
    typer.echo(f"Stored the {stage} stage of {found.folder}.")
    typer.echo(
        f"To write it out: storm render {found.folder}"
        if stage == "article"
        else "To go on, run its `storm research` command again, with a later --until or none."
    )
