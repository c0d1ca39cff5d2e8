"""HTML elements as the text that a visitor would see, block by block."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from storm.core.words import STOP_WORDS
from storm.sources.formats import marks, typography
from storm.sources.formats.blocks import Block
from storm.sources.formats.rows import Cell, guessed_depth, header_depth, rows_in, spread
from storm.sources.formats.styles import Element

_UNREAD = frozenset(
    "head script style template noscript iframe select textarea nav footer "  # noqa: SIM905
    "del s strike rt rp rtc annotation annotation-xml".split()
)
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BLOCKS = frozenset(
    "address article aside blockquote body caption center dd details div dl dt "  # noqa: SIM905
    "fieldset figcaption figure form h1 h2 h3 h4 h5 h6 header hr li main ol p pre section summary "
    "table td th tr ul".split()
)
_TEX_WRAPPER = re.compile(r"^\{\\displaystyle (.*)\}$", re.S)
_FORMULAS = {
    "msup": "{}^{}",
    "msub": "{}_{}",
    "msubsup": "{}_{}^{}",
    "munderover": "{}_{}^{}",
    "mfrac": "{}/{}",
    "mroot": "{}^(1/{})",
}


def _formula(node: Element) -> str:
    """MathML on one line."""
    parts = [_formula(child) for child in node if child.tag not in _UNREAD]
    pattern = _FORMULAS.get(node.tag, "")
    if parts and pattern.count("{}") == len(parts):
        return pattern.format(*(p if re.fullmatch(r"[\d.]+|\w", p) else f"({p})" for p in parts))
    text = (node.text or "").strip() + "".join(parts)
    return {"msqrt": f"√({text})", "mfenced": f"({text})"}.get(node.tag, text)


@dataclass
class Found:
    """A heading, or the blocks of one paragraph or table, and the elements that hold its text."""

    blocks: list[Block]
    places: list[tuple[Element, str]]  # an element, and "text" or "tail"
    tag: str = ""


@dataclass
class _Reader:
    in_cell: bool = False
    found: list[Found] = field(default_factory=list)
    parts: list[str] = field(default_factory=list)
    longest: tuple[int, Element, str] = (0, None, "")
    within: list[str] = field(default_factory=list)  # the open blocks' tags
    plan_depth: int = 0  # of the unticked item that is open

    def add(self, text: str | None, node: Element, slot: str = "text") -> None:
        if text:
            self.parts.append(text)
            if (size := len(text.strip())) > self.longest[0]:
                self.longest = size, node, slot

    def end_block(self) -> None:
        text = typography.on_one_line("".join(self.parts))
        if text and self.in_cell:
            self.found.append(Found([Block(text)], []))
        elif text:
            text, is_plan = marks.task(text)
            tag, is_item = self.within[-1], "li" in self.within
            if is_plan and not self.plan_depth:
                self.plan_depth = len(self.within) - (is_item and self.within[::-1].index("li"))
            text = marks.as_plan(text) if self.plan_depth else text
            block = Block(text, "item" if is_item else "prose")
            tag = "aside" if "aside" in self.within and tag not in _HEADINGS else tag
            self.found.append(Found([block], [self.longest[1:]], tag))
        self.parts, self.longest = [], (0, None, "")

    def read(self, node: Element) -> None:
        tag = node.tag
        if tag in _UNREAD or (tag == "dialog" and node.get("open") is None):
            return
        if tag not in _BLOCKS:
            if (text := self.mark(node)) is None:
                self.read_inside(node)
            else:
                self.add(text, node)
            return
        self.end_block()
        if tag == "pre" and not self.in_cell:
            for line_break in node.iter("br"):
                line_break.text = "\n"
            code = Block(node.text_content().strip("\n"), "code")
            self.found.append(Found([code], _places(node)))
        elif tag == "table" and (rows := _table(node)) is not None:
            self.found.append(Found(rows, _places(node), "table"))
        else:
            self.within.append(tag)
            self.read_inside(node)
            self.end_block()
            self.plan_depth *= self.plan_depth < len(self.within)
            self.within.pop()

    def read_inside(self, node: Element) -> None:
        self.add(node.text, node)
        for child in node:
            self.read(child)
            self.add(child.tail, child, "tail")

    def mark(self, node: Element) -> str | None:
        """The text of an inline element that says more than its letters, or else None."""
        tag, before = node.tag, "".join(self.parts[-4:])[-20:]
        if tag == "br":
            follows = (node.tail or "").strip()
            is_double = not follows and getattr(node.getnext(), "tag", "") == "br"
            is_wrap = follows[:1].islower() or before.rpartition(" ")[2] in STOP_WORDS
            if is_double or (self.in_cell and not is_wrap and node.getparent().tag != "th"):
                self.end_block()
            return " "
        if tag == "a" and "#" in node.get("href", ""):
            is_note = node.find("sup") is not None or "note" in node.get("class", "")
            label = node.text_content().strip("\ufe0e")
            return "" if (is_note and len(label) < 6) or label in ("^", "↑", "↩", "¶") else None
        if tag == "sup":
            if node.xpath('.//a[contains(@href, "#")]'):
                return ""
            if (node.tail or "").strip() in ("/", "⁄"):  # a fraction
                return " " * before[-1:].isdigit() + text_in(node)
            return typography.raised(before, text_in(node), node.tail or "")
        if tag == "sub":
            return text_in(node) if before[-1:] in "/⁄" else marks.lowered(before, text_in(node))
        if tag == "math" or (tag == "img" and re.search("math|latex", node.get("class", ""))):
            tex = node.get("alttext") or node.get("alt") or node.findtext(".//annotation")
            return "`{}`".format(_TEX_WRAPPER.sub(r"\1", tex or _formula(node)).strip())
        if tag in ("img", "svg"):
            alt = node.get("alt", "")
            is_whole_cell = self.in_cell and not node.getparent().text_content().strip()
            if node.get("alt") is not None and len(alt) < (20 if is_whole_cell else 3):
                return str(alt)
            is_icon = node.xpath("ancestor::a|ancestor-or-self::*[@aria-hidden]|@align")
            return "" if is_icon else typography.PICTURE
        if tag == "input" and node.get("type", "").lower() == "checkbox":
            return "☐ " if node.get("checked") is None else "☑ "
        if (
            tag in ("code", "q")
            and not node.xpath(".//div|.//p|.//pre")
            and (text := text_in(node))
        ):
            return f"`{text}`" if tag == "code" else f"“{text}”"
        if tag in ("time", "data") and not node.text_content().strip():
            return str(node.get("datetime") or node.get("value", ""))
        return None


def text_in(node: Element) -> str:
    """An element's text on one line. The entries of a list in it are set apart by commas."""
    if not len(node):
        return typography.on_one_line(node.text or "")
    reader = _Reader(in_cell=True)
    reader.read_inside(node)
    reader.end_block()
    texts = [block.text for found in reader.found for block in found.blocks]
    return " ".join([t if t[-1] in ".,;:!?" else f"{t}," for t in texts[:-1]] + texts[-1:])


def _places(node: Element) -> list[tuple[Element, str]]:
    return [(inner, "text") for inner in node.xpath("(.|.//*)[text()][position() < 30]")]


def _span(cell: Element, name: str, rest: int) -> int:
    digits = re.match(r"\s*(\d{1,5})", cell.get(name, ""))
    return (int(digits[1]) or rest) if digits else 1


def _table(table: Element) -> list[Block] | None:
    """Its rows, or None if it only lays out the page."""
    lines = [row.xpath("th|td") for row in table.xpath("tr|thead/tr|tbody/tr|form/tr")]
    lines += [row.xpath("th|td") for row in table.xpath("tfoot/tr")]
    has_names = any(cell.tag == "th" for cells in lines[:3] for cell in cells)
    holds_page = not has_names and table.xpath("boolean(.//table|.//h1|.//h2|.//pre|.//td/p[3])")
    wide = sum(len(cells) > 1 for cells in lines)
    if table.get("role") == "presentation" or wide < (4 if holds_page else 1):
        return None
    grid = spread(
        [
            [Cell(text_in(c), _span(c, "colspan", 1), _span(c, "rowspan", len(lines))) for c in row]
            for row in lines
        ]
    )
    titles = [text_in(caption) for caption in table.xpath("caption")]
    while len(grid) > 1 and len(lines[0]) < 2 and len(set(grid[0])) < 2:
        titles += grid.pop(0)[:1]
        lines.pop(0)
    marked = next((at for at, cells in enumerate(lines) if not _is_header(cells)), len(lines))
    marked = marked if marked < len(lines) else int(len(lines) > 1)
    is_labels = has_names and max(map(len, grid)) == 2  # its names stand at the left
    depth = header_depth(grid, marked) if marked else 0 if is_labels else guessed_depth(grid)
    caption = "; ".join(filter(None, titles))
    return [Block(text, "row", caption) for _, text in rows_in(grid, depth)]


def _is_header(cells: list[Element]) -> bool:
    if not cells or cells[0].getparent().getparent().tag == "thead":
        return bool(cells)
    filled = [cell for cell in cells if cell.text_content().strip()]
    bold = "normalize-space(.) = normalize-space(.//b|.//strong)"
    return len(cells) > 1 and all(cell.tag == "th" or cell.xpath(bold) for cell in filled)


def found_in(tree: Element) -> list[Found]:
    reader = _Reader(within=["html"])
    reader.read_inside(tree)
    reader.end_block()
    return reader.found


def under_headings(found: list[Found], heading: str = "") -> Iterator[Block]:
    """The blocks, each under the heading before it. A table's caption joins that."""
    for each in found:
        if is_heading(each):
            heading = each.blocks[0].text
        else:
            for block in each.blocks:
                yield block._replace(heading=": ".join(filter(None, (heading, block.heading))))


def is_heading(found: Found) -> bool:
    return found.tag in _HEADINGS
