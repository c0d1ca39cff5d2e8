"""AsciiDoc, line by line. Its parsers for Python are under the GPL, or need pandoc's 155 MB."""

import csv
import html
import re
from collections.abc import Iterator

from storm.core.records import PassageKind
from storm.sources.formats import typography
from storm.sources.formats.blocks import Block, Reading, text_of
from storm.sources.formats.front_matter import split_front_matter
from storm.sources.formats.rows import Cell, table_rows

_FENCE = re.compile(r"/{4,}|-{4,}|\.{4,}|\+{4,}|[|,]={3,}|```")
_BREAK = re.compile(r"={4,}|\*{4,}|_{4,}|--|\+|'{3,}|<<<|\w+::\S*\[.*\]|")
_ATTRIBUTE = re.compile(r":(!?[\w-]+!?):(?: +(.*))?")
_CONDITION = re.compile(r"(ifdef|ifndef|ifeval|endif)::([^\[]*)\[(.*)\]")
_HEADING = re.compile(r"(={1,6}|#{1,6}) +(.+)")
_ITEM = re.compile(r"\s*(?:[*.]+|-|\d+\.|<\d+>) +(.*)")
_TERM = re.compile(r"(\S.{0,200}?)(?::{2,4}|;;)(?: +(.*))?")
_CELL = re.compile(r"(?:(?<!\S)(?:(\d\d?)?(?:\.(\d\d?))?([+*]))?[<^>.]*[adehlms]?)?(?<!\\)\|")
_BUILT_IN = {
    "nbsp": " ",
    "sp": " ",
    "empty": "",
    "plus": "+",
    "deg": "°",
    "vbar": "|",
    "cpp": "C++",
}
_LITERAL = re.compile(r"(`[^`]+`|(?:stem|latexmath|asciimath):\[[^\[\]]*\])")
_LINK = r"\[\"?([^\[\]]+?)\^?\"?(?:, ?\w+=[^\[\]]*)?\]"
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\[\.?line-through\](##?|\*|_).*?\1|\[\[[\w:.-]+\]\]|\(\(\([^()]*\)\)\)| \+$", ""),
        (r"\b(?:image|icon):[^\s\[]+\[[^\[\]]*\]", typography.PICTURE),
        (rf"\b(?:https?://|link:|xref:|mailto:|kbd:|btn:|pass:)[^\s\[]*{_LINK}", r"\1"),
        (r"\b(?:link:|xref:|mailto:|(?=https?://))([^\s\[]+)\[\]", r"\1"),
        (r"<<(?:[^<>,]+, ?)?([^<>]+)>>", r"\1"),
        (r"(?:\[\.[\w.-]+\])?(\*\*|__|##)(.{1,500}?)\1", r"\2"),
        *[(r"(?:\[\.?[\w.-]+\])?(?<![\w\\])([*_#+])(?=\S)(.{1,500}?)(?<=\S)\1(?!\w)", r"\2")] * 2,
        (r"\^([^\s^]+)\^", typography.shifted(r"\1", 1)),
        (r"~([^\s~]+)~", typography.shifted(r"\1", -1)),
    )
]
_FOOTNOTE = re.compile(r"footnote:[\w-]*\[((?:[^\[\]]|\[[^\[\]]*\])*+)\]")


class _Document:
    def __init__(self, text: str) -> None:
        self.blocks: list[Block] = []
        self.attributes = dict(_BUILT_IN)
        self.title = self._heading = self._style = ""
        self._lines = self._included(text)
        self._open: list[str] = []
        self._opened = Block("")
        self._in_header = False

    def _included(self, text: str) -> Iterator[tuple[int, str]]:
        """The lines whose conditions hold. One that needs working out is taken to fail."""
        holding = [True]
        for number, line in enumerate(map(str.rstrip, text.split("\n")), 1):
            if not (condition := _CONDITION.fullmatch(line)):
                yield from [(number, line)] * holding[-1]
                continue
            keyword, names, said = condition.groups()
            is_set = (all if "+" in names else any)(
                n in self.attributes for n in re.split("[,+]", names)
            )
            holds = holding[-1] and keyword != "ifeval" and is_set == (keyword == "ifdef")
            if keyword == "endif":
                holding = holding[:-1] or [True]
            elif said and keyword != "ifeval":
                yield from [(number, said)] * holds
            else:
                holding.append(holds)

    def _filled(self, text: str) -> str:
        """An attribute that is set in another file leaves a hole."""
        return re.sub(
            r"(?<![\\$/])\{([\w-]+)\}", lambda m: self.attributes.get(m[1], typography.HOLE), text
        )

    def _plain(self, text: str) -> str:
        text = re.sub(r"\"`(.{1,500}?)`\"", r"“\1”", text)
        parts = _LITERAL.split(text)
        for at, part in enumerate(parts):
            if at % 2:
                is_code = part.startswith("`")
                parts[at] = (
                    re.sub(r"^`\+|\+`$", "`", part)
                    if is_code
                    else typography.formula(part.partition("[")[2][:-1])
                )
                continue
            part = re.sub(f"{typography.HOLE}[^\\s\\[]*(?=\\[)", "link:", self._filled(part))
            for pattern, replacement in _REWRITES:
                part = pattern.sub(replacement, part)
            parts[at] = html.unescape(part)
        return typography.settle("".join(parts)).strip()

    def _close(self) -> None:
        if self._open and self._style != "comment":
            if self._opened.kind == "code":
                self.blocks.append(self._opened._replace(text="\n".join(self._open)))
            else:
                text = " ".join(line.removesuffix(" +") for line in self._open)
                for said in (_FOOTNOTE.sub("", text), *_FOOTNOTE.findall(text)):
                    self.blocks.append(self._opened._replace(text=self._plain(said)))
        if self._open:
            self._open, self._style = [], ""

    def _start(self, text: str, kind: PassageKind, number: int) -> None:
        self._close()
        self._open, self._opened = [text], Block("", kind, self._heading, line=number)

    def _table(self, lines: list[str], number: int, is_csv: bool) -> Iterator[Block]:
        body = "\n".join(line for line in lines if not line.startswith("//")).strip()
        if is_csv or "format=csv" in self._style:
            rows = [[Cell(self._plain(c)) for c in row] for row in csv.reader(body.split("\n"))]
        else:
            rows = self._rows(body)
        has_header = "header" in self._style or lines[1:2] == [""]
        for _, text in table_rows(rows, int(has_header and "noheader" not in self._style)):
            yield Block(text, "row", self._heading, line=number)

    def _rows(self, body: str) -> list[list[Cell]]:
        """Cells fill the rows one after the other, however they are laid out in lines."""
        parts = _CELL.split(body)[1:]
        cells = []
        for wide, tall, sign, said in zip(*[iter(parts)] * 4, strict=True):
            said = self._plain(" ".join(said.replace("\\|", "|").split()))
            cells += (
                [Cell(said)] * int(wide or 1)
                if sign == "*"
                else [Cell(said, int(wide or 1), int(tall or 1))]
            )
        if columns := re.search(r'cols=(?:"([^"]*)"|([^,]*))', self._style):
            specs = re.split("[,;]", columns[1] or columns[2] or "")
            counts = (
                re.match(r" *(\d{1,3})\*" if specs[1:] else r"(\d{1,3})(?:\*|$)", spec)
                for spec in specs
            )
            width = sum(int(count[1]) if count else 1 for count in counts)
        else:
            width = sum(int(cell[1] or 1) for cell in _CELL.finditer(body.partition("\n")[0]))
        rows: list[list[Cell]] = []
        reaching: list[tuple[int, int]] = []  # the last row and the width of each cell in this row
        for cell in cells:
            if not rows or sum(wide for _, wide in reaching) >= width:
                rows.append([])
                reaching = [(last, wide) for last, wide in reaching if last >= len(rows)]
            rows[-1].append(cell)
            reaching.append((len(rows) + cell.down - 1, cell.across))
        return rows

    def _fenced(self, fence: str, number: int) -> None:
        lines = []
        for _, line in self._lines:
            if line == fence:
                break
            lines.append(line)
        if fence[0] in "|,":
            self.blocks += self._table(lines, number, fence[0] == ",")
        elif fence[0] in "-.`" and self._style != "comment":
            self.blocks.append(Block("\n".join(lines), "code", self._heading, line=number))
        self._style = ""

    def _line(self, line: str, number: int) -> None:
        self._in_header &= bool(line) and not line.startswith("=") and not line.endswith(".")
        if (
            _FENCE.fullmatch(line)
            or line.startswith("```")
            or (line == "--" and self._style == "comment")
        ):
            self._close()
            self._fenced("```" if line.startswith("```") else line, number)
        elif line.startswith("//"):
            return
        elif _BREAK.fullmatch(line):
            self._close()
        elif not self._open and (attribute := _ATTRIBUTE.fullmatch(line)):
            self.attributes[attribute[1]] = self._filled(attribute[2] or "")[:1000]
            if "!" in attribute[1]:
                self.attributes.pop(attribute[1].strip("!"), None)
        elif self._in_header:  # the author, then the version and date
            if re.match(r"v?\d", line):
                self.attributes["revdate"] = line
        elif re.fullmatch(r"\[[^\]]*\]\]?", line):
            self._close()
            self._style = line.strip("[]")
        elif not self._open and (heading := _HEADING.fullmatch(line)):
            self._heading, self._style = self._plain(heading[2]), ""
            if len(heading[1]) == 1 and not self.title:
                self.title, self._in_header = self._heading, True
        elif not self._open and re.match(r"\.[^\s.]", line):  # a block's title
            self.blocks.append(Block(self._plain(line[1:]), "prose", self._heading, line=number))
        elif item := _ITEM.fullmatch(line):
            self._start(re.sub(r"^\[\*\]", "[x]", item[1]), "item", number)
        elif term := _TERM.fullmatch(line):
            self._start(f"{term[1]}: {term[2] or ''}", "item", number)
        elif self._open:
            self._open.append(line)
        else:
            is_code = line[0].isspace() or self._style.startswith(("source", "literal", "listing"))
            said = re.sub(r"^(?:NOTE|TIP|IMPORTANT|WARNING|CAUTION): ", "", line)
            self._start(said, "code" if is_code else "prose", number)

    def read(self) -> None:
        for number, line in self._lines:
            self._line(line, number)
        self._close()


def read(data: bytes) -> Reading:
    fields, body = split_front_matter(text_of(data))
    document = _Document(body)
    document.read()
    date = fields.get("date") or document.attributes.get("revdate", "")
    return Reading(
        document.blocks, fields.get("title") or document.title, fields.get("url", ""), date
    )
