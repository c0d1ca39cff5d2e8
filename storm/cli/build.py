"""`storm build` and `storm init`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from storm.cli import options
from storm.cli.output import print_json
from storm.core.errors import BudgetSpent, GateFailed, StormError, UsageError

if TYPE_CHECKING:
    from storm.pages.plan import Plan

STALE = 3
# Where pages fail in several ways, a plain failure sets the exit code, then these in order.
FAILURES = (UsageError, BudgetSpent, GateFailed)


def build(
    pages: Annotated[
        list[str] | None,
        typer.Argument(metavar="OUTPUT", help="Only the pages with these outputs."),
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing: name the stale pages and exit 3.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Research afresh. Only marked regions are kept.")
    ] = False,
    dry_run: options.DryRun = False,
    shard: Annotated[
        str | None, typer.Option(metavar="I/N", help="Take the Ith of N parts.")
    ] = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")
    ] = None,
    model: options.Model = None,
    model_size: options.Size = None,
    api_base: options.ApiBase = None,
    max_tokens: options.MaxTokens = None,
    max_cost: options.MaxCost = None,
    summary: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the Markdown summary.")
    ] = None,
    as_json: options.AsJson = False,
    runs_dir: options.RunsDir = None,
    allow_commands: options.AllowCommands = False,
) -> None:
    """Write the pages that storm.toml lists, and keep them current."""
    from storm.pages import carried
    from storm.pages.config import load_project
    from storm.pages.plan import make_plan
    from storm.pages.report import as_markdown

    if check and force:
        raise UsageError("--check writes nothing and --force rewrites all. Give only one.")
    if dry_run and (check or summary):
        raise UsageError("--dry-run has no use for --check or --summary. Give only one.")
    flags = {"model": model, "model_size": model_size, "api_base": api_base, "runs_dir": runs_dir}
    project = load_project(flags | {"max_tokens": max_tokens, "max_cost": max_cost})
    plan = make_plan(project, pages or (), shard, force)
    if dry_run:
        _tell_estimate(plan, as_json)
        return
    if not check:
        carried.resume(plan)
    if not check and any(map(plan.is_stale, plan.reports)):
        from storm.cli.session import run
        from storm.pages.build import build

        run(lambda progress: build(plan, progress, cluster, allow_commands), allow_commands)
    if not check:
        carried.suspend_or_close(plan)

    report = plan.report()
    markdown = as_markdown(report)
    for orphan in plan.orphans():
        typer.echo(f"warning: {orphan}", err=True)
    if as_json:
        print_json(report.model_dump(mode="json") | {"summary": markdown})
    elif check:
        for page in report.pages:
            for reason in page.reasons:
                typer.echo(f"{page.output} is stale: {reason}")
        typer.echo(f"Pages: {report.count('fresh')} fresh, {report.count('stale')} stale.")
    else:
        typer.echo(markdown, nl=False)
    if summary:  # written in place, since it may be a link, a pipe or /dev/stdout
        summary.parent.mkdir(parents=True, exist_ok=True)
        summary.write_bytes(markdown.encode(errors="backslashreplace"))
    _raise_failures(plan)
    if report.count("stale"):
        raise typer.Exit(STALE)


def _tell_estimate(plan: "Plan", as_json: bool) -> None:
    from storm.cli.estimates import of_build
    from storm.cli.session import run
    from storm.pages.estimate import estimate_build

    found = run(lambda _: estimate_build(plan))
    if as_json:
        print_json(found)
    else:
        typer.echo("\n".join(of_build(found)))
    _raise_failures(plan)


def _raise_failures(plan: "Plan") -> None:
    if not plan.errors:
        return
    kinds = {
        next((kind for kind in FAILURES if isinstance(error, kind)), StormError)
        for error in plan.errors.values()
    }
    kind = next(kind for kind in (StormError, *FAILURES) if kind in kinds)
    lines = [f"  {output}: {error}" for output, error in sorted(plan.errors.items())]
    raise kind("\n".join([f"{len(lines)} of {len(plan.reports)} pages failed.", *lines]))


def init(
    ci: Annotated[bool, typer.Option("--ci", help="Add the GitHub workflows.")] = False,
    personas: Annotated[bool, typer.Option("--personas", help="Copy the personas.")] = False,
    templates: Annotated[bool, typer.Option("--templates", help="Copy the templates.")] = False,
    skill: Annotated[
        bool, typer.Option("--skill", help="Write SKILL.md, for coding agents.")
    ] = False,
    plan: Annotated[
        bool, typer.Option("--plan", help="Have the model propose pages for this repository.")
    ] = False,
    model: options.Model = None,
    model_size: options.Size = None,
    api_base: options.ApiBase = None,
    as_json: options.AsJson = False,
    allow_commands: options.AllowCommands = False,
) -> None:
    """Write a commented storm.toml. No file is overwritten."""
    from storm.pages.scaffold import scaffold

    folders = ["personas"] * personas + ["templates"] * templates
    files = dict(scaffold(ci, folders, skill, plan))
    for path, is_new in files.items():
        typer.echo(f"Wrote {path}" if is_new else f"Kept {path}, which exists", err=as_json)
    added: list[tuple[str, str]] = []
    if plan:
        from storm.cli.session import run
        from storm.core.settings import load
        from storm.pages.proposal import propose

        settings = load({"model": model, "model_size": model_size, "api_base": api_base})
        added = run(lambda progress: propose(settings, progress), allow_commands)
        said = [f"Added {output}: {topic}" for output, topic in added] or ["No page to add."]
        typer.echo("\n".join([*said, "Edit storm.toml, then run `storm build`."]), err=as_json)
    if as_json:
        written = [path.as_posix() for path, is_new in files.items() if is_new]
        print_json({"written": written, "pages": [{"output": o, "topic": t} for o, t in added]})
    if ci:
        typer.echo(
            "In both workflows, replace OWNER/storm@main with the GitHub repository that you got "
            "storm from and one of its commits, such as acme/storm@FULL_COMMIT_HASH.",
            err=as_json,
        )
