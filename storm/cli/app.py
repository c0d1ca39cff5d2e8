"""The commands, and the one map from errors to exit codes. Heavy imports wait for a command."""

import io
import os
import sys
from contextlib import suppress
from typing import Annotated, NoReturn

import typer

from storm.cli import build, doctor, extract, followups, mcp, memory, research, runs, serve, verify
from storm.cli.output import print_json
from storm.core.errors import BudgetSpent, GateFailed, RepliesNeeded, StormError, UsageError

EXIT_CODES: dict[type[StormError], int] = {UsageError: 2, GateFailed: 4, BudgetSpent: 5}
REPLIES_NEEDED = 6

app = typer.Typer(
    name="storm",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    *(research.research, followups.ask, followups.revise, serve.serve),
    *(runs.status, runs.query, runs.render, runs.export, runs.collect),
    *(verify.verify, extract.extract, build.build, build.init, mcp.mcp, doctor.doctor),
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


def _as_text(argument: str) -> str:
    """Bytes that the locale can't decode arrive as surrogates, which no file or prompt can hold."""
    if not any("\udc80" <= character <= "\udcff" for character in argument):
        return argument
    with suppress(UnicodeError):
        if not os.path.lexists(argument):  # once decoded, a file's name could not be opened
            return os.fsencode(argument).decode()
    raise UsageError(
        f"Can't decode the argument '{os.fsencode(argument).decode(errors='replace')}'. Write it "
        "in UTF-8, and if the locale is not UTF-8, set PYTHONUTF8=1."
    )


def _fail(message: str, code: int) -> NoReturn:
    with suppress(OSError):  # the log may lie on the disk that is full
        print(f"error: {message}", file=sys.stderr)
    sys.exit(code)


def _stems_from_ctrl_c(error: BaseException | None) -> bool:
    """Inside a command's imports, Python or a library may wrap it in an error of its own."""
    while error and not isinstance(error, KeyboardInterrupt | SystemExit):
        error = error.__cause__ or error.__context__
    return isinstance(error, KeyboardInterrupt)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        sys.argv[1:] = map(_as_text, sys.argv[1:])
        app()
    except RepliesNeeded as stop:
        if "--json" in sys.argv or sys.argv[1] == "extract":
            print_json({"calls": [call._asdict() for call in stop.calls]})
        else:
            typer.echo(str(stop))
        sys.exit(REPLIES_NEEDED)
    except StormError as error:
        _fail(str(error), next((n for kind, n in EXIT_CODES.items() if isinstance(error, kind)), 1))
    except OSError as error:  # where no code expected it: output to a full disk, a lost mount
        _fail(f"{error}. Check the permissions and free space, then run the command again.", 1)
    except BaseException as error:
        if _stems_from_ctrl_c(error):
            sys.exit(130)
        if isinstance(error, ImportError):  # even `storm doctor` needs some libraries
            _fail(f"A library doesn't load ({error}). In a clone of storm, run: pip install .", 1)
        raise
