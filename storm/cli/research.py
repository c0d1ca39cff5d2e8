"""`storm research TOPIC`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from storm.cli import options
from storm.cli.output import print_json, spent
from storm.core.names import Effort, OnError, Stage

if TYPE_CHECKING:
    from storm.core.progress import Progress
    from storm.core.result import Result


def _option(metavar: str | None, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, case_sensitive=False)


Many = list[str] | None


def research(
    topic: Annotated[
        str | None,
        typer.Argument(metavar="TOPIC", help="A subject or a question, or else the sources' own."),
    ] = None,
    sources: Annotated[
        Many,
        _option("URI", "A file, folder, glob, URL or connector. Repeatable.", "--source", "-s"),
    ] = None,
    retrievers: Annotated[
        Many, _option("NAME", "Search exa, web, mcp, arxiv or searxng. Repeatable.", "--retriever")
    ] = None,
    include_domains: Annotated[
        Many, _option("D", "Use only these domains. Repeatable.", "--include-domain")
    ] = None,
    exclude_domains: Annotated[
        Many, _option("D", "Never use these domains. Repeatable.", "--exclude-domain")
    ] = None,
    vault: Annotated[
        str | None, _option("DIR", "Read this vault of notes, and write the brief into it.")
    ] = None,
    remember: Annotated[
        bool, _option(None, "Use and add to this folder's memory.", "--remember")
    ] = False,
    on_error: Annotated[
        OnError | None, _option(None, "When a source fails (ask, or else skip).")
    ] = None,
    model: options.Model = None,
    model_size: options.Size = None,
    api_base: options.ApiBase = None,
    max_tokens: options.MaxTokens = None,
    max_cost: options.MaxCost = None,
    effort: Annotated[Effort | None, _option(None, "Depth and length (medium).")] = None,
    max_perspectives: Annotated[
        int | None, _option("N", "Personas beside the basic fact writer.")
    ] = None,
    max_turns: Annotated[int | None, _option("N", "Turns in each dialogue.")] = None,
    personas: Annotated[
        Many, _option("NAME", "Add a persona, by name or path. Repeatable.", "--persona")
    ] = None,
    workflow: Annotated[str | None, _option("FILE", "Research in these phases.")] = None,
    answers: Annotated[
        Many, _option("TEXT", "Answer a clarifying question. Repeatable.", "--answer")
    ] = None,
    answers_file: Annotated[
        Path | None, _option("FILE", "The answers, one a line.", "--answers")
    ] = None,
    template: options.Template = None,
    formats: options.Formats = None,
    language: Annotated[str | None, _option("CODE", "Write in this language (en).")] = None,
    context: Annotated[str | None, _option("TEXT", "Audience, purpose, house style.")] = None,
    slides_theme: options.SlidesTheme = None,
    google_slides: options.GoogleSlides = False,
    as_json: options.AsJson = False,
    runs_dir: options.RunsDir = None,
    until: Annotated[Stage | None, _option("STAGE", "Stop after this stage.")] = None,
    redo: Annotated[Stage | None, _option("STAGE", "Do this stage afresh.")] = None,
    dry_run: options.DryRun = False,
    allow_commands: options.AllowCommands = False,
) -> None:
    """Research a topic and write a cited article or report."""
    flags = dict(locals())
    from storm.cli.session import run
    from storm.core.settings import Settings, load, read_text
    from storm.render.google import find_gws, upload_slides

    if answers_file:
        lines = [line.strip() for line in read_text(answers_file).splitlines()]
        flags["answers"] = [*(answers or ()), *filter(None, lines)]
    flags |= {"formats": options.formats_in(formats), "remember": remember or None}
    settings = load({key: value for key, value in flags.items() if key in Settings.model_fields})
    if google_slides:
        find_gws()
        settings = settings.model_copy(update={"formats": (*settings.formats, "pptx")})

    if dry_run:
        from storm.cli.estimates import of_research
        from storm.estimate import estimate
        from storm.job import Job

        found = run(lambda _: estimate(Job(topic, settings, until)))
        if as_json:
            print_json(found)
        else:
            typer.echo("\n".join(of_research(found)))
        return

    async def job(progress: "Progress") -> "Result":
        from storm.job import Job, conduct

        return await conduct(Job(topic, settings, until, redo, asks_format=True), progress)

    result = run(job, allow_commands)
    if not as_json:
        typer.echo("\n".join(summary(result)))
    url = None
    if google_slides and "pptx" in result.files:
        url = upload_slides(result.files["pptx"], topic or result.run_dir.name)
    if as_json:
        print_json(result.model_dump(mode="json") | ({"slides_url": url} if url else {}))
    elif url:
        typer.echo(f"Google Slides: {url}")


def summary(result: "Result") -> Iterator[str]:
    if result.article:
        outcomes = ", ".join(f"{count} {kind}" for kind, count in result.sentences.items())
        yield f"{result.words:,} words from {result.sources} documents. Sentences: {outcomes}."
        yield f"Checker: {result.checker}."
    yield f"Model: {spent(result.usage)}."
    for stage, usage in result.usage_by_stage.items():
        yield f"  {stage:10} {spent(usage)}"
    if result.warnings:
        yield f"Warnings: {len(result.warnings)}, listed by `storm status {result.run_dir}`."
    yield from (f"Vault: {path}" for path in result.vault_notes[:1])
    yield from (f"Also: {path}" for name, path in result.files.items() if name != "md")
    yield f"Article: {result.article}" if result.article else f"Stopped as asked: {result.run_dir}"
