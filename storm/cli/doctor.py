"""`storm doctor`."""

from typing import Annotated

import typer

from storm.cli import options
from storm.cli.output import print_json


def doctor(
    model: options.Model = None,
    api_base: options.ApiBase = None,
    retrievers: Annotated[
        list[str] | None,
        typer.Option("--retriever", metavar="NAME", help="Try this search. Repeatable."),
    ] = None,
    as_json: options.AsJson = False,
    allow_commands: options.AllowCommands = False,
) -> None:
    """Check the install, model, key, search and disk, and say how to mend what is broken."""
    from storm.cli.session import run
    from storm.core.hygiene import clean
    from storm.doctor import examine

    flags = {"model": model, "api_base": api_base, "retrievers": retrievers}
    checks = run(lambda progress: examine(flags, progress), allow_commands)
    works = all(check.state != "broken" for check in checks)
    if as_json:
        print_json({"ok": works, "checks": checks})
    else:
        width = max(len(check.name) for check in checks)
        for check in checks:
            typer.echo(clean(f"{check.state:7}  {check.name:{width}}  {check.message}"))
    raise typer.Exit(0 if works else 1)
