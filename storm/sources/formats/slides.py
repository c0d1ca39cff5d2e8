"""PowerPoint: each slide's number, and what its runs' formatting means, are written into it."""

import re
from typing import Any

from lxml import etree

from storm.sources.formats import typography
from storm.sources.formats.blocks import Reading
from storm.sources.formats.package import Package, add, attribute


def _prepare_runs(root: Any) -> None:
    for run in root.iterfind(".//{*}p/{*}r"):
        look, text = run.find("{*}rPr"), run.find("{*}t")
        if look is None or text is None:
            continue
        font, signs = (attribute(look.find(f"{{*}}{it}"), "typeface") for it in ("latin", "sym"))
        said = "".join(
            typography.in_font(c, signs or font if "\uf000" < c < "\uf100" else font)
            for c in text.text or ""
        )
        shift = float(look.get("baseline", "0").rstrip("%"))
        is_struck = look.get("strike", "noStrike") != "noStrike"
        text.text = "" if is_struck else typography.shifted(said, shift)


def _number(slide: Any, number: int) -> None:
    """In a box before all others, and in the title, which anydoc reads first wherever it is."""
    place = typography.at_place(f"slide {number}")
    for holder in slide.iterfind(".//{*}sp/{*}nvSpPr/{*}nvPr/{*}ph"):
        text = holder.getparent().getparent().getparent().find(".//{*}t")
        if re.fullmatch("title|ctrTitle", holder.get("type", "")) and text is not None:
            text.text = place + (text.text or "")
    shapes = slide.find("{*}cSld/{*}spTree")
    body = add(shapes, "sp/txBody")
    drawing = "http://schemas.openxmlformats.org/drawingml/2006/main"
    add(etree.SubElement(body, f"{{{drawing}}}p"), "r/t", place)
    shapes.insert(0, body.getparent())


def prepare(package: Package) -> Reading:
    main = package.main()
    parts = package.related(main, "slide")
    for number, entry in enumerate(package.xml(main).findall("{*}sldIdLst/{*}sldId"), 1):
        name = parts[next((value for key, value in entry.items() if key.endswith("}id")), "")]
        slide = package.xml(name)
        if slide.get("show") in ("0", "false"):
            entry.getparent().remove(entry)
            continue
        for part in (name, *package.related(name, "notesSlide").values()):
            _prepare_runs(package.xml(part))
        _number(slide, number)
    return Reading([])
