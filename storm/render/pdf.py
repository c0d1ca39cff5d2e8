"""PDF through Typst. The article reaches Typst as JSON data, so no text is ever markup."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

import orjson
import typst

from storm.core.errors import StormError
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
from storm.render import text
from storm.render.appendix import appendices, byline
from storm.render.blocks import LABELS, arrow_list, code_language, column_shares, items, narrowed
from storm.render.drawing import drawing
from storm.render.formats import Job
from storm.render.references import References

LAYOUT = Path(__file__).parent / "assets" / "article.typ"
_NO_GLYPH = re.compile(r'the text `"(.+?)"` could not be displayed')
_CJK = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "IDEOGRAPHIC", "FULLWIDTH")


class _Data:
    def __init__(self, references: References) -> None:
        self.references = references

    def spans(self, line: str) -> list[dict[str, object]]:
        return [span._asdict() for span in text.spans(line)]

    def marks(self, citations: Iterable[Evidence]) -> list[dict[str, object]]:
        return [
            {"label": mark.label, "href": mark.href, "number": mark.reference.number}
            for mark in self.references.marks(citations)
        ]

    def sentence(self, sentence: Sentence) -> dict[str, object]:
        return {
            "label": LABELS.get(sentence.outcome),
            "spans": self.spans(sentence.text),
            "marks": self.marks(sentence.citations),
            "gap": text.gap_after(sentence.text),
        }

    def grid(self, grid: Grid) -> dict[str, object]:
        return {
            "columns": [self.spans(column) for column in grid.columns],
            "shares": column_shares(grid),
            "rows": [[cell and self.sentence(cell) for cell in row] for row in grid.rows],
        }

    def contents(self, block: Block) -> dict[str, object]:
        match block:
            case Paragraph():
                return {"sentences": [self.sentence(it) for it in block.sentences]}
            case Bullets():
                return {"items": [[self.sentence(s), depth, n] for s, depth, n in items(block)]}
            case Table() | Timeline():
                return {"rows": [[self.spans(r.label), self.sentence(r.value)] for r in block.rows]}
            case Grid():
                tables = [self.grid(grid) for grid in narrowed(block)]
                return {"caption": self.spans(block.caption), "tables": tables}
            case Quotation():
                return {"words": self.sentence(block.words), "speaker": self.spans(block.speaker)}
            case Code():
                return {
                    "code": text.printable(block.code),
                    "language": code_language(block) or None,
                    "marks": self.marks(block.citations),
                }
            case Diagram():
                picture = drawing(block)
                return {
                    "caption": self.spans(block.caption),
                    "picture": picture and [str(picture.svg), picture.width, picture.height],
                    **self.contents(arrow_list(block)),
                }

    def block(self, block: Block) -> dict[str, object]:
        return {"kind": block.kind, **self.contents(block)}

    def sections(self, sections: Iterable[Section], level: int) -> Iterator[dict[str, object]]:
        for section in sections:
            yield {
                "heading": text.plain(section.heading),
                "level": level,
                "role": section.role,
                "confidence": section.confidence,
                "blocks": [self.block(block) for block in section.blocks],
            }
            yield from self.sections(section.sections, level + 1)


def _document(job: Job) -> str:
    article, data = job.study.article, _Data(job.references)
    language, *subtags = text.language_tag(article.language).split("-")
    document = {
        "title": text.plain(article.title),
        "running": text.shorten(text.plain(article.title), 80),
        "byline": byline(article, job.references),
        "report": article.kind == "report",
        "lang": language.lower(),
        "region": next((tag for tag in subtags if len(tag) == 2 and tag.isalpha()), None),
        "lead": [data.block(block) for block in article.lead],
        "notes": [data.spans(note) for note in article.notes],
        "infobox": data.block(article.infobox) if article.infobox else None,
        "sections": list(data.sections((article.problem, *article.sections), 1)),
        "appendices": appendices(article, job.references),
        "references": [
            {
                "number": reference.number,
                "name": reference.name,
                "url": reference.url,
                "href": reference.href,
                "places": [[place.unbroken, place.href] for place in reference.places],
            }
            for reference in job.references
        ],
    }
    return orjson.dumps(document, default=tuple).decode()


def _font_for(character: str) -> str:
    script = unicodedata.name(character, "?").split()[0]
    if script in _CJK:
        return "Noto Serif CJK"
    if unicodedata.category(character)[0] in "LM":
        return f"Noto Sans {script.title()}"
    return "a font that has them, such as Noto Sans Symbols 2 or Noto Emoji"


def _compile(document: str, system_fonts: bool, strict: bool) -> bytes:
    # Only as PDF/A does Typst refuse a character that no font has; otherwise it draws a box.
    pdf: bytes = typst.compile(
        LAYOUT.read_bytes(),
        sys_inputs={"document": document},
        ignore_system_fonts=not system_fonts,
        pdf_standards=["a-2b"] if strict else [],
        timestamp=0,
    )
    return pdf


def render(job: Job) -> bytes:
    document, refusal = _document(job), ""
    # Typst's own fonts come first: they are quicker, and give the same bytes on any machine.
    for system_fonts in (False, True):
        try:
            return _compile(document, system_fonts, strict=True)
        except typst.TypstError as error:
            refusal = error.diagnostic
    missing = {_font_for(shown[0]): shown for shown in reversed(_NO_GLYPH.findall(refusal))}
    for font, example in sorted(missing.items()):
        job.progress.warn(
            f"The PDF shows boxes for characters such as {example}, which no installed font has. "
            f"Install {font}, then render it again."
        )
    try:
        return _compile(document, system_fonts=True, strict=False)
    except typst.TypstError as error:
        raise StormError(f"Typst can't make the PDF: {error}. Choose another format.") from error
