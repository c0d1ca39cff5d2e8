"""Web pages: the main text that a visitor would see."""

import re
import warnings
from typing import Any

import lxml.html
from lxml.etree import ParserError

from storm.core.errors import SourceError
from storm.sources.formats import markdown
from storm.sources.formats.blocks import Block, Reading, row_text, text_of

_UNSEEN = frozenset({"script", "style", "template", "noscript", "del", "s"})
_HIDDEN_STYLE = re.compile(
    r"display\s*:\s*none|visibility\s*:\s*hidden|(?:left|top|text-indent)\s*:\s*-\d{4}"
    r"|(?:font-size|opacity)\s*:\s*0(?:\.0+)?[a-z%]*\s*(?:;|!|$)",
    re.I,
)
_HIDDEN_CLASSES = frozenset({"sr-only", "visually-hidden", "screen-reader-text", "headerlink"})
_HIDING_RULE = re.compile(r"(?:^|(?<=}))\s*([.#][\w-]+)\s*\{([^{}]*)\}")
_PUBLISHED = (
    '//meta[@property="article:published_time" or @itemprop="datePublished" or @name="date"'
    ' or @name="citation_publication_date" or @name="DC.date"]/@content'
    '|//time[@itemprop="datePublished" or @pubdate]/@datetime'
)
# Taken before the main text is cut out, which drops a byline.
_TOP_LINES = (
    "//body//*[self::h1 or self::h2 or self::p or self::div or self::li or self::header]"
    "[not(.//p or .//div or .//li or .//h1 or ancestor::nav or ancestor::aside)]"
)
_NOTE_LINK = '(a|parent::a)[starts-with(@href, "#")]'
_TEX_WRAPPER = re.compile(r"^\{\\displaystyle (.*)\}$", re.S)
_LINKED_DATE = re.compile(r'"datePublished"\s*:\s*"([^"]+)"')

# Importing trafilatura warns of a proxy feature that nothing here uses.
warnings.filterwarnings("ignore", "SOCKS support in urllib3")


def _visible(text: str) -> Any:
    parser: Any = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True)
    tree: Any = lxml.html.document_fromstring(text.encode(errors="ignore"), parser)
    if any("depth" in entry.message for entry in parser.error_log):
        raise SourceError("its elements nest more than 255 deep. Save the page as text or PDF.")
    styles = "".join(style.text or "" for style in tree.iter("style"))
    # Rules inside @media hide things only on some screens, or on paper.
    styles = re.sub(r"@media[^{}]*\{(?:[^{}]*\{[^{}]*\})*+\s*\}", "", styles)
    hiding = {name for name, rule in _HIDING_RULE.findall(styles) if _HIDDEN_STYLE.search(rule)}
    hiding |= {f".{name}" for name in _HIDDEN_CLASSES}
    for node in tree.xpath("//body//*"):
        names = {f"#{node.get('id')}", *(f".{name}" for name in node.get("class", "").split())}
        if (
            node.tag in _UNSEEN
            or node.get("hidden") not in (None, "until-found")
            or _HIDDEN_STYLE.search(node.get("style", ""))
            or names & hiding
            or (node.tag == "sup" and node.xpath(_NOTE_LINK))
        ):
            node.drop_tree()
        elif node.tag == "img" and "math" in node.get("class", ""):
            # A formula, drawn. Its attributes would make trafilatura drop it.
            node.tag, node.text = "code", _TEX_WRAPPER.sub(r"\1", node.get("alt", ""))
            node.attrib.clear()
    return tree


def fragment_blocks(text: str) -> list[Block]:
    """Raw HTML inside Markdown, or a page too small to have a main part."""
    try:
        tree = _visible(text)
    except ParserError:  # nothing but a comment
        return []
    for node in tree.xpath("//head|//nav|//footer"):
        node.drop_tree()
    rows: list[Block] = []
    for table in tree.xpath("//table[not(ancestor::table)]"):
        grid = [[c.text_content() for c in row.xpath("th|td")] for row in table.iter("tr")]
        columns = grid.pop(0) if table.xpath("(.//tr)[1][not(td)]") else []
        rows += (Block(row_text(columns, cells), "row") for cells in grid)
        table.drop_tree()
    for node in tree.iter("p", "div", "li", "br", "summary", "h1", "h2", "h3", "h4"):
        node.tail = "\n\n" + (node.tail or "")
    return [*(Block(part) for part in tree.text_content().split("\n\n") if part.strip()), *rows]


def read(data: bytes) -> Reading:
    import trafilatura

    text = text_of(data)
    try:
        tree = _visible(text)
    except ParserError:
        return Reading([])
    titles = tree.xpath('//meta[@property="og:title"]/@content')
    title = str(titles[0]) if titles else tree.findtext(".//title") or ""
    # Only a date that the page declares: trafilatura's own search takes any date that it sees.
    dates = [*tree.xpath(_PUBLISHED), *_LINKED_DATE.findall(text), ""]
    top = [" ".join(node.text_content().split()) for node in tree.xpath(_TOP_LINES)[:500]]
    body = trafilatura.extract(tree, output_format="markdown", include_comments=False)
    if not body:
        return Reading(fragment_blocks(text), title, date=dates[0], top=top)
    reading = markdown.read_body(body)
    blocks = [block._replace(line=None) for block in reading.blocks]
    # A title that begins with the main heading goes on with the site's name.
    title = reading.title if reading.title and title.startswith(reading.title) else title
    return Reading(blocks, title or reading.title, date=dates[0], top=top)
