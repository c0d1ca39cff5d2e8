"""Marks that carry meaning, as plain text: raised and lowered figures, and task boxes."""

import re

from storm.core.words import split_sentences

_NOTE = re.compile(r"\d{1,3}(?: ?[,–-] ?\d{1,3})*,?|[a-z]")
_ONLY_A_NOTE = re.compile(r"[*†‡§¶]+|\[.*\]|\(\w{1,3}\)|\d\)")
# A power stands on a figure, a symbol or a unit. After other words, a raised figure is a note's.
_ENDS_A_PHRASE = re.compile(
    r"""(?:[.,;:!?%"”’»。，、]|[^\W\d_]{3}|\b(?:1[5-9]|20)\d\d|[\u3040-\u9fff](?<![米里尺])) ?$"""
)
_TAKES_A_POWER = re.compile(
    r"(?:met(?:re|er)|inche?|feet|foot|mile|yard|second|\b(?:sec|min|mol|sin|cos|tan|log|chi))s?$",
    re.I,
)
_ON_THE_LINE = re.compile(r"st|nd|rd|th|er|re|ère|ème|[®™©°ºª]|TM|SM")
_BOX = re.compile(r"(?:(?P<empty>\[ \]|[☐□⬜])|\[[xX✓✔]\]|[☑☒✅])\ufe0f? +")


def raised(before: str, text: str) -> str:
    """Raised `text` on the line: `^16` for a power, `th` for an ending, nothing for a note."""
    text = text.strip()
    if not text or _ONLY_A_NOTE.fullmatch(text):
        return ""
    if _ON_THE_LINE.fullmatch(text):
        return text
    is_power = _TAKES_A_POWER.search(before) and text in ("2", "3")
    if _NOTE.fullmatch(text) and _ENDS_A_PHRASE.search(before) and not is_power:
        return ""
    return f"^{text}" if re.fullmatch(r"[-−–+]?(?:[\d.]+|\w)|\d?[-−+]", text) else f"^({text})"


def lowered(before: str, text: str) -> str:
    """H2O and CO2 as people type them, but `101_2` and `x_i`, which would run together."""
    text = text.strip()
    if not text or not before[-1:].strip() or (text.isdigit() and not before[-1].isdigit()):
        return text
    return f"_{text}" if text.isalnum() else f"_({text})"


def task(text: str) -> tuple[str, bool]:
    """An item without its task box, and whether the box was empty."""
    box = _BOX.match(text)
    return (text[box.end() :], bool(box["empty"])) if box else (text, False)


def as_plan(text: str) -> str:
    """An unticked task. Each sentence says so, because each may be quoted alone."""
    return " ".join(f"Planned, not yet done: {sentence}" for sentence in split_sentences(text))
