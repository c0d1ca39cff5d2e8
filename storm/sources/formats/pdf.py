"""PDF files, through PDFium: `glyphs` finds the words, and `layout` makes paragraphs of them."""

import ctypes
import re
import threading
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from storm.core.errors import SourceError
from storm.sources.formats.blocks import Reading, listed
from storm.sources.formats.glyphs import words_of
from storm.sources.formats.layout import arrange
from storm.sources.formats.lines import Word
from storm.sources.formats.typography import HOLE

MAX_PAGES = 5000
MAX_STREAM = 100 * 2**20

_PDFIUM = threading.Lock()  # the library is not thread-safe, even across documents
_FILE_NAME = re.compile(r"\.\w{3,4}$|^untitled|^microsoft word|^\S*$", re.I)
_STREAM = re.compile(rb">>\s*stream\r?\n")
_OCR = "Run OCR on it first, as with `ocrmypdf --redo-ocr in.pdf out.pdf`."
_STAMP_WORDS = 12  # a scanner or an archive may add this many to a page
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


def _is_unread(page: pdfium.PdfPage, words: list[Word]) -> bool:
    """Whether a page shows something, but has next to no text."""
    legible = sum(HOLE not in word.text for word in words)
    if legible > _STAMP_WORDS:
        return False
    if not legible:
        return bool(raw.FPDFPage_CountObjects(page))
    boxes = (image.get_bounds() for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(covered > 0.5 * page.get_width() * page.get_height())


def _extract(data: bytes) -> tuple[list[list[Word]], list[int], str]:
    """Each page's words, the pages that can't be read, and the title."""
    with _PDFIUM, closing(pdfium.PdfDocument(data)) as pdf:
        if len(pdf) > MAX_PAGES:
            raise SourceError(f"it has over {MAX_PAGES:,} pages. Split it into smaller files.")
        reading_order = ctypes.create_string_buffer(8)
        raw.FPDF_VIEWERREF_GetName(pdf, b"Direction", reading_order, len(reading_order))
        pages, unread = [], []
        for number in range(len(pdf)):
            with closing(pdf[number]) as page:
                pages.append(words_of(page, backwards=reading_order.value == b"R2L"))
                if _is_unread(page, pages[-1]):
                    unread.append(number + 1)
        return pages, unread, pdf.get_metadata_value("Title")


def read(data: bytes) -> Reading:
    _check_streams(data)
    try:
        pages, unread, title = _extract(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise SourceError("it is locked with a password. Save a copy without one.") from error
        raise SourceError("it is damaged, or not a PDF. Save or download it again.") from error
    blocks = arrange(pages)
    if not blocks:
        raise SourceError(f"it has no text, so it is probably a scan. {_OCR}")
    warning = (
        f"there is no text to read on {len(unread)} of its {len(pages)} pages ({listed(unread)}), "
        f"which may be scans. {_OCR}"
    )
    title = "" if _FILE_NAME.search(title) else title
    return Reading(blocks, title, warnings=(warning,) if unread else ())
