"""A JSON file that a user hands to a command."""

from pathlib import Path
from typing import Any

import orjson

from storm.core.errors import UsageError
from storm.core.settings import read_text

MAX_DEPTH = 40


def read_json(path: Path) -> Any:
    try:
        value = orjson.loads(read_text(path))
    except orjson.JSONDecodeError as error:
        raise UsageError(f"{path} is not valid JSON: {error}. Correct that place.") from None
    level = [value]
    for _ in range(MAX_DEPTH):
        containers = (node.values() if isinstance(node, dict) else node for node in level)
        level = [item for node in containers if not _is_leaf(node) for item in node]
    if level:
        raise UsageError(f"{path} is nested more than {MAX_DEPTH} deep. Flatten it.")
    return value


def _is_leaf(node: object) -> bool:
    return node is None or isinstance(node, str | int | float)
