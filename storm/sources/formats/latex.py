"""LaTeX: pandoc expands its macros, and a command that pandoc doesn't know leaves a hole."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import orjson

from storm.core.records import PassageKind
from storm.sources.formats import pandoc, typography
from storm.sources.formats.blocks import Block, Reading, text_of
from storm.sources.formats.rows import Cell, table_rows

Node = dict[str, Any]  # of pandoc's tree: its type is `t`, and its content `c`

_PRELUDE = r"\newcommand{\mbox}[1]{#1}\newcommand{\textcolor}[2]{#2}"
_NOT_PROSE = re.compile(r"picture|tikz|algorithm|axis|tab|code|xml|comment|todo|hid|draft", re.I)
# These put no words on the page.
_SILENT = re.compile(
    r"label|index|nocite|todo|marginpar|(?:no)?indent|centering|ragged\w+|[hv](?:space|fill|skip)"
    r"|(?:small|med|big)skip|(?:new|clear|cleardouble)page|(?:no)?(?:page|line)break|protect|relax"
    r"|tiny|(?:script|footnote|normal)size|small|[lL]arge|LARGE|[hH]uge|xspace|footnotemark|par"
    r"|selectfont|q?quad|color|(?:row|cell)color|(?:set|addto)\w+|(?:re)?newcommand|def|let"
    r"|make\w+|tableofcontents|listof\w+|bibliography\w*|printbibliography|appendix|usepackage"
    r"|\w*pagestyle|\w*(?:rule|line)|comment|iffalse|(?:front|main|back)matter|input|include"
    r"|PassOptionsTo\w+|noalign|end(?:first|last)?(?:head|foot)"
)
_EMPTY_BOX = re.compile(r"(?<=\\item)\[\$?\\(?:square|Square|Box)\$?\]")  # pandoc drops labels
_WRAPPERS = ("Emph", "Strong", "Underline", "SmallCaps")
_WORD = re.compile(r"(?<![\\\w])\w+")
_COMMENT = re.compile(r"(?<!\\)%.*")


def _name(raw: str) -> str:
    """An environment's name, or a command with its backslash."""
    found = re.match(r"\\begin\{([^{}]*)|\\[a-zA-Z]+", raw)
    return found[1] or found[0] if found else ""


def _is_silent(raw: str) -> bool:
    return not _name(raw) or bool(_SILENT.fullmatch(_name(raw).lstrip("\\")))


class _Walk:
    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self.notes: list[Block] = []
        self.unknown: dict[str, None] = {}
        self._heading = ""

    def _inline(self, node: Node) -> str:
        content: Any = node.get("c")
        match node["t"]:
            case "Str":
                return str(content)
            case "Space" | "SoftBreak" | "LineBreak":
                return " "
            case "Code":
                return f"`{content[1]}`"
            case "Math":
                if power := re.fullmatch(r"(?:\{\})?([_^])\{?([-\w,]+)\}?", content[1]):
                    return typography.shifted(power[2], 1 if power[1] == "^" else -1)
                return typography.formula(content[1])
            case "Superscript" | "Subscript":
                return typography.shifted(
                    self._joined(content), 1 if node["t"] == "Superscript" else -1
                )
            case "Quoted":
                return f"“{self._joined(content[1])}”"
            case "Link" | "Span":
                return self._joined(content[1])
            case "Image":
                return typography.PICTURE
            case "Cite":  # \citet stands for the authors' names
                cited = content[0][0]
                return (
                    f"`{cited['citationId']}`"
                    if cited["citationMode"]["t"] == "AuthorInText"
                    else typography.GONE
                )
            case "RawInline":
                if reference := re.fullmatch(
                    r"\\(?:eq|auto|[cCv]|page)?ref\*?\{(.*)\}", content[1]
                ):
                    return f"`{reference[1]}`"
                return "" if _is_silent(content[1]) else typography.HOLE
            case "Note":
                self.notes.append(Block(self.flat(content), "prose", self._heading))
        return self._joined(content) if node["t"] in _WRAPPERS else ""

    def _joined(self, nodes: list[Node]) -> str:
        return "".join(map(self._inline, nodes))

    def text(self, nodes: list[Node]) -> str:
        return typography.settle(self._joined(nodes)).strip()

    def flat(self, nodes: list[Node]) -> str:
        return " ".join(block.text for block in self.read(nodes))

    def _table(self, content: list[Any]) -> Iterator[Block]:
        _, (_, caption), _, (_, head), bodies, (_, foot) = content
        yield from self.read(caption)
        rows = [*head, *(row for body in bodies for row in (*body[2], *body[3])), *foot]
        cells = [[Cell(self.flat(c[4]), c[3], c[2]) for c in row[1]] for row in rows]
        yield from (Block(text, "row", self._heading) for _, text in table_rows(cells, len(head)))

    def read(self, nodes: list[Node], kind: PassageKind = "prose") -> Iterator[Block]:
        for node in nodes:
            content: Any = node.get("c")
            match node["t"]:
                case "Header":
                    self._heading = self.text(content[2])
                case "Para" | "Plain":
                    yield Block(self.text(content), kind, self._heading)
                case "CodeBlock":
                    yield Block(content[1], "code", self._heading)
                case "BlockQuote":
                    yield from self.read(content, kind)
                case "Div" if "thebibliography" not in content[0][1]:
                    yield from self.read(content[1], kind)
                case "Figure":
                    yield from self.read([*content[2], *content[1][1]])
                case "BulletList" | "OrderedList":
                    for item in content if node["t"] == "BulletList" else content[1]:
                        yield from self.read(item, "item")
                case "DefinitionList":
                    for term, meanings in content:
                        said = " ".join(map(self.flat, meanings))
                        yield Block(f"{self.text(term).rstrip(':')}: {said}", "item", self._heading)
                case "Table":
                    yield from self._table(content)
                case "RawBlock" if not _is_silent(content[1]):
                    self.unknown[_name(content[1])] = None


def _with_lines(blocks: list[Block], source: str) -> Iterator[Block]:
    """Pandoc keeps no positions, so each block is found again by three of its words."""
    lines = enumerate(_COMMENT.sub("", source).split("\n"), 1)
    words = [(word, number) for number, line in lines for word in _WORD.findall(line)]
    where: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for at in range(len(words) - 2):
        where[words[at][0], words[at + 1][0], words[at + 2][0]].append(at)
    position = 0
    for block in blocks:
        own = _WORD.findall(block.text[:200])
        places = (where.get(tuple(own[at : at + 3])) for at in range(10))
        found = min(filter(None, places), key=len, default=None)
        if found:
            position = found[min(bisect_left(found, position + 1), len(found) - 1)]
        yield block._replace(line=words[position][1] if found else None)


def _read(source: str, wrappers: Iterable[str] = ()) -> tuple[Reading, list[str]]:
    """Also what was left out. `wrappers` are environments to read as if they weren't there."""
    prelude = _PRELUDE + "".join(rf"\newenvironment{{{name}}}{{}}{{}}" for name in wrappers)
    options = ("--from=latex+raw_tex", "--to=json")
    tree = orjson.loads(pandoc.run(prelude + source, "LaTeX", *options))
    walk, fields = _Walk(), tree["meta"]
    title, date = (
        walk.text(fields[name]["c"]) if fields.get(name, {}).get("t") == "MetaInlines" else ""
        for name in ("title", "date")
    )
    abstract = fields.get("abstract", {})
    opening = abstract["c"] if abstract.get("t") == "MetaBlocks" else []
    blocks = [*walk.read([*opening, *tree["blocks"]]), *walk.notes]
    return Reading(blocks, title, date="" if "\\today" in source else date), list(walk.unknown)


def read(data: bytes) -> Reading:
    source = _EMPTY_BOX.sub(" ☐ ", text_of(data))
    reading, unknown = _read(source)
    if wrappers := [name for name in unknown if name.isalpha() and not _NOT_PROSE.search(name)]:
        reading, unknown = _read(source, wrappers)
    warning = f"the text in {', '.join(unknown[:5])} is left out. Use the PDF to read it."
    blocks = list(_with_lines(reading.blocks, source))
    return reading._replace(blocks=blocks, warnings=(warning,) if unknown else ())
