"""`storm verify FILE.md`."""

import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from storm.cli import options
from storm.cli.output import print_json
from storm.core.errors import UsageError

if TYPE_CHECKING:
    from storm.verify import Report


def _lines(report: "Report") -> Iterator[str]:
    for sentence in report.sentences:
        if sentence.verdict == "supported":
            continue
        yield f"{report.file}:{sentence.line}: {sentence.verdict}. {sentence.reason}"
        for label, text in (("sentence", sentence.text), ("nearest", sentence.passage)):
            if text:
                yield f"  {label:8}  {textwrap.shorten(text, 600, placeholder=' …')}"
        if sentence.place:
            yield f"  {'from':8}  {sentence.place}"
        yield ""
    counts = report.counts
    others = "".join(f", {n} {verdict}" for verdict, n in counts.items() if verdict != "supported")
    total = len(report.sentences)
    yield f"{counts['supported']} of {total} sentences supported ({report.share:.0%}){others}."
    yield f"Checker: {report.checker}."


def verify(
    file: Annotated[Path, typer.Argument(metavar="FILE.md", help="Markdown with citations.")],
    threshold: Annotated[
        float,
        typer.Option(
            metavar="SHARE", help="Exit 4 if a smaller share of sentences is supported, 0 to 1."
        ),
    ] = 0.9,
    source: Annotated[
        list[str] | None,
        typer.Option(
            "--source",
            "-s",
            metavar="DIR",
            help="Saved pages that stand in for the url in their front matter. Repeatable.",
        ),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="A large model, or agent, judges in place of the entailment model."
        ),
    ] = None,
    model_size: options.Size = None,
    api_base: options.ApiBase = None,
    trust_links: Annotated[
        bool,
        typer.Option(
            "--trust-links", help="Also read the private addresses and any files that it cites."
        ),
    ] = False,
    as_json: options.AsJson = False,
    allow_commands: options.AllowCommands = False,
) -> None:
    """Check each sentence of any cited Markdown against the pages and files that it cites."""
    from storm.cli.session import run
    from storm.core.settings import load
    from storm.sources.files import list_files
    from storm.verify import verify_file

    if not 0 <= threshold <= 1:
        raise UsageError("--threshold is a share from 0 to 1. For 90%, write 0.9.")
    for folder in source or ():
        if not list_files(folder):
            raise UsageError(f"--source {folder} holds no files. Name a folder of saved pages.")
    settings = load({"model": model, "model_size": model_size, "api_base": api_base})
    report = run(
        lambda progress: verify_file(file, settings, progress, source or (), trust_links),
        allow_commands,
    )
    if as_json:
        print_json(report.as_json() | {"threshold": threshold})
    else:
        typer.echo("\n".join(_lines(report)))
    report.require(threshold)
