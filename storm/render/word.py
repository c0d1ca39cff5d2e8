"""Word, in named styles throughout, so that whoever receives it can restyle it at once."""

from collections.abc import Iterable
from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Cm, Pt, RGBColor

from storm.core.records import Evidence
from storm.core.tree import Block, Bullets, Code, Section, Sentence, Table
from storm.render import links, office, text
from storm.render.appendix import Appendix, appendices, byline
from storm.render.formats import Job
from storm.render.office import ACCENT, INK, MUTED, PANEL, RULE
from storm.render.references import References

TEXT_WIDTH = 16  # centimetres, on A4
# Paragraph styles: size, colour, bold, and points before and after.
STYLES = {
    "Normal": (11, INK, False, 0, 8),
    "Title": (26, INK, True, 0, 14),
    "Heading 1": (16, ACCENT, True, 20, 6),
    **{f"Heading {level}": (12.5, INK, True, 12, 4) for level in range(2, 7)},
    "Label": (9, MUTED, True, 0, 4),
    "Note": (10, MUTED, False, 0, 8),
    "Code": (9, INK, False, 6, 6),
    "Table Text": (9.5, INK, False, 3, 3),
    "Reference": (10, INK, False, 0, 6),
    "Footer": (9, MUTED, False, 0, 0),
}


def _element(tag: str, **attributes: str) -> Any:
    return OxmlElement(f"w:{tag}", {qn(f"w:{name}"): value for name, value in attributes.items()})


def _padding() -> Any:
    """Word pads a shaded paragraph only inside a border, so this one has the shade's colour."""
    border = _element("pBdr")
    border.extend(
        _element(edge, val="single", sz="4", space="6", color=PANEL)
        for edge in ("top", "left", "bottom", "right")
    )
    return border


def _define_styles(styles: Any, language: str) -> None:
    for name, (size, colour, bold, before, after) in STYLES.items():
        if name not in styles:
            styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = styles["Normal"]
        style = styles[name]
        style.element._remove_rPr()
        if name == "Code":
            style.element.get_or_add_pPr().extend(
                [_padding(), _element("shd", val="clear", fill=PANEL)]
            )
            style.paragraph_format.left_indent = style.paragraph_format.right_indent = Pt(7)
        style.font.name = "Consolas" if name == "Code" else "Calibri"
        style.font.size, style.font.bold = Pt(size), bold
        style.font.color.rgb = RGBColor.from_string(colour)
        style.paragraph_format.space_before = Pt(before)
        style.paragraph_format.space_after = Pt(after)
    tag = text.language_tag(language)
    styles["Normal"].element.rPr.append(_element("lang", val=tag, eastAsia=tag, bidi=tag))
    if text.right_to_left(language):
        styles["Normal"].element.pPr.insert(0, _element("bidi"))
    styles["Label"].font.all_caps = styles["Label"].paragraph_format.keep_with_next = True
    styles["Reference"].paragraph_format.left_indent = Cm(0.9)
    styles["Reference"].paragraph_format.first_line_indent = Cm(-0.9)
    styles["Reference"].paragraph_format.keep_together = True
    for name in ("Hyperlink", "Citation"):
        font = styles.add_style(name, WD_STYLE_TYPE.CHARACTER).font
        font.color.rgb, font.superscript = RGBColor.from_string(ACCENT), name == "Citation"
    styles.add_style("Inline Code", WD_STYLE_TYPE.CHARACTER).font.name = "Consolas"
    ruled = styles.add_style("Ruled Table", WD_STYLE_TYPE.TABLE)
    ruled.base_style = styles["Normal Table"]
    borders = _element("tblBorders")
    borders.extend(
        _element(edge, val="single", sz="4", color=RULE) for edge in ("top", "bottom", "insideH")
    )
    ruled.element.append(_element("tblPr"))
    ruled.element[-1].append(borders)


class _Writer:
    def __init__(self, document: Any, references: References) -> None:
        self.document, self.references = document, references
        # python-docx searches every style each time one is named, which long articles feel.
        self.ids = {style.name: style.style_id for style in document.styles}

    def paragraph(self, style: str = "Normal", words: str = "") -> Any:
        paragraph = self.document.add_paragraph(words)
        paragraph._p.style = self.ids[style]
        before = paragraph._p.getprevious()
        if before is not None and before.tag == qn("w:tbl") and not style.startswith("Heading"):
            paragraph.paragraph_format.space_before = Pt(10)  # a table has no margin of its own
        return paragraph

    def run(self, paragraph: Any, words: str, style: str | None = None) -> Any:
        run = paragraph.add_run(words)._r
        if style:
            run.style = self.ids[style]
        return run

    def spans(self, paragraph: Any, line: str, style: str | None = None) -> None:
        for span in text.spans(line):
            self.run(paragraph, span.text, "Inline Code" if span.code else style)

    def link(self, paragraph: Any, words: str, href: str, style: str = "Hyperlink") -> Any:
        if not href:
            return self.run(paragraph, words, None if style == "Hyperlink" else style)
        link = _element("hyperlink")
        target = self.document.part.relate_to(href, RELATIONSHIP_TYPE.HYPERLINK, is_external=True)
        link.set(qn("r:id"), target)
        link.append(self.run(paragraph, words, style))
        paragraph._p.append(link)
        return link

    def marks(self, paragraph: Any, citations: Iterable[Evidence]) -> None:
        for mark in self.references.marks(citations):
            link = self.link(paragraph, mark.label, mark.href, "Citation")
            if mark.href:  # Word takes at most 255 characters
                link.set(qn("w:tooltip"), text.shorten(text.line(mark.evidence[0].quote), 255))

    def sentence(self, paragraph: Any, sentence: Sentence, style: str | None = None) -> None:
        self.spans(paragraph, sentence.text, style)
        self.marks(paragraph, sentence.citations)

    def grid(self, shares: list[int], rows: int) -> list[list[Any]]:
        """The paragraphs in the cells of a new table."""
        table = self.document.add_table(0, len(shares), "Ruled Table")
        table.autofit = False
        for column, share in zip(table.columns, shares, strict=True):
            column.width = Cm(TEXT_WIDTH * share / 100)
        cells = [[cell.paragraphs[0] for cell in table.add_row().cells] for _ in range(rows)]
        for index, (row, paragraphs) in enumerate(zip(table.rows, cells, strict=True)):
            row._tr.get_or_add_trPr().append(_element("cantSplit"))
            for paragraph in paragraphs:
                paragraph._p.style = self.ids["Table Text"]
                # A short table stays on one page, and a long one leaves no stub behind.
                paragraph.paragraph_format.keep_with_next = index < min(rows - 1, 5) or None
        return cells

    def block(self, block: Block, opens_with_problem: bool = False) -> None:
        if isinstance(block, Code):
            self.paragraph("Code", text.printable(block.code))
            if block.citations:
                self.marks(self.paragraph("Note", "Source: "), block.citations)
        elif isinstance(block, Table):
            cells = self.grid([30, 70], len(block.rows)) if block.rows else []
            for (label, value), row in zip(cells, block.rows, strict=True):
                self.spans(label, row.label, "Strong")
                self.sentence(value, row.value)
        elif isinstance(block, Bullets):
            for sentence in block.sentences:
                self.sentence(self.paragraph("List Bullet"), sentence)
        else:
            paragraph = self.paragraph()
            for index, sentence in enumerate(block.sentences):
                if index:
                    self.run(paragraph, text.gap_after(block.sentences[index - 1].text))
                strong = opens_with_problem and not index
                self.sentence(paragraph, sentence, "Strong" if strong else None)

    def section(self, section: Section, level: int = 1) -> None:
        self.spans(self.paragraph(f"Heading {min(level, 6)}"), section.heading)
        if section.confidence:
            self.paragraph("Label", f"Confidence: {section.confidence}")
        for index, block in enumerate(section.blocks):
            self.block(block, section.role == "problem" and not index)
        for child in section.sections:
            self.section(child, level + 1)

    def appendix(self, table: Appendix) -> None:
        self.paragraph("Heading 1", table.heading)
        header, *body = self.grid(list(table.columns.values()), len(table.rows) + 1)
        header[0]._p.getparent().getparent().get_or_add_trPr().append(_element("tblHeader"))
        for paragraph, name in zip(header, table.columns, strict=True):
            self.run(paragraph, name, "Strong")
        for paragraphs, row in zip(body, table.rows, strict=True):
            for paragraph, cell in zip(paragraphs, row, strict=True):
                self.link(paragraph, cell.text, cell.href)

    def reference_list(self) -> None:
        self.paragraph("Heading 1", "References")
        for reference in self.references:
            name = f"{reference.name}\n" if reference.name else ""
            paragraph = self.paragraph("Reference", f"[{reference.number}]\t{name}")
            self.link(paragraph, reference.url, reference.href)
            for page in reference.pages:
                self.run(paragraph, ", ")
                self.link(paragraph, f"p.\u00a0{page}", links.at_page(reference.href, page))


def _lay_out_page(page: Any) -> None:
    page.page_width, page.page_height = Cm(21), Cm(29.7)
    page.left_margin = page.right_margin = Cm((21 - TEXT_WIDTH) / 2)
    footer = page.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    number = _element("fldSimple", instr="PAGE")
    number.append(footer.add_run("1")._r)
    footer._p.append(number)


def render(job: Job) -> bytes:
    article, document = job.study.article, docx.Document()
    _define_styles(document.styles, article.language)
    _lay_out_page(document.sections[0])
    for mode in document.settings.element.xpath("//w:compatSetting[@w:name='compatibilityMode']"):
        mode.set(qn("w:val"), "15")  # or Word opens it in compatibility mode
    writer = _Writer(document, job.references)
    writer.paragraph("Label", byline(article, job.references))
    writer.spans(writer.paragraph("Title"), article.title)
    if article.kind == "report":
        writer.paragraph("Label", "Summary")
    for block in article.lead:
        writer.block(block)
    for note in article.notes:
        writer.spans(writer.paragraph("Note"), f"Note: {note}")
    if article.infobox:
        writer.paragraph("Label", "Key facts")
        writer.block(article.infobox)
    for section in (article.problem, *article.sections):
        writer.section(section)
    for table in appendices(article, job.references):
        writer.appendix(table)
    writer.reference_list()
    return office.save(document, article)
