"""reStructuredText, through docutils. Sphinx's own roles and directives are read for their text."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from docutils import frontend, nodes, utils
from docutils.parsers.rst import Parser
from docutils.transforms.references import Substitutions

from storm.core.errors import SourceError
from storm.core.records import PassageKind
from storm.sources.formats import typography
from storm.sources.formats.blocks import Block, Reading, text_of
from storm.sources.formats.front_matter import split_front_matter
from storm.sources.formats.rows import Cell, table_rows

_SETTINGS = {
    **{"file_insertion_enabled": False, "raw_enabled": False, "syntax_highlight": "none"},
    **{"report_level": 5, "halt_level": 5, "line_length_limit": 10**6},
}
_ROLE = re.compile(r":([\w:.+-]+):`[~!]?(.*?)(?:\s+<[^<>]*>)?`", re.S)
_PROSE_ROLES = ("ref", "doc", "term", "abbr", "dfn", "guilabel", "menuselection", "download")
_DIRECTIVE = re.compile(r"\.\. +([\w:+-]+?) ?::(.*)((?:\n +:[\w-]+:(?: .*)?(?=\n|$))*)(?s:(.*))")
_LISTINGS = ("code", "code-block", "sourcecode", "doctest", "testcode", "productionlist", "math")
_NOT_PROSE = re.compile(
    r"toctree|index|todo|raw|(?:literal)?include|highlight|(?:current)?module|auto\w+|\w+author"
    r"|test(?:setup|cleanup)|graphviz|mermaid|tabularcolumns|image"
)
_VERSIONS = {
    "versionadded": "Added in version",
    "versionchanged": "Changed in version",
    "deprecated": "Deprecated since version",
    "versionremoved": "Removed in version",
}
_UNSEEN = (nodes.comment, nodes.substitution_definition, nodes.target, nodes.label, nodes.pending)


def _parsed(text: str) -> nodes.document:
    settings = frontend.get_default_settings(Parser)  # and not those of a docutils.conf
    vars(settings).update(_SETTINGS)
    document = utils.new_document("", settings)
    Parser().parse(text, document)
    Substitutions(document).apply()
    return document


def _inline(node: Any) -> str:
    if isinstance(node, nodes.Text):
        return node.astext()
    if isinstance(node, nodes.problematic):
        if role := _ROLE.fullmatch(node.astext()):
            return role[2] if role[1] in _PROSE_ROLES else f"`{role[2]}`"
        return typography.HOLE if re.fullmatch(r"\|.+\|_*", node.astext()) else node.astext()
    if isinstance(node, nodes.footnote_reference | nodes.citation_reference | nodes.system_message):
        return typography.GONE
    if isinstance(node, nodes.image):
        return typography.PICTURE
    text = "".join(map(_inline, node.children))
    if isinstance(node, nodes.superscript | nodes.subscript):
        return typography.shifted(text, 1 if isinstance(node, nodes.superscript) else -1)
    if isinstance(node, nodes.math):
        return typography.formula(text)
    if {"strike", "del", "strikethrough"} & {*node["classes"]}:
        return ""
    return f"`{text}`" if isinstance(node, nodes.literal) else text


def _text(node: Any) -> str:
    return " ".join(typography.settle(_inline(node)).split())


class _Walk:
    def __init__(self) -> None:
        self.title = self.date = self._heading = ""

    def _flat(self, node: Any, offset: int) -> str:
        return " ".join(block.text for block in self.read(node.children, offset))

    def _table(self, node: Any, offset: int) -> Iterator[Block]:
        rows = [
            row for part in node.children if not isinstance(part, nodes.colspec) for row in part
        ]
        cells = [
            [
                Cell(self._flat(c, offset), c.get("morecols", 0) + 1, c.get("morerows", 0) + 1)
                for c in row
            ]
            for row in rows
        ]
        marked = sum(isinstance(row.parent, nodes.thead) for row in rows)
        for at, text in table_rows(cells, marked):
            lines = (found.line for found in rows[at].findall(nodes.paragraph) if found.line)
            line = next(lines, None)
            yield Block(text, "row", self._heading, line=line and offset + line)

    def _directive(self, source: str, line: int) -> Iterator[Block]:
        """One that docutils refused. `line` is its first."""
        if not (found := _DIRECTIVE.match(source)):
            yield Block(source, "code", self._heading, line=line)  # such as a table out of line
            return
        name, argument, body = found[1], found[2].strip(), textwrap.dedent(found[4])
        line += found[3].count("\n")
        if name in _LISTINGS:
            yield Block(body.strip("\n"), "code", self._heading, line=line)
        elif name in _VERSIONS:
            version, _, said = argument.partition(" ")
            text = f"{said}\n{body.lstrip()}".strip()
            opening = f"{_VERSIONS[name]} {version}{':' if text else '.'}"
            yield from self.read(_parsed(f"{opening} {text}").children, line - 1)
        elif name in ("seealso", "impl-detail"):
            yield from self.read(_parsed(argument + body).children, line - 1)
        elif not _NOT_PROSE.fullmatch(name):
            outer = self._heading
            # Most name the function or option that they describe.
            self._heading = argument if argument and name != "only" else outer
            yield from self.read(_parsed(body).children, line - 1)
            self._heading = outer

    def read(
        self, children: Sequence[Any], offset: int, kind: PassageKind = "prose"
    ) -> Iterator[Block]:
        for node in children:
            line = offset + node.line if node.line else None
            if isinstance(node, nodes.system_message):
                if node["level"] >= 3 and isinstance(node[-1], nodes.literal_block):
                    yield from self._directive(node[-1].astext(), offset + node.get("line", 1))
            elif isinstance(node, _UNSEEN):
                continue
            elif isinstance(node, nodes.title) and isinstance(node.parent, nodes.section):
                self._heading = _text(node)
                self.title = self.title or self._heading
            elif isinstance(node, nodes.FixedTextElement):
                yield Block(node.astext(), "code", self._heading, line=line)
            elif isinstance(node, nodes.TextElement):
                yield Block(_text(node), kind, self._heading, line=line)
            elif isinstance(node, nodes.tgroup):
                yield from self._table(node, offset)
            elif isinstance(
                node, nodes.field | nodes.definition_list_item | nodes.option_list_item
            ):
                name, inner = _text(node[0]), list(self.read(node[-1].children, offset, "item"))
                if name.lower() == "date" and inner and self._heading == self.title:
                    self.date = self.date or inner[0].text
                if inner and inner[0].kind == "item":
                    inner[0] = inner[0]._replace(text=f"{name.rstrip(':')}: {inner[0].text}")
                yield from inner
            else:
                is_item = isinstance(node, nodes.list_item)
                yield from self.read(node.children, offset, "item" if is_item else kind)


def read(data: bytes) -> Reading:
    fields, body = split_front_matter(text_of(data))
    walk = _Walk()
    try:
        document = _parsed(body)
        blocks = list(walk.read(document.children, 0))
    except RecursionError as error:
        raise SourceError("its lists or quotes nest too deep. Flatten them.") from error
    if any("line-length-limit" in message.astext() for message in document.parse_messages):
        raise SourceError("it has a line of over a million characters. Wrap it.")
    title, date = fields.get("title") or walk.title, fields.get("date") or walk.date
    return Reading(blocks, title, fields.get("url", ""), date)
