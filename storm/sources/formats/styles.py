"""HTML parsed, with what its attributes and simple style rules mean written into its elements."""

import re
from collections import defaultdict
from typing import Any

import lxml.html
from lxml.etree import ParserError

from storm.core.errors import SourceError
from storm.sources.formats import typography

Element = Any

_UNREAD_STYLE = re.compile(
    r"display\s*:\s*none|visibility\s*:\s*hidden|(?:left|top|text-indent)\s*:\s*-\d{4}"
    r"|(?:font-size|opacity)\s*:\s*0(?:\.0+)?[a-z%]*\s*(?:;|!|$)|line-through",
    re.I,
)
# A formula's drawn copy is among them: its MathML stands beside it.
_UNREAD_CLASSES = ("sr-only", "visually-hidden", "screen-reader-text", "headerlink", "katex-html")
_STYLED = (
    "//body//*[@class or @id or @style or @hidden or @face or @role or @*[name()='epub:type']]"
)
_UNREAD_ROLE = re.compile("noteref|pagebreak|backlink")
_SHIFTED = re.compile(r"vertical-align\s*:\s*(sup|sub)|(?<![\w-])top\s*:\s*-0?\.[2-6]\d*em", re.I)
_SYMBOL_FONT = re.compile(r"""font-family\s*:\s*["']?(symbol|wingdings)\s*["',;]""", re.I)


def _rules(tree: Element, sheet: str) -> dict[str, str]:
    """The page's own styles, by simple selector: `.name`, `#name` or `p.name`."""
    sheet += "".join(style.text or "" for style in tree.iter("style"))
    # Rules inside @media hide things only on some screens, or on paper.
    sheet = re.sub(
        r"/\*.*?(?:\*/|\Z)|@media[^{}@]*\{(?:[^{}]*+\{[^{}]*+\})*+\s*\}", "", sheet, flags=re.S
    )
    rules = defaultdict(str, {f".{name}": "display:none;" for name in _UNREAD_CLASSES})
    for rule in sheet.split("}"):
        selectors, _, style = rule.partition("{")
        if any(it.search(f"{style};") for it in (_UNREAD_STYLE, _SHIFTED, _SYMBOL_FONT)):
            for selector in selectors.split(","):
                rules[selector.strip()] += f"{style};"
    return rules


def visible(text: str, sheet: str = "") -> Element | None:
    """The page without what is hidden or struck out. None if it has no elements."""
    parser: Any = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True)
    try:
        tree: Any = lxml.html.document_fromstring(text.encode(errors="ignore"), parser)
    except ParserError:
        return None
    if any("depth" in entry.message for entry in parser.error_log):
        raise SourceError("its elements nest more than 255 deep. Save the page as text or PDF.")
    if any(entry.type_name == "ERR_RESOURCE_LIMIT" for entry in parser.error_log):
        raise SourceError("one of its elements holds over 10 MB. Save the page as text or PDF.")
    rules = _rules(tree, sheet)
    for node in tree.xpath(_STYLED):
        names = [f"#{node.get('id')}", *(f".{name}" for name in node.get("class", "").split())]
        styles = (rules.get(tag + name, "") for name in names for tag in ("", node.tag))
        style = "".join(styles) + node.get("style", "")
        is_hidden = node.get("hidden") not in (None, "until-found")
        role = node.get("role", "") + node.get("epub:type", "")
        if font := _SYMBOL_FONT.search(f"{style};font-family:{node.get('face')};"):
            node.text = typography.in_font(node.text or "", font[1])
        if is_hidden or _UNREAD_STYLE.search(style) or _UNREAD_ROLE.search(role):
            # A struck cell keeps its place, or the next would stand under the wrong name.
            keeps_place = node.tag in ("td", "th") and "none" not in style and style
            node.clear(keep_tail=True)
            node.tag = node.tag if keeps_place else "template"
        elif node.tag in ("span", "a") and (shift := _SHIFTED.search(style)):
            node.tag = (shift[1] or "sup").lower()
    return tree
