"""Word, in named styles throughout, so that whoever receives it can restyle it at once."""

from collections.abc import Iterable, Sequence
from typing import Any

import docx
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml.ns import qn
from docx.shared import Cm, Pt

from storm.core.records import Evidence
from storm.core.tree import (
    Block,
    Bullets,
    Code,
    Diagram,
    Grid,
    Paragraph,
    Quotation,
    Section,
    Sentence,
    Table,
    Timeline,
)
from storm.render import office, text
from storm.render.appendix import Appendix, appendices, byline
from storm.render.blocks import LABELS, arrow_list, code_language, column_shares, items, narrowed
from storm.render.formats import Job
from storm.render.references import References
from storm.render.word_styles import define_styles, element

TEXT_WIDTH = 16  # centimetres, on A4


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
        link = element("hyperlink")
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
        if label := LABELS.get(sentence.outcome):
            self.run(paragraph, f"{label} ", "Inference")
        self.spans(paragraph, sentence.text, style)
        self.marks(paragraph, sentence.citations)

    def cells(self, shares: Sequence[float], rows: int) -> list[list[Any]]:
        """The paragraphs in the cells of a new table."""
        table = self.document.add_table(0, len(shares), "Ruled Table")
        table.autofit = False
        if table._tbl.getprevious().tag == qn("w:tbl"):  # Word would join the two
            table._tbl.addprevious(self.paragraph("Table Text")._p)
        for column, share in zip(table.columns, shares, strict=True):
            column.width = Cm(TEXT_WIDTH * share / 100)
        cells = [[cell.paragraphs[0] for cell in table.add_row().cells] for _ in range(rows)]
        for index, (row, paragraphs) in enumerate(zip(table.rows, cells, strict=True)):
            row._tr.get_or_add_trPr().append(element("cantSplit"))
            for paragraph in paragraphs:
                paragraph._p.style = self.ids["Table Text"]
                # A short table stays on one page, and a long one leaves no stub behind.
                paragraph.paragraph_format.keep_with_next = index < min(rows - 1, 5) or None
        return cells

    def headed(self, columns: Iterable[str], shares: Sequence[float], rows: int) -> list[list[Any]]:
        """The paragraphs in the cells of a new table, below a header that each page repeats."""
        header, *body = self.cells(shares, rows + 1)
        header[0]._p.getparent().getparent().get_or_add_trPr().append(element("tblHeader"))
        for paragraph, name in zip(header, columns, strict=True):
            self.spans(paragraph, name, "Strong")
        return body

    def caption(self, words: str) -> None:
        if text.line(words):
            self.spans(self.paragraph("Caption"), words)

    def grid(self, grid: Grid) -> None:
        self.caption(grid.caption)
        body = self.headed(grid.columns, column_shares(grid), len(grid.rows))
        for paragraphs, row in zip(body, grid.rows, strict=True):
            for paragraph, cell in zip(paragraphs, row, strict=True):
                if cell:
                    self.sentence(paragraph, cell)

    def new_numbering(self) -> int:
        """Word goes on counting from the last list unless a list has a numbering of its own."""
        numbering = self.document.part.numbering_part.element
        shared = self.document.styles["List Number"].element.pPr.numPr.numId.val
        own = numbering.add_num(numbering.num_having_numId(shared).abstractNumId.val)
        own.add_lvlOverride(0).add_startOverride(1)
        return int(own.numId)

    def bullets(self, bullets: Bullets) -> None:
        numbering = self.new_numbering() if bullets.ordered else None
        for item in items(bullets):
            bullet = f"List Bullet {item.depth + 1}" if item.depth else "List Bullet"
            paragraph = self.paragraph("List Number" if item.number else bullet)
            if item.number:
                own = paragraph._p.pPr.get_or_add_numPr()
                own.get_or_add_ilvl().val, own.get_or_add_numId().val = 0, numbering
            self.sentence(paragraph, item.sentence)

    def block(self, block: Block, opens_with_problem: bool = False) -> None:
        match block:
            case Paragraph():
                paragraph = self.paragraph()
                for index, sentence in enumerate(block.sentences):
                    if index:
                        self.run(paragraph, text.gap_after(block.sentences[index - 1].text))
                    strong = opens_with_problem and not index
                    self.sentence(paragraph, sentence, "Strong" if strong else None)
            case Bullets():
                self.bullets(block)
            case Table() | Timeline() if block.rows:
                cells = self.cells([30, 70] if block.kind == "table" else [22, 78], len(block.rows))
                for (label, value), row in zip(cells, block.rows, strict=True):
                    self.spans(label, row.label, "Strong")
                    self.sentence(value, row.value)
            case Grid():
                for grid in narrowed(block):
                    self.grid(grid)
            case Quotation():
                self.sentence(paragraph := self.paragraph("Quote"), block.words)
                if text.line(block.speaker):
                    paragraph.paragraph_format.keep_with_next = True
                    self.spans(self.paragraph("Speaker"), f"— {block.speaker}")
            case Code():
                self.paragraph("Code", text.printable(block.code))
                if block.citations:
                    source = " · ".join(filter(None, [code_language(block), "Source: "]))
                    self.marks(self.paragraph("Note", source), block.citations)
            case Diagram() if block.arrows:
                self.caption(block.caption)
                self.bullets(arrow_list(block))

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
        body = self.headed(table.columns, list(table.columns.values()), len(table.rows))
        for paragraphs, row in zip(body, table.rows, strict=True):
            for paragraph, cell in zip(paragraphs, row, strict=True):
                self.link(paragraph, cell.text, cell.href)

    def reference_list(self) -> None:
        self.paragraph("Heading 1", "References")
        for reference in self.references:
            name = f"{reference.name}\n" if reference.name else ""
            paragraph = self.paragraph("Reference", f"[{reference.number}]\t{name}")
            self.link(paragraph, reference.url, reference.href)
            for place in reference.places:
                self.run(paragraph, ", ")
                self.link(paragraph, place.unbroken, place.href)


def _lay_out_page(page: Any) -> None:
    page.page_width, page.page_height = Cm(21), Cm(29.7)
    page.left_margin = page.right_margin = Cm((21 - TEXT_WIDTH) / 2)
    footer = page.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    number = element("fldSimple", instr="PAGE")
    number.append(footer.add_run("1")._r)
    footer._p.append(number)


def render(job: Job) -> bytes:
    article, document = job.study.article, docx.Document()
    define_styles(document.styles, article.language)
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
