"""Web pages: the main text that a visitor would see."""

import re

import lxml.html
from lxml.etree import ParserError

from storm.errors import SourceError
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
_WALL = re.compile(
    r"just a moment|checking your browser|verify(?:ing)? (?:that )?you are (?:a )?human"
    r"|are you a (?:robot|human)|(?:enable|turn on) (?:javascript|js|cookies)|access denied"
    r"|unusual traffic|(?:complete|solve) the (?:captcha|security check)|attention required"
    r"|pardon our interruption|you have been blocked|you're not a bot",
    re.I,
)
_WALL_WORDS = 120  # a longer page is one that writes about walls


def _visible(text: str) -> lxml.html.HtmlElement:
    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True)
    tree = lxml.html.document_fromstring(text.encode(errors="ignore"), parser)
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
            or (node.tag == "sup" and node.xpath('a[starts-with(@href, "#")]'))
        ):
            node.drop_tree()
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
    title = tree.findtext(".//title") or ""
    seen = " ".join(tree.xpath("//body//text()")).split()
    if len(seen) < _WALL_WORDS and _WALL.search(" ".join([title, *seen])):
        raise SourceError(
            "it is a bot check or needs JavaScript. Save the page from a browser and name the file.",
            transient=True,
        )
    page = trafilatura.extract_with_metadata(
        tree,
        output_format="markdown",
        include_comments=False,
        # The wider search guesses, and takes a copyright line for a date.
        date_extraction_params={"extensive_search": False},
    )
    if page is None or not page.text:
        return Reading(fragment_blocks(text), title)
    body = page.text.partition("\n---\n")[2] if page.text.startswith("---\n") else page.text
    blocks = [block._replace(line=None) for block in markdown.read_body(body).blocks]
    return Reading(blocks, page.title or title, date=page.date or "")
