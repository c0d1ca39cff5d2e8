"""OpenDocument text, sheets and slides: what styles mean, and each place, go into the text."""

from typing import Any

from lxml import etree

from storm.core.errors import SourceError
from storm.sources.formats import typography
from storm.sources.formats.blocks import Reading
from storm.sources.formats.package import Package, add, as_span, attribute, name_of

_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_ASIDE = (
    *("annotation", "ruby-text", "tracked-changes", "hidden-text"),
    *("table-of-content", "page-number"),
)

Look = dict[str, str]


def _styles(roots: list[Any]) -> dict[str, Look]:
    """Each style's own and inherited properties."""
    fonts = {
        attribute(face, "name"): attribute(face, "font-family").strip("'")
        for root in roots
        for face in root.iter("{*}font-face")
    }
    styles = {attribute(style, "name"): style for root in roots for style in root.iter("{*}style")}

    def look(name: str, depth: int = 0) -> Look:
        if (style := styles.get(name)) is None or depth > 20:
            return {}
        own = {key.rpartition("}")[2]: value for part in style for key, value in part.items()}
        if "font-name" in own:
            own["font-family"] = fonts.get(own["font-name"], own["font-name"])
        inherited = look(attribute(style, "parent-style-name"), depth + 1)
        return {**inherited, **own, **({"title": "yes"} if name == "Title" else {})}

    return {name: look(name) for name in styles}


def _shown(text: str | None, look: Look) -> str:
    if look.get("display") == "none" or look.get("text-line-through-style", "none") != "none":
        return ""
    position = look.get("text-position", "0").split()[0]
    shift = {"super": 1, "sub": -1}.get(position) or float(position.rstrip("%"))
    return typography.shifted(typography.in_font(text or "", look.get("font-family", "")), shift)


def _prepare_text(node: Any, styles: dict[str, Look], look: Look) -> None:
    own = styles.get(attribute(node, "style-name"), {})
    if name_of(node) == "note":
        look = {}
    elif name_of(node) in ("p", "h", "span", "table-cell"):
        look = {**look, **own}
    if node.tag.startswith(_TEXT) and name_of(node) != "note-citation":
        node.text = _shown(node.text, look) + (typography.TITLE if "title" in own else "") or None
    for child in list(node):
        child.tail = _shown(child.tail, look) or None
        is_inline = attribute(child, "anchor-type") == "as-char"
        is_hidden = attribute(child, "display") == "none" and name_of(child) == "section"
        if name_of(child) in _ASIDE or is_hidden:
            as_span(child, _TEXT)
        elif is_inline and child.find("{*}text-box") is None and child.find("{*}object") is None:
            as_span(child, _TEXT, typography.PICTURE)
        else:
            _prepare_text(child, styles, look)


def _number_slides(body: Any, styles: dict[str, Look]) -> None:
    for number, page in enumerate(body.findall("{*}presentation/{*}page"), 1):
        if styles.get(attribute(page, "style-name"), {}).get("visibility") == "hidden":
            page.getparent().remove(page)
            continue
        frame = add(page, "frame/text-box")
        etree.SubElement(frame, f"{_TEXT}p")
        page.insert(0, frame.getparent())
        for paragraph in page.iter(f"{_TEXT}p"):
            paragraph.text = typography.at_place(f"slide {number}") + (paragraph.text or "")


def _number_rows(body: Any, styles: dict[str, Look]) -> None:
    for sheet in body.findall("{*}spreadsheet/{*}table"):
        if styles.get(attribute(sheet, "style-name"), {}).get("display") == "false":
            sheet.getparent().remove(sheet)
            continue
        number = 1
        for row in list(sheet.iter("{*}table-row")):
            if attribute(row, "visibility", "visible") != "visible":
                row.getparent().remove(row)
            elif row.find(f".//{_TEXT}p") is not None:
                place = typography.at_place(f"sheet {attribute(sheet, 'name')}, row {number}")
                row.insert(0, add(row, "table-cell"))
                etree.SubElement(row[0], f"{_TEXT}p").text = place
            number += int(attribute(row, "number-rows-repeated", "1"))


def prepare(package: Package) -> Reading:
    manifest = "META-INF/manifest.xml"
    if manifest in package.names and b"encryption-data" in package.read(manifest):
        raise SourceError("it is locked with a password. Save a copy without one.")
    styles = _styles(
        [package.xml(it) for it in ("styles.xml", "content.xml") if it in package.names]
    )
    body = package.xml("content.xml").find("{*}body")
    for embedded in body.findall(".//{*}frame/{*}object"):
        part = package.beside("", attribute(embedded, "href") + "/content.xml")
        if not len(embedded) and not (
            part in package.names and name_of(package.xml(part)) == "math"
        ):
            embedded.getparent().remove(embedded)  # anydoc reads only formulas
    _prepare_text(body, styles, {})
    _number_slides(body, styles)
    _number_rows(body, styles)
    return Reading([])
