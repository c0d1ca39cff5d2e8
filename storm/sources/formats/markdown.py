"""Markdown, from tidy notes to scraped pages that are half menu."""

import re
from collections.abc import Iterator
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from storm.core.errors import SourceError
from storm.core.hygiene import strip_markers
from storm.sources.formats.blocks import SENTENCE_END, Block, Reading, rejoin, row_text, text_of
from storm.sources.formats.front_matter import labelled, split_front_matter

MAX_NESTING = 60  # a level of a list takes two
# A page with this many menu entries was scraped, so its stray labels are furniture too.
_SCRAPED = 10


class _Parser(MarkdownIt):
    def normalizeLink(self, url: str) -> str:
        return url  # addresses are thrown away, and tidying them is most of the parsing time


_INLINE = _Parser("commonmark", {"maxNesting": 10}).enable("strikethrough")
_BLOCKS = _Parser("commonmark", {"maxNesting": MAX_NESTING}).enable("table").disable("inline")

_MARKUP = re.compile(r"[\[*_`<\\&~]")
_EMPHASIS = re.compile(r"(\*\*?)(?=\w)([^*]+)(?<=\w)\1")
_TARGET = r"\((?:[^()\n]|\([^()\n]*\))*+\)"
_IMAGE = re.compile(rf"!\[[^\[\]]*\]{_TARGET}")
_ONLY_LINKS = re.compile(rf"(?:[\s|*_·•/-]*+\[[^\[\]]*\]{_TARGET})*+[\s|*_]*")
# A line of links with nothing under it. Blanking these first halves the time for a scraped page.
_MENU_LINE = re.compile(
    r"^(?P<fence>```|~~~)(?s:.*?)^(?P=fence)"
    rf"|^(?P<indent> *)[*+-] +(?:\[[^\[\]\n]*\]{_TARGET} *)++$"
    r"(?=\s*\n(?!(?P=indent) ) *[*+-] |\n\n\S)",
    re.M,
)
_NOTE_LINK = re.compile(r"\[?\d{1,3}\]?")
_OBSIDIAN = re.compile(r"`[^`]*`|%%.*?%%|(!?)\[\[([^\[\]|]+?)(?:\\?\|([^\[\]]+))?\]\](?!\()", re.S)
_LEADER = re.compile(r"^(?:\[![\w-]+\][+-]?|\[[ xX]\]|\[\^[\w-]+\]:)\s+")
_TAG = re.compile(
    r"</?(a|abbr|b|big|br|center|cite|code|del|div|em|font|i|img|ins|kbd|li|mark|p|s|small|span"
    r"|strong|sub|sup|u|ul)\b|<!--",
    re.I,
)
_HIDDEN = re.compile(r"\shidden\b|display\s*:\s*none|visibility\s*:\s*hidden", re.I)


def _wikilink(match: re.Match[str]) -> str:
    if match[0].startswith("%%") or match[1]:
        return ""
    if not match[2] or not re.search(r"[^\W\d]", match[0]):
        return match[0]
    return match[3] or match[2].replace("#", " ").strip()


def _tag_text(tag: str) -> str:
    if not (known := _TAG.match(tag)):
        return tag  # as in `List<String>`
    name = known[0].lower()
    return "^" if name == "<sup" else " " if name in ("<br", "<li", "<p") else ""


def _plain(source: str, env: dict[str, Any]) -> tuple[str, bool]:
    """The text of one block, and whether it is mostly links."""
    if "[[" in source or "%%" in source:
        source = _OBSIDIAN.sub(_wikilink, source)
    source = _LEADER.sub("", source)
    # Most blocks hold no markup but simple emphasis, and the inline parser is slow.
    simple = _EMPHASIS.sub(r"\2", source) if "*" in source else source
    if not _MARKUP.search(simple):
        return " ".join(simple.split()), False
    parts: list[str] = []
    linked, link_start, skip_until = 0, 0, ""
    for token in _INLINE.parseInline(source, env)[0].children or ():
        if skip_until:
            skip_until = "" if skip_until in (token.type, token.content.lower()) else skip_until
        elif token.type == "text":
            parts.append(token.content)
        elif token.type == "code_inline":
            parts.append(f"`{token.content}`")
        elif token.type in ("softbreak", "hardbreak", "image"):
            parts.append(" ")
        elif token.type == "s_open":
            skip_until = "s_close"  # struck out, so no longer claimed
        elif token.type == "html_inline":
            tag = _TAG.match(token.content)
            if tag and tag[1] and _HIDDEN.search(token.content):
                skip_until = f"</{tag[1].lower()}>"
            else:
                parts.append(_tag_text(token.content))
        elif token.type == "link_open":
            link_start = len(parts)
            parts.append("#" if "#" in str(token.attrs["href"]) else "")
        elif token.type == "link_close":
            anchor, label = parts[link_start], "".join(parts[link_start + 1 :])
            parts[link_start:] = [] if anchor and _NOTE_LINK.fullmatch(label) else [label]
            linked += len(label)
    text = " ".join(re.sub(r"\^(?=\[|\s|$)", "", "".join(parts)).split())
    if re.search(r"\]\(https?://", text) and "`" not in text:
        return text, True  # links inside links: a teaser that no parser can take apart
    is_sentence = SENTENCE_END.search(text[-8:]) and len(text) - linked > 12
    return text, linked > 0.6 * len(text) and not is_sentence


def _rows(tokens: Iterator[Token], env: dict[str, Any], heading: str) -> Iterator[Block]:
    columns: list[str] | None = None
    cells: list[tuple[str, bool]] = []
    line = None
    for token in tokens:
        if token.type == "table_close":
            return
        if token.type == "tr_open":
            cells, line = [], token.map[0] + 1 if token.map else None
        elif token.type == "inline":
            cells.append(_plain(token.content, env))
        elif token.type == "tr_close":
            texts = [text for text, _ in cells]
            if columns is None:
                columns = texts
            elif not all(is_link for text, is_link in cells if text):
                yield Block(row_text(columns, texts), "row", heading, line=line)


def _is_label(block: Block) -> bool:
    return block.text.count("[x]") > 1 or (
        block.kind in ("prose", "item")
        and len(block.text) < 40
        and not re.search(r"\d|[.。]$|: \w", block.text)
    )


def require_shallow(token: Token) -> None:
    """At its limit of nesting, the parser would silently drop the rest."""
    if token.level >= MAX_NESTING - 1 and token.map:
        line = token.map[0] + 1
        raise SourceError(f"its lists or quotes nest too deep on line {line}. Flatten them.")


def read_body(text: str) -> Reading:
    """Markdown that has no front matter."""
    env: dict[str, Any] = {}
    blocks: list[Block] = []
    title = heading = ""
    depth = 0
    menus = sum(not match["fence"] for match in _MENU_LINE.finditer(text))
    text = _MENU_LINE.sub(lambda match: match[0] if match["fence"] else "", text)
    tokens = iter(_BLOCKS.parse(text, env))
    for token in tokens:
        line = token.map[0] + 1 if token.map else None
        require_shallow(token)
        if token.type in ("list_item_open", "list_item_close"):
            depth += token.nesting
        elif token.type == "heading_open":
            heading = strip_markers(_plain(next(tokens).content, env)[0])
            title = title or (heading if token.tag == "h1" else "")
        elif token.type == "table_open":
            blocks.extend(_rows(tokens, env, heading))
        elif token.type == "code_block" and "](" in token.content:
            menus += 1  # an over-indented menu
        elif token.type in ("fence", "code_block"):
            blocks.append(Block(token.content.rstrip("\n"), "code", heading, line=line))
        elif token.type == "html_block":
            from storm.sources.formats.html import fragment_blocks

            blocks.extend(
                b._replace(heading=heading, line=line) for b in fragment_blocks(token.content)
            )
        elif token.type == "inline":
            if _ONLY_LINKS.fullmatch(_IMAGE.sub("", token.content)):
                menus += 1
                continue
            plain, is_menu = _plain(token.content, env)
            menus += is_menu
            if plain and not is_menu:
                blocks.append(Block(plain, "item" if depth else "prose", heading, line=line))
    blocks = rejoin(blocks)
    return Reading([b for b in blocks if menus < _SCRAPED or not _is_label(b)], title)


def read(data: bytes) -> Reading:
    fields, body = split_front_matter(text_of(data))
    return labelled(read_body(body), fields, body)
