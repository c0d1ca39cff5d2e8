"""How commands print their results."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

if TYPE_CHECKING:
    from storm.core.records import Usage


def print_json(value: object) -> None:
    import orjson

    def plain(item: Any) -> object:
        return str(item) if isinstance(item, Path) else item.model_dump(mode="json")

    typer.echo(orjson.dumps(value, default=plain, option=orjson.OPT_INDENT_2))


def spent(usage: "Usage") -> str:
    tokens = f"{usage.calls} calls, {usage.prompt_tokens:,} + {usage.completion_tokens:,} tokens"
    return tokens if usage.cost is None else f"{tokens}, ${usage.cost:.4f}"
