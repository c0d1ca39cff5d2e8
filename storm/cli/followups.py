"""`storm ask` and `storm revise`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from storm.cli import options
from storm.cli.output import print_json, spent

if TYPE_CHECKING:
    from storm.core.progress import Progress
    from storm.followups.results import Answer, Revision
    from storm.runs.folder import Run

COLOURS = {"+": "green", "-": "red"}


def _found(name: str, given: dict[str, Any]) -> tuple["Run", dict[str, object]]:
    from storm.core.settings import Settings, load
    from storm.runs.folder import Run

    flags = {key: value for key, value in given.items() if key in Settings.model_fields}
    return Run.find(name, load(flags).runs_dir), flags


def ask(
    name: options.RunName,
    question: Annotated[
        str, typer.Argument(metavar="QUESTION", help="It may lean on the ones before it.")
    ],
    model: options.Model = None,
    model_size: options.Size = None,
    api_base: options.ApiBase = None,
    max_tokens: options.MaxTokens = None,
    max_cost: options.MaxCost = None,
    as_json: options.AsJson = False,
    runs_dir: options.RunsDir = None,
    allow_commands: options.AllowCommands = False,
) -> None:
    """Answer a question from all that a run has read, with citations."""
    found, flags = _found(name, locals())
    from storm.cli.session import run

    async def job(progress: "Progress") -> "Answer":
        from storm.followups import asking

        return await asking.ask(found, question, flags, progress)

    answer = run(job, allow_commands)
    if as_json:
        print_json(answer)
    else:
        typer.echo(answer.answer)
        typer.echo(f"Model: {spent(answer.usage)}.", err=True)


def revise(
    name: options.RunName,
    instruction: Annotated[
        str | None, typer.Argument(metavar="INSTRUCTION", help="What you would ask of an editor.")
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take back the last revision.")] = False,
    to: Annotated[int | None, typer.Option(metavar="N", help="Go to this version.")] = None,
    model: options.Model = None,
    model_size: options.Size = None,
    api_base: options.ApiBase = None,
    max_tokens: options.MaxTokens = None,
    max_cost: options.MaxCost = None,
    as_json: options.AsJson = False,
    runs_dir: options.RunsDir = None,
    allow_commands: options.AllowCommands = False,
) -> None:
    """Revise a run's article, and show what changed. Every version is kept."""
    found, flags = _found(name, locals())
    from storm.cli.session import run
    from storm.core.hygiene import clean

    async def job(progress: "Progress") -> "Revision":
        from storm.followups.revising import carry_out

        return await carry_out(found, instruction, undo, to, flags, progress)

    revision = run(job, allow_commands)
    if as_json:
        print_json(revision)
        return
    for line in revision.diff.splitlines():
        typer.secho(clean(line), fg=COLOURS.get(line[0]))
    typer.echo(clean(revision.message))
    typer.echo(f"Model: {spent(revision.usage)}.\nArticle: {revision.article}")
