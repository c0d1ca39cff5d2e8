"""From the characters of a PDF page to words and their places."""

import ctypes
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby, pairwise

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from storm.sources.formats import direction, typography
from storm.sources.formats.characters import Box, Characters
from storm.sources.formats.lines import Word

_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})
_WORD = re.compile(r"[^\s\x02\ufffe]+[\x02\ufffe]?")  # the two mark a hyphen that ends a line
# What PDFium gives for a glyph that its font doesn't name.
_UNNAMED = re.compile("[\x00\x01\x03-\x08\x0e-\x1b\ufffd]")
_SYMBOL = re.compile("[\uf020-\uf0ff]")
# TeX draws an accent as a character of its own, over a letter that may be words away.
_ACCENTS = dict(
    zip("´`¨ˆ˜˘ˇ¸˚", "\u0301\u0300\u0308\u0302\u0303\u0306\u030c\u0327\u030a", strict=True)
)
_ACCENT = re.compile(f"[{''.join(_ACCENTS)}]")
_STRUCK = "\u2060"  # invisible, and cleaned away later: a gap would look like a table's
_LINE = 100  # characters

_MAX_OBJECTS = 20_000  # more are a map or a chart, and take long to go through


def _strokes(page: pdfium.PdfPage) -> list[Box]:
    """Thin level lines, such as those that strike words out."""
    strokes: list[Box] = []
    count = raw.FPDFPage_CountObjects(page)
    for number in range(count if count < _MAX_OBJECTS else 0):
        drawing = raw.FPDFPage_GetObject(page, number)
        if raw.FPDFPageObj_GetType(drawing) == raw.FPDF_PAGEOBJ_PATH:
            edges = [ctypes.c_float() for _ in range(4)]
            raw.FPDFPageObj_GetBounds(drawing, *edges)
            left, bottom, right, top = (edge.value for edge in edges)
            if top - bottom < 2.5 < right - left:
                strokes.append((left, bottom, right, top))
    return strokes


class _Page:
    def __init__(self, characters: Characters) -> None:
        self._page = characters
        self._drawn = characters.drawn
        self._characters = list(self._drawn)

    def _strike(self, strokes: list[Box]) -> None:
        """A line strikes text out if it runs through its middle, and begins and ends with it."""
        lines: dict[int, list[int]] = defaultdict(list)
        for match in _WORD.finditer(self._drawn):
            lines[round(self._page.baseline(match.start()))] += range(*match.span())
        for left, bottom, right, top in strokes:
            middle = (bottom + top) / 2
            for height in lines.keys() & range(round(middle) - 12, round(middle)):
                size = self._page.size(lines[height][0])
                if not 0.15 * size < middle - self._page.baseline(lines[height][0]) < 0.45 * size:
                    continue
                edges = {at: self._page.drawn_box(at)[::2] for at in lines[height]}
                under = {at: both for at, both in edges.items() if left < sum(both) / 2 < right}
                ends = [edge for both in under.values() for edge in both]
                if ends and max(min(ends) - left, right - max(ends)) < 0.5 * size:
                    for at in under:
                        self._characters[at] = _STRUCK

    def _place_accents(self) -> None:
        for match in _ACCENT.finditer(self._drawn):
            at = match.start()
            left, bottom, right, top = self._page.box(at)
            for other in range(max(0, at - _LINE), min(at + _LINE, len(self._drawn))):
                if self._drawn[other].isalpha() and not _ACCENT.match(self._drawn[other]):
                    box = self._page.box(other)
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
                if not (after_accent and abs(self._page.gap(word[-1], found[0])) < 0.1):
                    yield word
                    word = []
            word += found
            after_accent = not self._characters[match.end() - 1]
        if word:
            yield word

    def _with_marks(self) -> Iterator[list[int]]:
        """PDFium often breaks a word where it leaves the line, and again where it comes back."""
        word: list[int] = []
        for span in self._spans():
            opens = word and self._page.shift(span[0], word[0])
            if opens or (word[1:] and self._page.shift(word[-1], word[0])):
                is_mark = opens and self._page.shift(span[-1], word[0])
                if -0.6 < self._page.gap(word[-1], span[0]) < (0.4 if is_mark else 0.16):
                    word = word + span
                    continue
            if word:
                yield word
            word = span
        if word:
            yield word

    def _said(self, at: int) -> str:
        character = self._characters[at]
        if _UNNAMED.match(character):
            _, bottom, _, top = self._page.box(at, loose=False)
            return typography.HOLE if top - bottom > 0.05 * self._page.size(at) else ""
        if not (_SYMBOL.match(character) or (character.isascii() and character.isalpha())):
            return character
        said = typography.in_font(character, self._page.font(at))
        return said.replace(typography.PICTURE, typography.HOLE)

    def _word(self, span: list[int]) -> Word:
        first = span[0]
        text = "".join(self._characters[at] for at in span)
        # Measuring each character is slow, and most words are letters of one size and font.
        letters = [at for at in span if self._drawn[at] not in ".,;:"]
        if (
            not text.rstrip(".,;:").isalpha()
            or self._page.shift(letters[-1], first)
            or typography.is_symbol_font(self._page.font(first))
        ):
            first = max(span, key=lambda at: round(self._page.size(at)))
            runs = groupby(span, lambda at: self._page.shift(at, first))
            parts = (
                typography.shifted("".join(map(self._said, run)), shift) for shift, run in runs
            )
            text = typography.settle("".join(parts)).strip()
        text = re.sub("[\x02\ufffe]", "-", text).translate(_LIGATURES)
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        if self._page.is_reordered:
            text = direction.with_signs_in_place(text)
        left, bottom, right = (
            self._page.box(span[0])[0],
            self._page.box(first)[1],
            self._page.box(span[-1])[2],
        )
        bold = self._page.is_bold(first)
        return Word(
            unicodedata.normalize("NFC", text), left, right, bottom, self._page.size(first), bold
        )

    def _apart(self, span: list[int]) -> Iterator[Word]:
        word = self._word(span)
        if word.right - word.left < 1.1 * word.size * len(span):
            yield word
            return
        cuts = [n for n, pair in enumerate(pairwise(span), 1) if self._page.gap(*pair) > 0.8]
        yield from (self._word(span[a:b]) for a, b in pairwise([0, *cuts, len(span)]))

    def words(self, strokes: list[Box]) -> list[Word]:
        if strokes and not self._page.upright:
            self._strike(strokes)
        self._place_accents()
        words: list[Word] = []
        sideways: set[int] = set()
        for span in self._with_marks():
            if self._page.turn(span[0]) == self._page.upright:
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
        return [word for word in words if word.text and word.size >= 2 and word.right >= margin]


def words_of(page: pdfium.PdfPage, backwards: bool) -> list[Word]:
    """The words in the order drawn, but for those struck out or too small to read."""
    with closing(page.get_textpage()) as text:
        return _Page(Characters(text, backwards)).words(_strokes(page))
