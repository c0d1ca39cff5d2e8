"""PDF files: words and their places, from PDFium. `layout` makes paragraphs of them."""

import math
import re
import threading
from collections.abc import Iterator
from contextlib import closing

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from storm.errors import SourceError
from storm.sources.formats.blocks import Reading
from storm.sources.formats.layout import Word, arrange

MAX_PAGES = 5000

_PDFIUM = threading.Lock()  # the library is not thread-safe, even across documents
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})
_WORD = re.compile(r"[^\s\x02\ufffe]+[\x02\ufffe]?")  # the two mark a hyphen that ends a line
_MAYBE_RAISED = re.compile(r"(?<=[^\d\s])\d{1,3}(?:,\d{1,3})*(?=\W?$)|(?<=10)[-−]?\d\d?(?=\W?$)")
_FILE_NAME = re.compile(r"\.\w{3,4}$|^untitled|^microsoft word|^\S*$", re.I)


def _size(text: pdfium.PdfTextPage, at: int) -> float:
    matrix = raw.FS_MATRIX()
    raw.FPDFText_GetMatrix(text, at, matrix)
    return float(raw.FPDFText_GetFontSize(text, at)) * math.hypot(matrix.c, matrix.d)


def _words(text: pdfium.PdfTextPage) -> Iterator[Word]:
    codes = (raw.FPDFText_GetUnicode(text, at) for at in range(text.count_chars()))
    for match in _WORD.finditer("".join(chr(min(code, 0x10FFFF)) for code in codes)):
        word, start, end = match[0], match.start(), match.end() - 1
        size = _size(text, start)
        if size < 2:
            continue  # too small for anyone to read
        raised = _MAYBE_RAISED.search(word)
        if raised and _size(text, start + raised.start()) < 0.85 * size:
            # After a word it is a footnote's mark; after a figure or a unit, a power.
            stem = word[: raised.start()]
            is_note = re.search(r"[^\W\d]{3}$|[.,;:)”’\"]$", stem)
            is_power = text.get_charbox(start + raised.start())[1] > text.get_charbox(start)[1] + 1
            if is_power:
                word = stem + ("" if is_note else f"^{raised[0]}") + word[raised.end() :]
        left, bottom, _, _ = text.get_charbox(start, loose=True)
        right = text.get_charbox(end, loose=True)[2]
        word = re.sub("[\x02\ufffe]", "-", word).translate(_LIGATURES)
        word = word.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
        yield Word(word, left, right, bottom, size, raw.FPDFText_GetFontWeight(text, start) >= 600)


def _extract(data: bytes) -> tuple[list[list[Word]], str]:
    with _PDFIUM, closing(pdfium.PdfDocument(data)) as pdf:
        if len(pdf) > MAX_PAGES:
            raise SourceError(f"it has over {MAX_PAGES:,} pages. Split it into smaller files.")
        pages = []
        for number in range(len(pdf)):
            with closing(pdf[number]) as page, closing(page.get_textpage()) as text:
                pages.append(list(_words(text)))
        return pages, pdf.get_metadata_value("Title")


def read(data: bytes) -> Reading:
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
