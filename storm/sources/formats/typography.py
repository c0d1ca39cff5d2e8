"""Type that carries meaning: raised and lowered text, symbol fonts, formulas, and holes.

A reader notes these in its text with Unicode's noncharacters, which no document may use and which
pass through a converter unharmed. `settle` then writes what they mean.
"""

import re
from collections.abc import Iterator
from itertools import groupby

from storm.core.words import split_sentences
from storm.sources.formats import marks
from storm.sources.formats.blocks import SENTENCE_END, Block, Reading

RAISED, LOWERED, END = "\ufdd0", "\ufdd1", "\ufdd2"
HOLE = "\ufdd3"  # something that was written here and can't be read
PICTURE = "\ufdd4"  # a hole only if a sentence runs through it
GONE = "\ufdd7"  # a citation or a note's mark, which takes the space before it along
PLACE, TITLE = "\ufdd5", "\ufdd6"

# What the Symbol font draws for the codes from 0x20 and from 0xA0.
_SYMBOL = {
    **dict(
        enumerate(
            " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_"
            "‾αβχδεφγηιϕκλµνοπθρστυϖωξψζ{|}∼",
            0x20,
        )
    ),
    **dict(
        enumerate(
            "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑",
            0xA0,
        )
    ),
    0xF1: "⟩",
    0xF2: "∫",
}
_WINGDINGS = dict(zip(b" JKLlnoqruv\x9f\xa7\xa8\xd8\xdf\xe0\xe1\xe2\xe7\xe8\xfb\xfc\xfd\xfe",
                      " ☺😐☹●■☐••••••☐•←→↑↓←→✗✓☒☑", strict=True))  # fmt: skip
_SYMBOL_FONTS = ("symbol", "symbolmt", "symbol mt", "standardsymbolsps", "standardsyml")
_PICTORIAL = re.compile(r"wingdings|webdings|zapf ?dingbats|mt extra", re.I)
_PRIVATE = re.compile("[\uf020-\uf0ff]")

_INSIDE = f"[^{RAISED}{LOWERED}{END}]*+"
_SHIFTED = re.compile(f"([{RAISED}{LOWERED}])({_INSIDE}){END}")
_NEIGHBOURS = re.compile(f"([{RAISED}{LOWERED}]){_INSIDE}{END}(?:\\1{_INSIDE}{END})+")
_STACKED = re.compile(rf"{RAISED}(\d+){END}([/⁄]?){LOWERED}(\d+){END}")
_RUN_THROUGH = re.compile(rf"(?<=[\w=] ){PICTURE}(?= ?[a-z%]|[.,;])")
_SHORT_WORD = re.compile(r"\b(?!sec|min|mol|sin|cos|tan|log|chi)[^\W\d_]{3}$")  # and no unit
_ELEMENT = re.compile(r"(?:[HBCNOFPSKU]|I(?! )|Li|Be|Na|Cl|Ar|Ca|Fe|Co|Sr|Tc|Cs|Pb|R[an]|Th|Pu)\b")
_TEX_FRAME = re.compile(r"\\(?:begin|end)\{equation\*?\}|\\label\{[^{}]*\}")
_TEX_SIGNS = {
    **{"times": "×", "cdot": "·", "pm": "±", "le": "≤", "leq": "≤", "ge": "≥", "geq": "≥"},
    **{"approx": "≈", "sim": "~", "neq": "≠", "mu": "µ", "alpha": "α", "beta": "β", "pi": "π"},
    **{"sigma": "σ", "lambda": "λ", "Delta": "Δ", "infty": "∞", "%": "%", ",": " ", " ": " "},
}


def is_symbol_font(font: str) -> bool:
    return font.lower() in _SYMBOL_FONTS or bool(_PICTORIAL.match(font))


def in_font(text: str, font: str) -> str:
    """What `text` shows in this font. Symbol fonts draw other signs in the letters' places."""
    if not is_symbol_font(font):
        return _PRIVATE.sub(PICTURE, text)
    signs = _WINGDINGS if font.lower() == "wingdings" else {} if _PICTORIAL.match(font) else _SYMBOL
    codes = (ord(c) - 0xF000 if _PRIVATE.match(c) else ord(c) for c in text)
    unknown = HOLE if signs is _SYMBOL else PICTURE
    return "".join(signs.get(code, unknown) if 0x20 < code < 0x100 else chr(code) for code in codes)


def shifted(text: str, shift: float) -> str:
    """`text`, noted as standing above the line if `shift` is positive, or below it."""
    return f"{RAISED if shift > 0 else LOWERED}{text}{END}" if shift and text.strip() else text


def at_place(place: str) -> str:
    """A note that what follows stands on this slide, row or chapter."""
    return f"{PLACE}{place}{END}"


def formula(tex: str) -> str:
    """Figures and signs as plain text, and anything harder as TeX in backticks."""
    tex = " ".join(_TEX_FRAME.sub("", tex).split())
    plain = re.sub(r"\\(?:text|mathrm|mathit|mathbf)\{([^{}]*)\}", r"\1", tex)
    plain = re.sub(r"\^\{?\\circ\}?", "°", plain)
    plain = re.sub(r"\\([a-zA-Z]+|.)", lambda match: _TEX_SIGNS.get(match[1], match[0]), plain)
    plain = re.sub(r"\\frac\{(\d+)\}\{(\d+)\}", r"(\1/\2)", plain)
    plain = re.sub(r"(?<![}a-zA-Z])\{([-−]?[\w.,]+)\}(?!\w)", r"\1", plain)
    return f"`{tex}`" if re.search(r"[\\{}]", plain) else plain.replace("µ ", "µ")


def raised(before: str, mark: str, after: str) -> str:
    """As `marks.raised`, where the text that follows is known too."""
    if mark in ("o", "0") and re.match(r" ?[CF]\b", after):
        return "°"
    if not before[-1:].strip() and after[:1].isalpha() and not _ELEMENT.match(after):
        return ""  # it opens a note, unless it is the mass of an isotope
    if mark.replace(",", "").isdigit() and _SHORT_WORD.search(before):
        return ""
    return "" if mark in (",", "/", ")") else marks.raised(before, mark)


def settle(text: str) -> str:
    """A power becomes `10^-5`, a note's mark goes, and `CO2` stays one word."""

    def meaning(match: re.Match[str]) -> str:
        before = match.string[max(0, match.start() - 30) : match.start()]
        after = match.string[match.end() : match.end() + 4]
        mark = match[2].strip()
        said = raised(before, mark, after) if match[1] == RAISED else marks.lowered(before, mark)
        # Figures on both sides would otherwise run together.
        apart = match[2][-1:].isspace() or (after[:1].isdigit() and before[-1:].strip())
        return f"{said} " if apart else said

    def picture(match: re.Match[str]) -> str:
        before = match.string[max(0, match.start() - 30) : match.start()].strip()
        after = match.string[match.end() : match.end() + 30].strip()
        return HOLE if before and after and not SENTENCE_END.search(before) else " "

    text = re.sub(f"\\s?{GONE}", "", text)
    text = _NEIGHBOURS.sub(lambda match: match[0].replace(END + match[1], ""), text)
    # With no stroke between them, the two figures may be a fraction, or a power and an index.
    text = _STACKED.sub(lambda match: f" {match[1]}/{match[3]}" if match[2] else HOLE, text)
    text = re.sub(f"[{RAISED}{LOWERED}{END}]", "", _SHIFTED.sub(meaning, text))
    return re.sub(f"{PICTURE}[\\s{PICTURE}]*", picture, text)


def on_one_line(text: str) -> str:
    """A page's text. Pages are full of icons, so a picture is a hole only in a word's place."""
    text = " ".join(text.split())
    if PICTURE in text:
        return " ".join(_RUN_THROUGH.sub(HOLE, text).replace(PICTURE, " ").split())
    return text


def with_plans(reading: Reading) -> Reading:
    """What stands behind an empty task box has not happened."""

    def marked(block: Block) -> Block:
        text, is_plan = marks.task(block.text)
        if block.kind in ("code", "row") or text == block.text:
            return block
        return block._replace(text=marks.as_plan(text) if is_plan else text, kind="item")

    return reading._replace(blocks=list(map(marked, reading.blocks)))


def _whole_parts(block: Block) -> Iterator[Block]:
    if block.kind in ("prose", "item"):
        for has_hole, sentences in groupby(split_sentences(block.text), lambda s: HOLE in s):
            if not has_hole:
                yield block._replace(text=" ".join(sentences))


def without_holes(reading: Reading) -> Reading:
    """A sentence that lacks a part may say what its author didn't, so it goes, with a warning."""
    blocks: list[Block] = []
    holed: list[str] = []
    for block in reading.blocks:
        if HOLE in block.heading:
            block = block._replace(heading=block.heading.replace(HOLE, "…"))
        if HOLE in block.text:
            holed += [block.text] * any(map(str.isalnum, block.text))
            blocks += _whole_parts(block)
        else:
            blocks.append(block)
    reading = reading._replace(blocks=blocks, title=reading.title.replace(HOLE, "…"))
    if not holed:
        return reading
    before, _, after = min(holed, key=lambda text: text.count(HOLE)).partition(HOLE)
    example = " ".join([*before[-60:].split()[-5:], "…", *after[:60].split()[:3]])
    warning = (
        f"a picture, formula, sign or command can't be read in {len(holed)} of its passages, as in "
        f'"{example.replace(HOLE, "…")}". Those sentences are left out: type them as text to use '
        "them."
    )
    return reading._replace(warnings=(*reading.warnings, warning))
