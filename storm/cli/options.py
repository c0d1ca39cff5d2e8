"""Options that several commands share."""

from typing import Annotated

import typer

from storm.core.errors import UsageError
from storm.core.names import ModelSize

RunName = Annotated[
    str, typer.Argument(metavar="RUN", help="A run's folder, its name or its topic.")
]
RunsDir = Annotated[str | None, typer.Option(metavar="DIR", help="Where runs live (runs).")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
DryRun = Annotated[
    bool,
    typer.Option("--dry-run", help="Only tell what would be read, and about what it would cost."),
]
Model = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="local (default), local:GGUF_OR_REPO, provider/model or agent.",
    ),
]
Size = Annotated[
    ModelSize | None,
    typer.Option("--model-size", case_sensitive=False, help="Which Author writes (by the model)."),
]
ApiBase = Annotated[
    str | None,
    typer.Option(
        metavar="URL", help="An OpenAI-compatible server. Its key, if any, is STORM_API_KEY."
    ),
]
MaxTokens = Annotated[int | None, typer.Option(metavar="N", help="Stop, resumably, at N tokens.")]
MaxCost = Annotated[
    float | None, typer.Option(metavar="USD", help="Stop, resumably, at this cost.")
]
AllowCommands = Annotated[
    bool,
    typer.Option(
        "--allow-commands",
        help="Use the commands and servers that the project's files name, without asking.",
    ),
]
Formats = Annotated[
    list[str] | None, typer.Option("--format", metavar="LIST", help="Any of md,html,pptx,pdf,docx.")
]
Template = Annotated[
    str | None, typer.Option(metavar="NAME", help="article, report or a Jinja file.")
]
SlidesTheme = Annotated[
    str | None, typer.Option(metavar="FILE", help="A .pptx or .potx for the slides' look.")
]
GoogleSlides = Annotated[
    bool, typer.Option("--google-slides", help="Upload the deck with the gws CLI.")
]


def formats_in(lists: list[str] | None) -> list[str]:
    names = [name.strip(". ").lower() for entry in lists or () for name in entry.split(",")]
    if lists and not any(names):
        raise UsageError("--format is empty. Name any of md,html,pptx,pdf,docx.")
    return list(filter(None, names))
