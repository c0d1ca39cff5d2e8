"""`storm memory`: the facts remembered for the working folder."""

from typing import Annotated

import typer

from storm.cli import options
from storm.cli.output import print_json
from storm.core.errors import UsageError

app = typer.Typer(help="List, add and forget the facts remembered here.", no_args_is_help=True)


@app.command("list")
def list_facts(as_json: options.AsJson = False) -> None:
    """Show each fact with its id and its source."""
    from storm.knowledge import memory

    facts = memory.facts()
    if as_json:
        rows = [{"id": fact.id, **fact.passage.model_dump()} for fact in facts]
        print_json({"facts": rows})
        return
    for fact in facts:
        source = fact.passage.url if fact.run else "added by you"
        typer.echo(f"{fact.id}  {fact.passage.text}\n{'':10}{source}")
    if not facts:
        typer.echo("Nothing is remembered here. Use --remember or `storm memory add`.", err=True)


@app.command()
def add(
    fact: Annotated[
        list[str], typer.Argument(metavar="FACT", help="One sentence that stands alone.")
    ],
) -> None:
    """Remember a fact of your own, and print its id."""
    from storm.knowledge import memory

    typer.echo(memory.add(" ".join(fact)).id)


@app.command()
def forget(
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="ID", help="Ids from `storm memory list`.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Forget every fact.")] = False,
) -> None:
    """Forget facts. No later run remembers them again."""
    from storm.knowledge import memory

    if bool(ids) == everything:
        raise UsageError("Name the ids to forget, or give --all.")
    count = memory.forget(ids or [fact.id for fact in memory.facts()])
    typer.echo(f"Forgot {count} {'fact' if count == 1 else 'facts'}.")
