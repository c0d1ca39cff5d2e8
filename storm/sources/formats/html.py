"""Web pages: the main text that a visitor would see."""

import re
import warnings

from storm.sources.formats.blocks import Block, Reading, rejoin, text_of
from storm.sources.formats.elements import Found, found_in, is_heading, under_headings
from storm.sources.formats.styles import Element, visible

# Only a date that the page declares: trafilatura's own search takes any date that it sees.
_PUBLISHED = (
    '//meta[@property="article:published_time" or @itemprop="datePublished" or @name="date"'
    ' or @name="citation_publication_date" or @name="DC.date"]/@content'
    '|//time[@itemprop="datePublished" or @pubdate][not(ancestor::aside)]/@datetime'
)
_LINKED_DATE = re.compile(r'"datePublished"\s*:\s*"([^"]+)"')
_MAX_ELEMENTS = 30_000  # in a larger page the menus hardly count, and trafilatura is slow

# Importing trafilatura warns of a proxy feature that nothing here uses.
warnings.filterwarnings("ignore", "SOCKS support in urllib3")


def fragment_blocks(text: str) -> list[Block]:
    """All that some HTML shows, for a document that has no menus to leave out."""
    tree = visible(text)
    return [] if tree is None else list(under_headings(found_in(tree)))


def _is_text(found: Found) -> bool:
    return found.tag == "table" or (found.tag == "p" and found.blocks[0].text.endswith("."))


def _main_part(tree: Element, found: list[Found]) -> list[Found]:
    """trafilatura chooses the blocks, but their text is ours: it drops words inside sentences.

    Each block is tagged with its number, and the numbers are looked for in what comes back.
    """
    import trafilatura

    for number, each in enumerate(found):
        for node, slot in each.places:
            setattr(node, slot, f"q{number}zq {getattr(node, slot) or ''}")
    main = trafilatura.extract(tree, include_comments=False) or ""
    kept = {int(number) for number in re.findall(r"q(\d+)zq", main)}
    return [
        each
        for number, each in enumerate(found)
        if number in kept
        or each.tag == "h1"
        or (is_heading(each) and number + 1 in kept)
        or ({number - 1, number + 1} <= kept and _is_text(each))
        or not kept
    ]


def read(data: bytes) -> Reading:
    text = text_of(data)
    tree = visible(text)
    if tree is None:
        return Reading([])
    titles = tree.xpath('//meta[@property="og:title"]/@content')
    title = str(titles[0]) if titles else tree.findtext(".//title") or ""
    dates = [*tree.xpath(_PUBLISHED), *_LINKED_DATE.findall(text), ""]
    found = found_in(tree)
    top = [each.blocks[0].text for each in found[:500] if each.blocks and each.tag != "aside"]
    headline = next((each.blocks[0].text for each in found if each.tag == "h1"), "")
    if tree.xpath("count(//*)") <= _MAX_ELEMENTS:
        found = _main_part(tree, found)
    # A title that begins with the main heading goes on with the site's name.
    title = headline if headline and title.startswith(headline) else title
    return Reading(rejoin(under_headings(found)), title or headline, date=str(dates[0]), top=top)
