"""The characters of a PDF page in reading order, with the size, place and font of each."""

import ctypes
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from storm.sources.formats import direction

Box = tuple[float, float, float, float]  # left, bottom, right, top


class Characters:
    """`backwards` says that the file is marked as right-to-left: PDFium then turns every line."""

    def __init__(self, text: pdfium.PdfTextPage, backwards: bool) -> None:
        self._text = text
        self._order = list(range(text.count_chars()))  # PDFium's number for each character
        self._moved: dict[int, tuple[float, float]] = {}  # by that number: a new left and right
        codes = (raw.FPDFText_GetUnicode(text, at) for at in self._order)
        self.drawn = "".join(chr(min(code, 0x10FFFF)) for code in codes)
        sample = list(re.finditer(r"\S+", self.drawn))[::10]
        turns = Counter(self.turn(match.start()) for match in sample)
        self.upright = max(turns, key=turns.__getitem__, default=0)  # a page may be on its side
        self.is_reordered = bool(
            sample and (backwards or direction.RIGHT_TO_LEFT.search(self.drawn))
        )
        if self.is_reordered:
            self._reorder()

    def _matrix(self, at: int) -> raw.FS_MATRIX:
        matrix = raw.FS_MATRIX()
        raw.FPDFText_GetMatrix(self._text, self._order[at], matrix)
        return matrix

    def turn(self, at: int) -> int:
        """Quarter turns to the left."""
        matrix = self._matrix(at)
        return round(math.atan2(matrix.b, matrix.a) / (math.pi / 2)) % 4

    def size(self, at: int) -> float:
        matrix = self._matrix(at)
        size = raw.FPDFText_GetFontSize(self._text, self._order[at])
        return float(size) * math.hypot(matrix.c, matrix.d)

    def drawn_box(self, at: int, loose: bool = True) -> Box:
        """Where it stands on the page as stored."""
        left, bottom, right, top = self._text.get_charbox(self._order[at], loose=loose)
        return left, bottom, right, top

    def box(self, at: int, loose: bool = True) -> Box:
        """Where it would stand on an upright page that reads from left to right."""
        left, bottom, right, top = self.drawn_box(at, loose)
        for _ in range(self.upright):
            left, bottom, right, top = bottom, -right, top, -left
        left, right = self._moved.get(self._order[at], (left, right))
        return left, bottom, right, top

    def gap(self, one: int, other: int) -> float:
        """In ems."""
        return (self.box(other)[0] - self.box(one)[2]) / (self.size(one) or 1)

    def baseline(self, at: int) -> float:
        x, y = ctypes.c_double(), ctypes.c_double()
        raw.FPDFText_GetCharOrigin(self._text, self._order[at], x, y)
        return (y.value, -x.value, -y.value, x.value)[self.upright]

    def font(self, at: int) -> str:
        name = ctypes.create_string_buffer(128)
        raw.FPDFText_GetFontInfo(self._text, self._order[at], name, len(name), None)
        font = name.value.decode("latin-1").rpartition("+")[2].removesuffix("-Regular")
        return "Symbol" if font == "OpenSymbol" else font  # LibreOffice's stand-in for it

    def is_bold(self, at: int) -> bool:
        return bool(raw.FPDFText_GetFontWeight(self._text, self._order[at]) >= 600)

    def shift(self, at: int, base: int) -> int:
        """1 if a character is raised beside `base`, -1 if it is lowered, or else 0."""
        size = self.size(base) or 1
        # Some fonts have raised figures, letters and signs among their glyphs.
        if (is_sign := self.drawn[at] in "−-+") or (
            self.drawn[at].isascii() and self.drawn[at].isalnum()
        ):
            lift = (self.box(at, loose=False)[1] - self.baseline(base)) / size
            if (0.42 if is_sign else 0.2) < lift < 0.8:
                return 1
        if not 0.4 < self.size(at) / size < 0.88:
            return 0
        lift = (self.baseline(at) - self.baseline(base)) / size
        return 1 if 0.15 < lift < 0.7 else -1 if -0.45 < lift < -0.07 else 0

    def _rows(self) -> Iterator[tuple[list[int], float]]:
        """Characters that are drawn one after the other at one height, and their largest size."""
        row: list[int] = []
        height = largest = 0.0
        for at, character in enumerate(self.drawn):
            if character.isspace():
                continue
            size, is_mark = self.size(at), unicodedata.combining(character)
            if row and not is_mark and abs(self.baseline(at) - height) > 0.7 * max(largest, size):
                yield row, largest
                row, largest = [], 0
            if size > largest and not is_mark:
                height, largest = self.baseline(at), size
            row.append(at)
        yield row, largest

    def _reorder(self) -> None:
        mirrored = direction.is_right_to_left(self.drawn)
        order: list[int] = []
        drawn: list[str] = []
        moved: dict[int, tuple[float, float]] = {}
        for row, size in self._rows():
            found = [direction.Glyph(self.drawn[at], [at], *self.box(at)[::2]) for at in row]
            for glyph in direction.in_reading_order(found, size, mirrored):
                order += glyph.characters or row[:1]
                drawn += [self.drawn[at] for at in glyph.characters] or " "
                moved |= dict.fromkeys(glyph.characters, (glyph.left, glyph.right))
            order.append(row[0])
            drawn.append("\n")
        self._order, self.drawn, self._moved = order, "".join(drawn), moved
