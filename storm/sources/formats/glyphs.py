"""From the characters of a PDF page to words and their places."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from storm.sources.formats.lines import Word

_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})
_WORD = re.compile(r"[^\s\x02\ufffe]+[\x02\ufffe]?")  # the two mark a hyphen that ends a line
_MAYBE_RAISED = re.compile(r"(?<=[^\d\s])\d{1,3}(?:,\d{1,3})*(?=\W?$)|(?<=10)[-−]?\d\d?(?=\W?$)")
_NOTE_NUMBER = re.compile(r"\d{1,2}(?=[A-Z])")
# TeX draws an accent as a character of its own, over a letter that may be words away.
_ACCENTS = dict(
    zip("´`¨ˆ˜˘ˇ¸˚", "\u0301\u0300\u0308\u0302\u0303\u0306\u030c\u0327\u030a", strict=True)
)
_ACCENT = re.compile(f"[{''.join(_ACCENTS)}]")
_LINE = 100  # characters

Box = tuple[float, float, float, float]  # left, bottom, right, top


class _Page:
    def __init__(self, text: pdfium.PdfTextPage) -> None:
        self._text = text
        codes = (raw.FPDFText_GetUnicode(text, at) for at in range(text.count_chars()))
        self._drawn = "".join(chr(min(code, 0x10FFFF)) for code in codes)
        self._characters = list(self._drawn)
        sample = list(_WORD.finditer(self._drawn))[::10]
        turns = Counter(self._turn(match.start()) for match in sample)
        self._upright = max(turns, key=turns.__getitem__, default=0)  # a page may be on its side

    def _matrix(self, at: int) -> raw.FS_MATRIX:
        matrix = raw.FS_MATRIX()
        raw.FPDFText_GetMatrix(self._text, at, matrix)
        return matrix

    def _turn(self, at: int) -> int:
        """Quarter turns to the left."""
        matrix = self._matrix(at)
        return round(math.atan2(matrix.b, matrix.a) / (math.pi / 2)) % 4

    def _size(self, at: int) -> float:
        matrix = self._matrix(at)
        return float(raw.FPDFText_GetFontSize(self._text, at)) * math.hypot(matrix.c, matrix.d)

    def _box(self, at: int, loose: bool = True) -> Box:
        left, bottom, right, top = self._text.get_charbox(at, loose=loose)
        for _ in range(self._upright):
            left, bottom, right, top = bottom, -right, top, -left
        return left, bottom, right, top

    def _place_accents(self) -> None:
        for match in _ACCENT.finditer(self._drawn):
            at = match.start()
            left, bottom, right, top = self._box(at)
            for other in range(max(0, at - _LINE), min(at + _LINE, len(self._drawn))):
                if self._drawn[other].isalpha() and not _ACCENT.match(self._drawn[other]):
                    box = self._box(other)
                    if (
                        box[0] < (left + right) / 2 < box[2]
                        and box[1] < (bottom + top) / 2 < box[3]
                    ):
                        self._characters[other] = self._drawn[other].replace("ı", "i")
                        self._characters[other] += _ACCENTS[match[0]]
                        self._characters[at] = ""
                        break

    def _spans(self) -> Iterator[list[int]]:
        """Each word's characters. PDFium's spaces are too many at accents, too few in tables."""
        word: list[int] = []
        after_accent = False
        for match in _WORD.finditer(self._drawn):
            found = [at for at in range(*match.span()) if self._characters[at]]
            if word and found:
                after_accent |= found[0] > match.start()
                if not (after_accent and abs(self._gap(word[-1], found[0])) < 0.1):
                    yield word
                    word = []
            word += found
            after_accent = not self._characters[match.end() - 1]
        if word:
            yield word

    def _gap(self, one: int, other: int) -> float:
        """In ems."""
        return (self._box(other)[0] - self._box(one)[2]) / (self._size(one) or 1)

    def _word(self, span: list[int]) -> Word:
        text = "".join(self._drawn[at] for at in span)
        characters = [self._characters[at] for at in span]
        size = self._size(span[0])
        if (note := _NOTE_NUMBER.match(text)) and size < 0.85 * self._size(span[note.end()]):
            return self._word(span[note.end() :])
        if (raised := _MAYBE_RAISED.search(text)) and self._is_raised(
            span[raised.start()], span[0]
        ):
            # After a word it is a footnote's mark; after a figure or a unit, a power.
            is_note = re.search(r"[^\W\d]{3}$|[.,;:)”’\"]$", text[: raised.start()])
            characters[raised.start() : raised.end()] = "" if is_note else f"^{raised[0]}"
        text = re.sub("[\x02\ufffe]", "-", "".join(characters)).translate(_LIGATURES)
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        (left, bottom, _, _), right = self._box(span[0]), self._box(span[-1])[2]
        bold = raw.FPDFText_GetFontWeight(self._text, span[0]) >= 600
        return Word(unicodedata.normalize("NFC", text), left, right, bottom, size, bold)

    def _is_raised(self, at: int, base: int) -> bool:
        is_small = self._size(at) < 0.85 * self._size(base)
        return is_small and self._box(at, loose=False)[1] > self._box(base, loose=False)[1] + 1

    def _apart(self, span: list[int]) -> Iterator[Word]:
        word = self._word(span)
        if word.right - word.left < 1.1 * word.size * len(span):
            yield word
            return
        cuts = [n for n, pair in enumerate(pairwise(span), 1) if self._gap(*pair) > 0.8]
        yield from (self._word(span[a:b]) for a, b in pairwise([0, *cuts, len(span)]))

    def words(self) -> list[Word]:
        self._place_accents()
        words: list[Word] = []
        sideways: set[int] = set()
        for span in self._spans():
            if self._turn(span[0]) == self._upright:
                words += self._apart(span)
                continue
            word = self._word(span)
            if len(words) - 1 in sideways and abs(words[-1].left - word.left) < 1:
                words[-1] = words[-1]._replace(text=f"{words[-1].text} {word.text}")
            else:
                sideways.add(len(words))
                words.append(word)
        # Sideways text names a table's columns, or else is a stamp in the margin.
        margin = min((w.left for at, w in enumerate(words) if at not in sideways), default=0)
        return [word for word in words if word.size >= 2 and word.right >= margin]


def words_of(text: pdfium.PdfTextPage) -> list[Word]:
    """The words in the order drawn, but for those too small for anyone to read."""
    return _Page(text).words()
