"""The commands, and the one map from errors to exit codes. Heavy imports wait for a command."""

import io
import sys
from typing import Annotated

import typer

from storm.cli import build, extract, mcp, memory, research, runs, verify
from storm.errors import BudgetSpent, GateFailed, StormError, UsageError

EXIT_CODES: dict[type[StormError], int] = {UsageError: 2, GateFailed: 4, BudgetSpent: 5}

app = typer.Typer(
    name="storm",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    *(research.research, runs.status, runs.query, runs.render, runs.export, runs.collect),
    *(verify.verify, extract.extract, build.build, build.init, mcp.mcp),
):
    app.command()(command)
app.add_typer(memory.app, name="memory")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"storm {version('storm-research')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    """Research a topic and write an article in which every sentence leads to a quote."""


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        app()
    except StormError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(next((code for kind, code in EXIT_CODES.items() if isinstance(error, kind)), 1))
