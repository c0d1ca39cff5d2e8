"""EPUB: what a chapter's tags and simple style rules mean is written into its text."""

import re
from typing import Any

from lxml import etree

from storm.core.errors import SourceError
from storm.sources.formats import typography
from storm.sources.formats.blocks import Reading
from storm.sources.formats.package import Package, as_span, attribute, name_of

_XHTML = "{http://www.w3.org/1999/xhtml}"
_UNSEEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden|line-through")
_RAISED = re.compile(r"vertical-align\s*:\s*super|(?<![\w-])top\s*:\s*-0?\.[2-6]\d*em")
_LOWERED = re.compile(r"vertical-align\s*:\s*sub")
_FONT = re.compile(r"""font-family\s*:\s*["']?([\w ]+)""")
_ASIDE = ("rt", "rp", "del", "s", "strike", "nav")


def _rules(css: str) -> dict[str, str]:
    """The declarations of each selector such as `.note` or `span.note`."""
    rules: dict[str, str] = {}
    for rule in re.sub(r"/\*.*?(?:\*/|\Z)", "", css, flags=re.S).split("}"):
        selectors, _, declarations = rule.partition("{")
        for selector in map(str.strip, selectors.split(",")):
            rules[selector] = f"{rules.get(selector, '')[-1000:]};{declarations[:1000]}"
    return rules


def _prepare_chapter(body: Any, rules: dict[str, str]) -> None:
    for node in reversed(list(body.iterdescendants("{*}*"))):
        name = name_of(node)
        selectors = (f"{tag}.{it}" for it in node.get("class", "").split() for tag in ("", name))
        style = ";".join([node.get("style", ""), *(rules.get(it, "") for it in selectors)])
        role = f"{attribute(node, 'type')} {node.get('role')}"
        is_unseen = node.get("hidden") is not None or _UNSEEN.search(style)
        is_linked = name == "sup" and node.xpath("(*|..)[local-name()='a']")
        if (
            name in _ASIDE
            or is_unseen
            or is_linked
            or re.search("noteref|pagebreak|backlink", role)
        ):
            as_span(node, _XHTML)
        elif name == "img":
            as_span(node, _XHTML, typography.PICTURE)
        elif name == "sup" or (name in ("span", "a") and _RAISED.search(style)):
            as_span(node, _XHTML, typography.shifted("".join(node.itertext()), 1))
        elif name == "sub" or (name == "span" and _LOWERED.search(style)):
            as_span(node, _XHTML, typography.shifted("".join(node.itertext()), -1))
        elif font := _FONT.search(style):
            node.text = typography.in_font(node.text or "", font[1].strip())


def prepare(package: Package) -> Reading:
    index = package.xml("META-INF/container.xml").find(".//{*}rootfile").get("full-path")
    book = package.xml(index)
    parts = {it.get("id"): package.beside(index, it.get("href")) for it in book.iter("{*}item")}
    chapters = [parts[entry.get("idref")] for entry in book.iter("{*}itemref")]
    if "META-INF/encryption.xml" in package.names:
        locked = package.xml("META-INF/encryption.xml").iter("{*}CipherReference")
        if any(package.beside("", it.get("URI")) in chapters for it in locked):
            raise SourceError("it is locked by its seller. Use a copy without DRM.")
    sheets = (package.read(name) for name in package.names if name.endswith(".css"))
    rules = _rules(b"".join(sheets).decode(errors="replace"))
    for number, name in enumerate(dict.fromkeys(chapters), 1):
        page = package.xml(name)
        if (body := page.find("{*}body")) is None:  # a cover drawn in SVG
            continue
        own = _rules("".join(style.text or "" for style in page.iter("{*}style")))
        _prepare_chapter(body, rules | own)
        # A book's files aren't numbered as its chapters are, so the heading names the place.
        heading = next(body.iter("{*}h1", "{*}h2", "{*}h3"), None)
        said = "" if heading is None else typography.settle("".join(heading.itertext())).strip()
        opening = etree.Element(body.tag.removesuffix("body") + "p")
        opening.text = typography.at_place(f"chapter “{said[:80]}”" if said else f"part {number}")
        opening.tail, body.text = body.text, None
        body.insert(0, opening)
    title, date = (book.findtext(f".//{{*}}{field}") or "" for field in ("title", "date"))
    return Reading([], title, date=date)
