"""Markdown, from tidy notes to scraped pages that are half menu."""

import re
from collections.abc import Iterator
from html import escape
from typing import Any

import pyromark
from pyromark import Options

from storm.core.errors import SourceError
from storm.core.hygiene import strip_markers
from storm.sources.formats import marks, typography
from storm.sources.formats.blocks import SENTENCE_END, Block, Reading, rejoin, text_of
from storm.sources.formats.front_matter import labelled, split_front_matter
from storm.sources.formats.rows import guessed_depth, header_depth, rows_in

MAX_NESTING = 60  # a level of a list takes two
# A page with this many menu entries was scraped, so its stray labels are furniture too.
_SCRAPED = 10

_PARSER = pyromark.Markdown(
    options=Options.ENABLE_TABLES | Options.ENABLE_STRIKETHROUGH | Options.ENABLE_FOOTNOTES
)
_CONTAINERS = ("List", "Item", "BlockQuote", "FootnoteDefinition")
_INLINE = ("Emphasis", "Strong", "Strikethrough", "Link", "Image")
_NOTE_LINK = re.compile(r"\^?\[?\d{1,3}\]?")
_CODE = r"^ *(?P<fence>```|~~~)(?s:.*?)(?:^ *(?P=fence)|\Z)|`[^`\n]*`"
# Obsidian's comments and MDX's. "100%% of" in a format string opens none.
_COMMENT = re.compile(rf"{_CODE}|(?P<comment>(?<!\d)%%(?s:.*?)%%|\{{/\*[^*]*\*/\}})", re.M)
_WIKILINK = re.compile(
    rf"{_CODE}|(?P<embed>!?)\[\[(?P<page>[^\[\]|\n]+?)(?:\\?\|(?P<label>[^\[\]\n]+))?\]\](?!\()",
    re.M,
)
# Only with a command or a power in it, since two prices also stand between dollar signs.
_FORMULA = re.compile(
    rf"{_CODE}|(?<![\w\\$])\$`?(?=[^$\n]{{0,300}}(?:\\[a-zA-Z]|\^))"
    r"(?P<tex>[^\s$`][^$`\n]{0,300})(?<![\s\\])`?\$(?![\w$])",
    re.M,
)
_CALLOUT = re.compile(r"^\[![\w-]+\][+-]?\s+")
# Others are text, as in `List<String>`.
_TAG = re.compile(
    r"</?(?:a|abbr|b|bdi|big|br|center|cite|code|data|del|dfn|div|em|font|i|img|ins|kbd|li|mark"
    r"|math|m(?:[ino]|row|frac|sqrt|su[bp]|subsup|text)|ol|p|q|r[bpt]|ruby|s|samp|small|span|strike"
    r"|strong|sub|sup|tt|u|ul|var|wbr)(?![\w-])|<!--|</(?:time|script|style)|<(?:time|input) ",
    re.I,
)
_WRAPPER = re.compile(r"<(div|section|del|s|strike|span|details|template)\b", re.I)
_OPERAND = re.compile(rb"[\w)]\*[\w(][^*]*\*[\w(]|[\w)]\*\*\d[^*]*\*\*\d|.?__[a-z]+__.?", re.S)


class _Tag(str):
    """HTML in a line of text."""


def _without_comment(match: re.Match[str]) -> str:
    return "\n" * match[0].count("\n") if match["comment"] else match[0]


def _wikilink(match: re.Match[str]) -> str:
    if not match["page"] or not re.search(r"[^\W\d]", match[0]):
        return match[0]
    return "" if match["embed"] else match["label"] or match["page"].replace("#", " ").strip()


def _formula(match: re.Match[str]) -> str:
    return typography.formula(match["tex"]) if match["tex"] else match[0]


def _joined(parts: list[str], tag: str) -> str:
    if _Tag not in map(type, parts):
        return typography.on_one_line("".join(parts))
    from storm.sources.formats.elements import text_in
    from storm.sources.formats.styles import visible

    tree = visible(f"<{tag}>" + "".join(p if isinstance(p, _Tag) else escape(p) for p in parts))
    return "" if tree is None else text_in(tree)


def _is_label(block: Block) -> bool:
    return block.text.count("[x]") > 1 or (
        block.kind in ("prose", "item")
        and len(block.text) < 40
        and not re.search(r"\d|[.。]$|: \w", block.text)
    )


class _Reader:
    """Turns the parser's events into blocks as they come, so that no tree is kept."""

    def __init__(self, text: str) -> None:
        self.source = text.encode(errors="replace")
        self.events: Iterator[tuple[Any, Any]] = _PARSER.events_with_range(
            self.source.decode(), merge_text=True
        )
        self.blocks: list[Block] = []
        self.title = self.heading = ""
        self.menus = 0
        self.within: list[str] = []
        self.plan_depth = 0  # of the unticked item that is open
        self.hidden_until = 0  # the end of a hidden element that holds Markdown
        self.counted = (0, 1)  # an offset, and its line
        self.parts: list[str] = []
        self.start = self.linked = 0  # of the text in `parts`: its offset, and how much is links

    def line_at(self, offset: int) -> int:
        known, line = self.counted
        self.counted = offset, line + self.source.count(b"\n", known, offset)
        return self.counted[1]

    def until_end(self) -> Iterator[tuple[str, Any, Any]]:
        """The events inside the element that has just started: their kind, value and range."""
        depth = 1
        for event, place in self.events:
            kind, value = (event, None) if isinstance(event, str) else event.popitem()
            depth += (kind == "Start") - (kind == "End")
            if not depth:
                return
            yield kind, value, place

    def inline(self, kind: str, value: Any, place: Any, opened: list[tuple[int, str]]) -> None:
        """Add one event to the text. `opened` has each open mark's place in it, and its sign."""
        parts = self.parts
        if kind == "Text":
            parts.append(value)
        elif kind == "Start":
            sign = ""
            if isinstance(value, dict):
                sign = "image" if "Image" in value else "link"
                sign = "anchor" if "#" in value.get("Link", {}).get("dest_url", "") else sign
            else:
                start, end = place["start"], place["end"]
                if value == "Strikethrough":
                    sign = "struck" if self.source.startswith(b"~~", start) else "~"
                elif end - start < 200 and _OPERAND.fullmatch(self.source, start - 1, end + 1):
                    sign = chr(self.source[start]) * (1 + (value == "Strong"))  # 5*3*2, __init__
            opened.append((len(parts), sign))
        elif kind == "End":
            at, sign = opened.pop()
            if sign in ("link", "anchor"):
                label = "".join(parts[at:])
                self.linked += len(label)
                sign = "struck" if sign == "anchor" and _NOTE_LINK.fullmatch(label) else ""
            if sign == "image":  # in a link, it is a badge or a thumbnail
                is_linked = any(outer in ("link", "anchor") for _, outer in opened)
                parts[at:] = [" " if is_linked else typography.PICTURE]
            elif sign == "struck":
                del parts[at:]
            elif sign:
                parts[at:] = [sign, *parts[at:], sign]
        elif kind == "Code":
            parts.append(f"`{value}`")
        elif kind == "InlineHtml":
            parts.append(_Tag(value) if _TAG.match(value) or value == "<time>" else value)
        elif kind != "FootnoteReference":
            parts.append(" ")

    def take_text(self, tag: str = "div") -> tuple[str, bool]:
        """The text so far, and whether it is mostly links."""
        text, linked = _joined(self.parts, tag), self.linked
        self.parts, self.linked = [], 0
        if "](http" in text and "`" not in text:
            return text, True  # links inside links: a teaser that no parser can take apart
        if linked <= 0.6 * len(text) and text:
            return text, False
        return text, not (SENTENCE_END.search(text[-8:]) and len(text) - linked > 12)

    def text_until_end(self, tag: str = "div") -> tuple[str, bool]:
        opened: list[tuple[int, str]] = []
        for event in self.until_end():
            self.inline(*event, opened)
        return self.take_text(tag)

    def end_paragraph(self) -> None:
        if not self.parts:
            return
        text, is_menu = self.take_text()
        self.menus += is_menu
        text, is_plan = marks.task(_CALLOUT.sub("", text))
        if is_plan and not self.plan_depth:
            self.plan_depth = len(self.within)
        if not is_menu:
            text = marks.as_plan(text) if is_plan or self.plan_depth else text
            self.add(Block(text, "item" if "Item" in self.within else "prose"), self.start)

    def add(self, block: Block, offset: int) -> None:
        if offset >= self.hidden_until:
            heading, line = block.heading or self.heading, self.line_at(offset)
            self.blocks.append(Block(block.text, block.kind, heading, line=line))

    def table(self) -> None:
        grid: list[list[str]] = []
        offsets: list[int] = []
        for event, place in self.events:
            if "End" in event:
                break
            cells = []
            while "Start" in next(self.events)[0]:
                cells.append(self.text_until_end("td" if grid else "th"))
            if not grid or not all(is_link for _, is_link in cells):
                grid.append([text for text, _ in cells])
                offsets.append(place["start"])
        # Markdown demands a header, so converters leave it empty or put a title or data there.
        top = int(len(grid) > 2 and not any(grid[0][len(grid[0]) > 2 :]))
        title = ": ".join(filter(None, (self.heading, grid[0][0]))) if top else ""
        grid = grid[top:]
        is_numbered = all(row[0].rstrip(".").isdigit() for row in grid[:3])
        depth = guessed_depth(grid) if top else 0 if is_numbered else header_depth(grid, 1)
        for at, text in rows_in(grid, depth):
            self.add(Block(text, "row", title), offsets[at + top])

    def html(self, start: int, end: int) -> None:
        from storm.sources.formats.elements import found_in, is_heading, under_headings
        from storm.sources.formats.styles import visible

        text = "".join(value for _, value, _ in self.until_end())
        wrapper = _WRAPPER.match(text.lstrip())
        if start < self.hidden_until:
            return
        # A blank line ends the block of HTML, but not its element.
        if wrapper and "</" + wrapper[1] not in text and not found_in(visible(f"{text}probe")):
            depth, self.hidden_until = 1, len(self.source)
            for tag in re.compile(rb"<(/?)%b\b" % wrapper[1].encode()).finditer(self.source, end):
                depth += -1 if tag[1] else 1
                if not depth:
                    self.hidden_until = tag.end()
                    break
        if text.lstrip()[:6].lower() == "<table" and "</table" not in text.lower():
            closing = self.source.find(b"</table>", end, end + 200_000)
            text += self.source[end : max(closing, end)].decode()
            end = max(closing, end)
        tree = visible(text)
        found = [] if tree is None else found_in(tree)
        for block in under_headings(found, self.heading):
            self.add(block, start)
        self.hidden_until = max(self.hidden_until, end)
        for each in filter(is_heading, found):
            self.heading = each.blocks[0].text

    def block(self, name: str, value: Any, place: Any) -> None:
        start = place["start"]
        if name in _CONTAINERS:
            self.within.append(name)
            if len(self.within) >= MAX_NESTING:
                raise too_deep(self.line_at(start))
        elif name == "Heading":
            heading = strip_markers(self.text_until_end()[0])
            self.heading = heading if start >= self.hidden_until else self.heading
            self.title = self.title or (self.heading if value[name]["level"] == "H1" else "")
        elif name == "Table":
            self.table()
        elif name == "HtmlBlock":
            self.html(start, place["end"])
        elif name == "CodeBlock":
            code = "".join(text for _, text, _ in self.until_end())
            if value[name] == "Indented" and "](" in code:
                self.menus += 1  # an over-indented menu
            else:
                self.add(Block(code.rstrip("\n"), "code"), start)

    def read(self) -> Reading:
        opened: list[tuple[int, str]] = []
        for event, place in self.events:
            kind, value = (event, None) if isinstance(event, str) else event.popitem()
            name: Any = next(iter(value)) if isinstance(value, dict) else value
            if kind == "Rule":
                self.end_paragraph()
                continue
            if kind not in ("Start", "End") or name in _INLINE:
                self.start = self.start if self.parts else place["start"]
                self.inline(kind, value, place, opened)
                continue
            self.end_paragraph()
            if kind == "Start":
                self.block(name, value, place)
            elif name in _CONTAINERS:
                self.plan_depth *= self.plan_depth < len(self.within)
                self.within.pop()
        blocks = rejoin(self.blocks)
        return Reading([b for b in blocks if self.menus < _SCRAPED or not _is_label(b)], self.title)


def too_deep(line: int) -> SourceError:
    return SourceError(f"its lists or quotes nest too deep on line {line}. Flatten them.")


def read_body(text: str) -> Reading:
    """Markdown that has no front matter."""
    if "%%" in text or "{/*" in text:
        text = _COMMENT.sub(_without_comment, text)
    if re.search(r"\[\[[^\d\[]|\[\[\d[^\]]{3}", text):
        text = _WIKILINK.sub(_wikilink, text)
    if "$" in text:
        text = _FORMULA.sub(_formula, text)
    return _Reader(text).read()


def read(data: bytes) -> Reading:
    fields, body = split_front_matter(text_of(data))
    return labelled(read_body(body), fields, body)
