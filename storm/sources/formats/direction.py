"""Right-to-left lines of a PDF, put in reading order by where their glyphs stand.

PDFium guesses each line's direction alone, and turns round the letters inside a ligature.
"""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

RIGHT_TO_LEFT = re.compile(
    "[\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdcf\ufdf0-\ufdff\ufe70-\ufefc]"
)
_KINDS = {"R": "R", "AL": "R", "L": "L", "EN": "N", "AN": "N", "ET": "t", "CS": "s", "ES": "s"}
_NUMBER = r"t*N+(?:sN+)*t*"
# In a string of each glyph's kind, from left to right: what still reads from left to right.
_LEFT_TO_RIGHT = re.compile(rf"N*L(?:[^R]*L)?(?:[s ]?{_NUMBER})*|{_NUMBER}")
_EMBEDDED = re.compile(r"R(?:[^L]*R)?")


class Glyph(NamedTuple):
    """`characters` are PDFium's numbers for those that it draws: several, for a ligature."""

    text: str
    characters: list[int]
    left: float
    right: float


def is_right_to_left(text: str) -> bool:
    return 2 * len(RIGHT_TO_LEFT.findall(text)) > sum(map(str.isalpha, text))


def _is_turned(first: str, second: str) -> bool:
    """Whether PDFium gave two characters of one glyph in the wrong order."""
    if "\ud800" <= second < "\udc00":  # the first half of a pair
        return "\udc00" <= first < "\ue000"
    # No ligature joins an alef to a lam that follows it.
    return bool(RIGHT_TO_LEFT.match(second)) and not (first == "ل" and second in "اأإآ")


def _add_vowel(glyphs: list[Glyph], mark: Glyph) -> None:
    """It is drawn over its letter, or is given the left part of the letter's width."""
    middle = (mark.left + mark.right) / 2
    at = next((at for at, it in enumerate(glyphs) if it.right > middle), len(glyphs) - 1)
    if mark.text not in (letter := glyphs[at]).text:
        left = mark.left if middle < letter.left else letter.left
        characters = letter.characters + mark.characters
        glyphs[at] = Glyph(letter.text + mark.text, characters, left, letter.right)


def _glyphs(characters: list[Glyph]) -> list[Glyph]:
    """From left to right."""
    glyphs: list[Glyph] = []
    for one in (it for it in characters if not unicodedata.combining(it.text)):
        if glyphs and glyphs[-1][2:] == one[2:]:
            last = glyphs.pop()
            first, second = (one, last) if _is_turned(last.text, one.text) else (last, one)
            one = Glyph(first.text + second.text, first.characters + second.characters, *one[2:])
        glyphs.append(one)
    glyphs.sort(key=lambda glyph: glyph.left + glyph.right)
    # A letter under a vowel may come twice: as drawn, and as the text that it stands for.
    glyphs[1:] = [
        b for a, b in pairwise(glyphs) if a.text != b.text or b.left + b.right > 2 * a.right
    ]
    vowels = [it for it in characters if glyphs and unicodedata.combining(it.text)]
    for mark in sorted(vowels, key=lambda mark: -mark.left):
        _add_vowel(glyphs, mark)
    return glyphs


def _spaced(glyphs: list[Glyph], size: float) -> Iterator[Glyph]:
    """With a space in each gap: PDFium's own stand wherever it took the words to end."""
    for at, glyph in enumerate(glyphs):
        if at and glyph.left - glyphs[at - 1].right > 0.12 * size:
            yield Glyph(" ", [], glyphs[at - 1].right, glyph.left)
        yield glyph


def _kinds(glyphs: list[Glyph]) -> str:
    return "".join(_KINDS.get(unicodedata.bidirectional(glyph.text[0]), " ") for glyph in glyphs)


def _turned(glyphs: list[Glyph], axis: float) -> list[Glyph]:
    """As in a mirror that stands at half of `axis`."""
    return [it._replace(left=axis - it.right, right=axis - it.left) for it in reversed(glyphs)]


def _with_turned(glyphs: list[Glyph], runs: re.Pattern[str]) -> list[Glyph]:
    for start, end in [run.span() for run in runs.finditer(_kinds(glyphs))]:
        run = glyphs[start:end]
        run = _with_turned(run, _LEFT_TO_RIGHT) if runs is _EMBEDDED else run
        glyphs[start:end] = _turned(run, run[0].left + run[-1].right)
    return glyphs


def in_reading_order(characters: list[Glyph], size: float, mirrored: bool) -> list[Glyph]:
    """One line's glyphs, moved to where they would stand if all read from left to right.

    On a `mirrored` page the right edge is where lines, columns and table rows begin.
    """
    glyphs = list(_spaced(_glyphs(characters), size))
    text = "".join(glyph.text for glyph in glyphs)
    backwards = bool(RIGHT_TO_LEFT.search(text)) if mirrored else is_right_to_left(text)
    axis = glyphs[0].left + glyphs[-1].right if glyphs else 0
    if backwards:
        return _turned(_with_turned(glyphs, _LEFT_TO_RIGHT), 0 if mirrored else axis)
    shift = axis if mirrored else 0
    glyphs = _with_turned(glyphs, _EMBEDDED)
    return [it._replace(left=it.left - shift, right=it.right - shift) for it in glyphs]


def with_signs_in_place(word: str) -> str:
    """Files disagree on whether a bracket is stored as it is meant or as it looks."""
    for opening, closing in ("()", "[]"):
        word = re.sub(rf"^(\w?)\{closing}(?=\w)", rf"\1{opening}", word)
        word = re.sub(rf"(?<=[\w%])\{opening}(?=\W*$)", closing, word)
    return re.sub(r"^([%٪])(\d+(?:[.,٫]\d+)?)", r"\2\1", word)  # Arabic sets it to the left
