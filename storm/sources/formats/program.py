"""Code that has a parser: each definition under its name, cut only between statements.

Docstrings and the comments outside functions are prose, under the name of what they describe.
"""

import re
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

from storm.sources.formats import code, syntax
from storm.sources.formats import text as plain
from storm.sources.formats.blocks import Block, Reading, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

MOST_LINES = 20  # of a passage, which is what a citation links to
FEWEST_LINES = 8  # before an empty line ends a passage inside a definition

_MARKS = re.compile(r"^\s*(?://[/!]?|#+|/\*+!?|\*(?!/)) ?|\s*\*+/\s*$")
_QUOTES = re.compile(r"""\A\s*[rRuU]?("{3}|'{3}|["'])(.*)\1\s*\Z""", re.DOTALL)


def _rows(node: "Node") -> tuple[int, int]:
    """Its first row and the one after its last. Some nodes hold their line's end."""
    (first, _), (last, column) = node.start_point, node.end_point
    return first, last + (column > 0 or last == first)


class _Cutter:
    def __init__(self, lines: list[str], language: str) -> None:
        self.blocks: list[Block] = []
        self._lines, self._language = lines, language
        self._done = 0  # rows before this one have been given out

    def code(self, end: int, name: str) -> None:
        """Give out the rows up to `end` as code."""
        while self._done < end:
            first, last = self._done, min(end, self._done + MOST_LINES)
            if not self._lines[first].strip():
                self._done += 1
                continue
            text = textwrap.dedent("\n".join(self._lines[first:last])).rstrip()
            self.blocks.append(
                Block(text, "code", name, line=first + 1, last_line=first + _height(text))
            )
            self._done = last

    def _prose(self, first: int, said: Sequence[str], name: str) -> None:
        written = [row for row, line in enumerate(said, first + 1) if line.strip()]
        self._done = first + len(said)
        if len(written) == 1:  # most are, and need no reader
            self.blocks.append(
                Block("".join(said), heading=name, line=written[0], last_line=written[0])
            )
        elif written:
            found = plain.read_body("\n".join(said)).blocks
            starts = [first + (block.line or 1) for block in found]
            for block, start, end in zip(
                found, starts, [*starts[1:], self._done + 1], strict=False
            ):
                last = max((row for row in written if start <= row < end), default=start)
                self.blocks.append(block._replace(heading=name, line=start, last_line=last))

    def _comment(self, first: int, end: int, name: str, about: str) -> None:
        said = [_MARKS.sub("", line) for line in self._lines[first:end]]
        if code.is_prose(text := " ".join(said).strip()) and first >= self._done:
            self.code(first, name)
            self._prose(first, [""] * len(said) if code.LICENCE.search(text) else said, about)

    def _docstring(self, body: "Node", name: str) -> bool:
        if self._language != "python":
            return False
        node = next((each for each in body.named_children if each.type != "comment"), None)
        if not node or node.type != "expression_statement" or node.children[0].type != "string":
            return False
        first, end = _rows(node)
        if not (found := _QUOTES.match("\n".join(self._lines[first:end]))):
            return False
        self.code(first, name)
        top, *rest = found[2].split("\n")
        self._prose(
            first, [top, *textwrap.dedent("\n".join(rest)).split("\n")][: end - first], name
        )
        return True

    def statements(self, parent: "Node", name: str, in_function: bool) -> None:
        opening: int | None = None  # of the comments and attributes above the next statement
        said_until = reached = 0
        for node in parent.named_children:
            first, end = _rows(node)
            is_comment = node.type.endswith("comment")
            if end <= self._done or (is_comment and first < reached):
                continue
            if opening is not None and first > reached:  # an empty line sets them apart
                if not in_function:
                    self._comment(opening, said_until, name, name)
                opening = None
            reached = end
            if is_comment or node.type in ("attribute_item", "decorator"):
                opening = first if opening is None else opening
                said_until = end if is_comment else said_until
                continue
            found = syntax.defined(node, with_values=not name and not in_function)
            own = f"{name}.{found.name}".lstrip(".") if found else name
            if opening is not None and (found or not in_function):
                self._comment(opening, said_until, name, own)
            first, opening = first if opening is None else opening, None
            if found:
                self.code(first, name)
                self._definition(found.node, own, end)
                continue
            held = first - self._done
            is_apart = first > 0 and not self._lines[first - 1].strip()
            if end - self._done > MOST_LINES or (is_apart and (not name or held >= FEWEST_LINES)):
                # A block's opening line stays with the first of its statements.
                self.code(first if held > 2 or is_apart else 0, name)
            if end - self._done > MOST_LINES:
                self.statements(node, name, in_function=True)
        if opening is not None and not in_function:
            self._comment(opening, said_until, name, name)

    def _definition(self, node: "Node", name: str, end: int) -> None:
        body = node.child_by_field_name("body")
        is_container = node.type in syntax.CONTAINERS
        if body and self._language == "python":
            if _rows(body)[0] - self._done > MOST_LINES:
                self.statements(node.child_by_field_name("parameters") or node, name, True)
            # Python's blocks have no end mark: with its signature, a part would pass for the whole.
            if not self._docstring(body, name) and end - self._done > MOST_LINES:
                self.code(_rows(body)[0], name)
        if is_container or end - self._done > MOST_LINES:
            self.statements(body or node, name, in_function=not is_container)
        self.code(end, name)

    def module(self, root: "Node") -> None:
        self._docstring(root, "")
        self.statements(root, "", in_function=False)
        self.code(len(self._lines), "")


def _height(text: str) -> int:
    return text.count("\n") + 1


def read(data: bytes, language: str) -> Reading:
    text = text_of(data)
    lines = text.split("\n")
    if max(map(len, lines)) > code.MAX_LINE_CHARACTERS:
        return code.read(data)
    cutter = _Cutter(lines, language)
    try:
        cutter.module(syntax.tree(text, language))
    except RecursionError:  # generated code, nested hundreds deep
        return code.read(data)
    return Reading(cutter.blocks)
