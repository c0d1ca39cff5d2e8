"""EPUB: each chapter is read as a page, under the book's style sheets."""

from lxml import etree

from storm.core.errors import SourceError
from storm.sources.formats.blocks import Block, Reading
from storm.sources.formats.elements import found_in, is_heading, under_headings
from storm.sources.formats.package import Package, name_of
from storm.sources.formats.styles import visible


def read(package: Package) -> Reading:
    index = package.xml("META-INF/container.xml").find(".//{*}rootfile").get("full-path")
    book = package.xml(index)
    parts = {it.get("id"): package.beside(index, it.get("href")) for it in book.iter("{*}item")}
    chapters = [parts[entry.get("idref")] for entry in book.iter("{*}itemref")]
    if "META-INF/encryption.xml" in package.names:
        locked = package.xml("META-INF/encryption.xml").iter("{*}CipherReference")
        if any(package.beside("", it.get("URI")) in chapters for it in locked):
            raise SourceError("it is locked by its seller. Use a copy without DRM.")
    sheets = (package.read(name) for name in package.names if name.endswith(".css"))
    sheet = b"".join(sheets).decode(errors="replace")
    blocks: list[Block] = []
    for number, name in enumerate(dict.fromkeys(chapters), 1):
        page = package.xml(name)
        for node in page.iter("{*}*"):  # as HTML, in which `<a/>` would stay open
            node.tag = name_of(node)
        tree = visible(etree.tostring(page, method="html", encoding="unicode"), sheet)
        found = [] if tree is None else found_in(tree)
        # A book's files aren't numbered as its chapters are, so the heading names the place.
        heading = next((each.blocks[0].text for each in found if is_heading(each)), "")
        place = f"chapter “{heading[:80]}”" if heading else f"part {number}"
        carried = blocks[-1].heading if blocks else ""
        blocks += (block._replace(place=place) for block in under_headings(found, carried))
    title, date = (book.findtext(f".//{{*}}{field}") or "" for field in ("title", "date"))
    return Reading(blocks, title, date=date)
