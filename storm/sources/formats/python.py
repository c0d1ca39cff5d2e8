"""Python: docstrings are prose, under the name of what they describe."""

import ast
from collections.abc import Iterator

from storm.sources.formats import text as plain
from storm.sources.formats.blocks import Block, Reading, text_of
from storm.sources.formats.code import long_lines, split_code

_Definition = ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef


def _blocks(
    node: ast.Module | _Definition, name: str, lines: list[str], start: int, end: int
) -> Iterator[Block]:
    """Lines `start` to `end` of `node`, counted from 0 with the end left out."""
    if docstring := ast.get_docstring(node):
        first = node.body[0]
        yield from split_code(lines[start : first.lineno - 1], start + 1, name)
        for block in plain.read_body(docstring).blocks:
            yield block._replace(heading=name, line=first.lineno + (block.line or 1) - 1)
        start = first.end_lineno or first.lineno
    for child in node.body:
        if isinstance(child, _Definition):
            top = min(part.lineno for part in (child, *child.decorator_list)) - 1
            bottom = child.end_lineno or child.lineno
            yield from split_code(lines[start:top], start + 1, name)
            yield from _blocks(child, f"{name}.{child.name}".lstrip("."), lines, top, bottom)
            start = bottom
    yield from split_code(lines[start:end], start + 1, name)


def read(data: bytes) -> Reading:
    text = text_of(data)
    lines = text.split("\n")
    try:
        module = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):  # another version's syntax
        return Reading(list(split_code(lines)), warnings=long_lines(lines))
    return Reading(list(_blocks(module, "", lines, 0, len(lines))), warnings=long_lines(lines))
