"""PDF files, through PDFium: `glyphs` finds the words, and `layout` makes paragraphs of them."""

import re
import threading
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from storm.core.errors import SourceError
from storm.sources.formats.blocks import Reading
from storm.sources.formats.glyphs import words_of
from storm.sources.formats.layout import arrange
from storm.sources.formats.lines import Word

MAX_PAGES = 5000
MAX_STREAM = 100 * 2**20

_PDFIUM = threading.Lock()  # the library is not thread-safe, even across documents
_FILE_NAME = re.compile(r"\.\w{3,4}$|^untitled|^microsoft word|^\S*$", re.I)
_STREAM = re.compile(rb">>\s*stream\r?\n")
_STEP = 2**14  # bytes, which expand to 16 MB at most


def _expanded(data: bytes, start: int) -> Iterator[int]:
    stream = zlib.decompressobj()
    with suppress(zlib.error):  # stored in another way
        for at in range(start, len(data), _STEP):
            yield len(stream.decompress(data[at : at + _STEP]))
            if stream.eof:
                return


def _check_streams(data: bytes) -> None:
    """PDFium expands a page's drawing commands whole. It never opens the images."""
    for match in _STREAM.finditer(data):
        entries = data[max(0, match.start() - 1000) : match.start()].rpartition(b" obj")[2]
        if re.search(rb"/Subtype\s*/Image", entries):
            continue
        total = 0
        for size in _expanded(data, match.end()):
            if (total := total + size) > MAX_STREAM:
                raise SourceError(
                    f"a part of it expands to over {MAX_STREAM >> 20} MB. Print it to a new PDF."
                )


def _extract(data: bytes) -> tuple[list[list[Word]], str]:
    with _PDFIUM, closing(pdfium.PdfDocument(data)) as pdf:
        if len(pdf) > MAX_PAGES:
            raise SourceError(f"it has over {MAX_PAGES:,} pages. Split it into smaller files.")
        pages = []
        for number in range(len(pdf)):
            with closing(pdf[number]) as page, closing(page.get_textpage()) as text:
                pages.append(words_of(text))
        return pages, pdf.get_metadata_value("Title")


def read(data: bytes) -> Reading:
    _check_streams(data)
    try:
        pages, title = _extract(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise SourceError("it is locked with a password. Save a copy without one.") from error
        raise SourceError("it is damaged, or not a PDF. Save or download it again.") from error
    blocks = arrange(pages)
    if not blocks:
        raise SourceError("it has no text, so it is probably a scan. Run OCR on it first.")
    return Reading(blocks, "" if _FILE_NAME.search(title) else title)
