"""The named styles of the Word file."""

from typing import Any

from docx.enum.style import WD_STYLE_TYPE
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Cm, Pt, RGBColor

from storm.render import text
from storm.render.office import ACCENT, INK, MUTED, PANEL, RULE

# Paragraph styles: size, colour, bold, and points before and after.
STYLES = {
    "Normal": (11, INK, False, 0, 8),
    "Title": (26, INK, True, 0, 14),
    "Heading 1": (16, ACCENT, True, 20, 6),
    **{f"Heading {level}": (12.5, INK, True, 12, 4) for level in range(2, 7)},
    "Label": (9, MUTED, True, 0, 4),
    "Note": (10, MUTED, False, 0, 8),
    "Caption": (10.5, INK, True, 10, 4),
    "Quote": (11, INK, False, 6, 4),
    "Speaker": (10, MUTED, False, 0, 10),
    "Code": (9, INK, False, 6, 6),
    "Table Text": (9.5, INK, False, 3, 3),
    "Reference": (10, INK, False, 0, 6),
    "Footer": (9, MUTED, False, 0, 0),
}


def element(tag: str, **attributes: str) -> Any:
    return OxmlElement(f"w:{tag}", {qn(f"w:{name}"): value for name, value in attributes.items()})


def _padding() -> Any:
    """Word pads a shaded paragraph only inside a border, so this one has the shade's colour."""
    border = element("pBdr")
    border.extend(
        element(edge, val="single", sz="4", space="6", color=PANEL)
        for edge in ("top", "left", "bottom", "right")
    )
    return border


def define_styles(styles: Any, language: str) -> None:
    for name, (size, colour, bold, before, after) in STYLES.items():
        if name not in styles:
            styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = styles["Normal"]
        style = styles[name]
        style.element._remove_rPr()
        if name == "Code":
            style.element.get_or_add_pPr().extend(
                [_padding(), element("shd", val="clear", fill=PANEL)]
            )
            style.paragraph_format.left_indent = style.paragraph_format.right_indent = Pt(7)
        style.font.name = "Consolas" if name == "Code" else "Calibri"
        style.font.size, style.font.bold = Pt(size), bold
        style.font.color.rgb = RGBColor.from_string(colour)
        style.paragraph_format.space_before = Pt(before)
        style.paragraph_format.space_after = Pt(after)
    tag = text.language_tag(language)
    styles["Normal"].element.rPr.append(element("lang", val=tag, eastAsia=tag, bidi=tag))
    if text.right_to_left(language):
        styles["Normal"].element.pPr.insert(0, element("bidi"))
    styles["Label"].font.all_caps = styles["Label"].paragraph_format.keep_with_next = True
    styles["Caption"].paragraph_format.keep_with_next = styles["Quote"].font.italic = True
    for name in ("Quote", "Speaker"):
        styles[name].paragraph_format.left_indent = styles[name].paragraph_format.right_indent = Cm(
            1
        )
    deepest = styles.add_style("List Bullet 4", WD_STYLE_TYPE.PARAGRAPH)
    deepest.base_style = styles["List Bullet 3"]
    deepest.paragraph_format.left_indent, deepest.paragraph_format.first_line_indent = (
        Pt(72),
        Pt(-18),
    )
    deepest.paragraph_format.tab_stops.add_tab_stop(Pt(72))
    # Word leaves out the space between items only where they have the same style.
    for name in ("List Number", "List Bullet", "List Bullet 2", "List Bullet 3"):
        styles[name].paragraph_format.space_after = Pt(4)
        for tight in styles[name].element.xpath(".//w:contextualSpacing"):
            tight.getparent().remove(tight)
    font = styles.add_style("Inference", WD_STYLE_TYPE.CHARACTER).font
    font.bold, font.italic, font.color.rgb = True, True, RGBColor.from_string("7D5200")
    styles["Reference"].paragraph_format.left_indent = Cm(0.9)
    styles["Reference"].paragraph_format.first_line_indent = Cm(-0.9)
    styles["Reference"].paragraph_format.keep_together = True
    for name in ("Hyperlink", "Citation"):
        font = styles.add_style(name, WD_STYLE_TYPE.CHARACTER).font
        font.color.rgb, font.superscript = RGBColor.from_string(ACCENT), name == "Citation"
    styles.add_style("Inline Code", WD_STYLE_TYPE.CHARACTER).font.name = "Consolas"
    ruled = styles.add_style("Ruled Table", WD_STYLE_TYPE.TABLE)
    ruled.base_style = styles["Normal Table"]
    borders = element("tblBorders")
    borders.extend(
        element(edge, val="single", sz="4", color=RULE) for edge in ("top", "bottom", "insideH")
    )
    ruled.element.append(element("tblPr"))
    ruled.element[-1].append(borders)
