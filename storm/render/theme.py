"""The presentation that a deck starts from: the user's theme file, or a plain wide one."""

import io
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import pptx
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.exc import PythonPptxError
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls
from pptx.util import Pt

from storm.core.errors import UsageError
from storm.render.office import ACCENT, INK, MUTED, TINT
from storm.render.text import shorten

TITLES = (PP_PLACEHOLDER.TITLE, PP_PLACEHOLDER.CENTER_TITLE)
BODIES = (PP_PLACEHOLDER.OBJECT, PP_PLACEHOLDER.BODY, PP_PLACEHOLDER.SUBTITLE)
_NO_PRESENTATION = (
    *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError),  # damaged, cut short or locked
    *(PythonPptxError, KeyError, ValueError, SyntaxError),
)
# Left, top, width and height in points, on a slide of 960 by 540.
_FRAMES = {
    PP_PLACEHOLDER.TITLE: (60, 22, 840, 84),
    PP_PLACEHOLDER.BODY: (60, 128, 840, 366),
    PP_PLACEHOLDER.DATE: (620, 498, 170, 26),
    PP_PLACEHOLDER.FOOTER: (60, 498, 550, 26),
    PP_PLACEHOLDER.SLIDE_NUMBER: (800, 498, 100, 26),
    PP_PLACEHOLDER.CENTER_TITLE: (80, 110, 800, 200),
    PP_PLACEHOLDER.SUBTITLE: (80, 320, 800, 70),
}
_RULE = f"""<p:sp {nsdecls("p", "a")}>
<p:nvSpPr><p:cNvPr id="99" name="Rule"/><p:cNvSpPr/><p:nvPr userDrawn="1"/></p:nvSpPr>
<p:spPr><a:xfrm><a:off x="{Pt(67)}" y="{Pt(110)}"/><a:ext cx="{Pt(826)}" cy="{Pt(2)}"/></a:xfrm>
<a:prstGeom prst="rect"><a:avLst/></a:prstGeom>
<a:solidFill><a:schemeClr val="accent1"/></a:solidFill><a:ln><a:noFill/></a:ln></p:spPr></p:sp>"""


class Theme(NamedTuple):
    presentation: Any
    cover: Any  # the layout of the title slide
    content: Any  # the layout with a title and one body


def title_of(slide: Any) -> Any:
    return next((s for s in slide.placeholders if s.placeholder_format.type in TITLES), None)


def bodies_of(slide: Any) -> list[Any]:
    """The placeholders for text on a slide or layout, the largest first."""
    found = [shape for shape in slide.placeholders if shape.placeholder_format.type in BODIES]
    return sorted(found, key=lambda shape: -(shape.width or 0) * (shape.height or 0))


def _plain(footer: str) -> Any:
    """python-pptx's own template, made wide and given this program's colours."""
    presentation: Any = pptx.Presentation()
    presentation.slide_width, presentation.slide_height = Pt(960), Pt(540)
    presentation.element.sldSz.attrib.pop("type", None)
    master = presentation.slide_master
    cover, content, *unused = presentation.slide_layouts
    for layout in unused:
        presentation.slide_layouts.remove(layout)
    for shape in (*master.placeholders, *cover.placeholders):
        frame = _FRAMES[shape.placeholder_format.type]
        shape.left, shape.top, shape.width, shape.height = map(Pt, frame)
    part = master.part.part_related_by(RELATIONSHIP_TYPE.THEME)
    xml = part.blob.decode()
    colours = {"dk1": INK, "dk2": ACCENT, "lt2": TINT, "accent1": ACCENT, "accent2": MUTED}
    for name, colour in {**colours, "hlink": ACCENT, "folHlink": ACCENT}.items():
        xml = re.sub(f"(?s)(?<=<a:{name}>).*?(?=</a:{name}>)", f'<a:srgbClr val="{colour}"/>', xml)
    part._blob = xml.encode()
    for owner, path, attribute, value in (
        (master, "//p:titleStyle/a:lvl1pPr", "algn", "l"),
        (master, "//p:titleStyle//a:defRPr", "b", "1"),
        (master, "//p:titleStyle//a:defRPr", "sz", "3200"),
        (master, "//p:titleStyle//a:schemeClr", "val", "tx2"),
        (master, "//p:bodyStyle/a:lvl1pPr/a:defRPr", "sz", "2500"),
        (master, "//p:sp[.//p:ph/@type='title']//a:bodyPr", "anchor", "b"),
        (master, "//p:sp[.//p:ph/@type='ftr']//a:lvl1pPr", "algn", "l"),
        (master, "//p:sp//a:lvl1pPr//a:tint", "val", "90000"),
        (cover, "//p:sp[.//p:ph/@type='subTitle']//a:lvl1pPr", "algn", "l"),
    ):
        for element in owner.element.xpath(path):
            element.set(attribute, value)
    master.shapes._spTree.insert_element_before(parse_xml(_RULE), "p:extLst")
    for shape in content.placeholders:
        if shape.placeholder_format.type == PP_PLACEHOLDER.FOOTER:
            shape.text = shorten(footer, 70)
    cover.element.set("showMasterSp", "0")
    _darken(cover)
    return presentation


def _darken(layout: Any) -> None:
    """Swap the layout's colours, so that it has light text on the accent colour."""
    mapping = layout.element.xpath("//a:masterClrMapping")[0]
    mapping.tag = mapping.tag.replace("masterClrMapping", "overrideClrMapping")
    mapping.attrib.update(layout.slide_master.element.xpath("//p:clrMap")[0].attrib)
    mapping.attrib.update({"bg1": "dk2", "tx1": "lt2", "bg2": "dk1", "tx2": "lt1"})


def _users(path: str) -> Any:
    """The file without its slides. python-pptx opens a .potx once it is called a presentation."""
    copy = io.BytesIO()
    try:
        with zipfile.ZipFile(Path(path).expanduser()) as file, zipfile.ZipFile(copy, "w") as target:
            for name in file.namelist():
                data = file.read(name)
                if name == "[Content_Types].xml":
                    data = data.replace(b"template.main+xml", b"presentation.main+xml")
                target.writestr(name, data)
        presentation: Any = pptx.Presentation(copy)
    except OSError as error:
        raise UsageError(
            f"Can't read the slides theme {path}: {error.strerror}. Check slides_theme."
        ) from error
    except _NO_PRESENTATION as error:
        raise UsageError(
            f"The slides theme {path} is not a PowerPoint file. Save it as .pptx or .potx."
        ) from error
    for entry in presentation.element.xpath("//p:sldIdLst/p:sldId"):
        presentation.part.drop_rel(entry.rId)
    # Sections and custom shows name the slides that are now gone.
    stale = "//p:sldIdLst/p:sldId | //p:custShowLst | //p:ext[*[local-name()='sectionLst']]"
    for entry in presentation.element.xpath(stale):
        entry.getparent().remove(entry)
    return presentation


def open_theme(path: str | None, footer: str = "") -> Theme:
    """The theme at `path`, which keeps its own footer, or the plain one with `footer`."""
    presentation = _users(path) if path else _plain(footer)
    layouts = [
        layout
        for master in presentation.slide_masters
        for layout in master.slide_layouts
        if title_of(layout) is not None and bodies_of(layout) and bodies_of(layout)[0].height
    ]
    roomy = [it for it in layouts if bodies_of(it)[0].height > presentation.slide_height / 3]
    if not roomy:
        raise UsageError(
            f"The slides theme {path} has no layout with a title and room for text. "
            "Add a 'Title and Content' layout to its slide master."
        )
    # Names of layouts vary with the theme and its language; their types and placeholders don't.
    content = min(roomy, key=lambda it: (it.element.get("type") != "obj", len(bodies_of(it))))
    covers = (it for it in layouts if title_of(it).placeholder_format.type == TITLES[1])
    return Theme(presentation, next(covers, layouts[0]), content)
