"""`storm extract URI --schema FILE`."""

from pathlib import Path
from typing import Annotated

import typer

from storm.cli import options
from storm.cli.output import print_json


def extract(
    uri: Annotated[str, typer.Argument(metavar="URI", help="A page, a file or a connector.")],
    schema: Annotated[Path, typer.Option(metavar="FILE", help="The JSON schema to fill in.")],
    model: options.Model = None,
    model_size: options.Size = None,
    api_base: options.ApiBase = None,
    allow_commands: options.AllowCommands = False,
) -> None:
    """Pull JSON of a given shape out of a source, each value with its quote."""
    from storm.cli.session import run
    from storm.core.settings import load
    from storm.extract.job import extract

    settings = load({"model": model, "model_size": model_size, "api_base": api_base})
    extraction = run(lambda progress: extract(uri, schema, settings, progress), allow_commands)
    print_json(extraction)
    extraction.require()
