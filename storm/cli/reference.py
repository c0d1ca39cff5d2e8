"""The command line's reference page: `python -m storm.cli.reference > docs/cli.md`."""

from collections.abc import Iterator
from typing import Any

import typer

from storm.cli.app import app

OPENING = """# Command line

<!-- Generated: python -m storm.cli.reference > docs/cli.md -->

Flags win over `STORM_*` variables, which win over `storm.toml`. Progress goes to standard error.
`storm --install-completion` sets up completion for bash, zsh, fish or PowerShell.

| Exit code | Meaning |
|---|---|
| 0 | Done |
| 1 | Failed |
| 2 | A wrong call, setting or input file |
| 3 | Pages are stale |
| 4 | A quality gate failed |
| 5 | The budget is spent. The same command resumes |
| 6 | With `--model agent`, replies are needed. The same command goes on |
| 130 | Interrupted. The same command resumes |
"""


def _section(command: Any, name: str, parent: typer.Context | None) -> Iterator[str]:
    context = typer.Context(command, info_name=name, parent=parent)
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
    yield f"## {context.command_path}\n\n{command.help}\n\n```\n{usage}\n```\n"
    if records := list(filter(None, (each.get_help_record(context) for each in command.params))):
        rows = [f"| `{flag}` | {text} |" for flag, text in map(_cells, records)]
        yield "\n".join(["| Argument or option | Meaning |", "|---|---|", *rows, ""])
    for child, subcommand in getattr(command, "commands", {}).items():
        yield from _section(subcommand, child, context)


def _cells(record: tuple[str, str]) -> list[str]:
    return [" ".join(cell.replace("|", "\\|").split()) for cell in record]


def page() -> str:
    return "\n".join([OPENING, *_section(typer.main.get_command(app), "storm", None)])


if __name__ == "__main__":
    print(page(), end="")
