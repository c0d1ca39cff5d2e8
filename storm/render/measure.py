"""How much room a text needs. The font is unknown, so the estimate errs high."""

import math
import unicodedata
from functools import cache

LINE_HEIGHT = 1.25  # ems
MONOSPACE = 0.62  # ems, for each character of code


@cache
def _width(character: str) -> float:
    """In ems, about as wide as in Verdana, the widest of the usual fonts."""
    if unicodedata.east_asian_width(character) in "WF" or character in "MWmw@%—…":
        return 1.0
    if character in " iljtfI.,:;'!|()[]/":
        return 0.35
    return 0.72 if character.isupper() else 0.6


def width_of(text: str) -> float:
    return sum(map(_width, text))


def lines(text: str, ems: float) -> int:
    """The lines that `text` fills when wrapped at a width of `ems`."""
    count, used = 1, 0.0
    for word in text.split():
        width = width_of(word)
        if used and used + width > ems:
            count, used = count + 1, 0.0
        # A word longer than the line breaks at a slash or hyphen, short of the line's end.
        broken = math.ceil(width / (0.9 * ems)) - 1 if width > ems else 0
        count, used = count + broken, used + width - broken * 0.9 * ems + _width(" ")
    return count
