"""Rich Text: what its formatting means is written into its text, and anydoc reads the result."""

import re
from typing import NamedTuple

from storm.core.paths import encoding_of
from storm.sources.formats import typography
from storm.sources.formats.blocks import Reading
from storm.sources.formats.converted import convert
from storm.sources.formats.package import written_on

_TOKEN = re.compile(
    r"(?P<text>(?:[^\\{}]++|\\'[0-9a-fA-F]{2}|\\u-?\d+ ?|\\[\\{}~_-])++)"
    r"|\\(?P<word>[a-zA-Z]+)(?P<number>-?\d{1,10})? ?|\\.|.",
    re.S,
)
_FONT = re.compile(r"\\f(\d+)(?:\\\w+ ?|\{\\\*[^{}]*\}){0,12}+\s*([^;{}\\]{1,40})(?:\{[^{}]*\})?;")
_CODE = re.compile(r"\\u(-?\d+) ?(?:\\'\w\w|[^\\])?|\\'(\w\w)|\\?([^\r\n])")
_SYMBOL_FIELD = re.compile(r'SYMBOL (\d+) \\\\f "([^"]+)"')
_STAMP = re.compile(r"\\(?:creatim|revtim) ?\\yr(\d+) ?\\mo(\d+) ?\\dy(\d+)")
_NOT_TEXT = ("fonttbl", "colortbl", "stylesheet", "info", "pict", "fldinst", "listtext", "pntext")
_SHIFTS = {"super": 1, "up": 1, "sub": -1, "dn": -1, "nosupersub": 0}
_UNSEEN = ("v", "deleted", "strike", "striked")


class _Look(NamedTuple):
    is_text: bool = True
    unseen: frozenset[str] = frozenset()
    shift: int = 0
    font: str = ""


def _escaped(text: str) -> str:
    units = memoryview(text.encode("utf-16", "replace")).cast("h")[1:]
    return "{\\uc0" + "".join(f"\\u{unit} " for unit in units) + "}"


def _character(code: re.Match[str]) -> str:
    return code[3] or chr(int(code[1]) % 2**16 if code[1] else int(code[2], 16))


def _shown(text: str, look: _Look) -> str:
    if not look.is_text or not text.strip("\r\n"):
        return text
    if look.unseen:
        return "{}"
    if typography.is_symbol_font(look.font):
        text = _escaped(
            typography.in_font("".join(map(_character, _CODE.finditer(text))), look.font)
        )
    if look.shift:
        return (
            _escaped(typography.RAISED if look.shift > 0 else typography.LOWERED)
            + text
            + _escaped(typography.END)
        )
    return text


def _after(word: str, number: str | None, look: _Look, fonts: dict[str, str]) -> _Look:
    if word in _NOT_TEXT:
        return look._replace(is_text=False)
    if word in ("plain", "footnote"):
        return _Look(look.is_text)
    if word in _SHIFTS:
        return look._replace(shift=0 if number == "0" else _SHIFTS[word])
    if word in _UNSEEN:
        return look._replace(unseen=look.unseen - {word} if number == "0" else look.unseen | {word})
    return look._replace(font=fonts.get(number or "", "")) if word == "f" else look


def _prepared(source: str) -> str:
    table = source.find("\\fonttbl")
    fonts = dict(reversed(_FONT.findall(source[table : table + 100_000])))
    looks, written, at = [_Look()], [], 0
    after_group: dict[int, str] = {}  # what to write when the group at this depth closes
    while token := _TOKEN.match(source, at):
        at, said, word = token.end(), token[0], token["word"]
        if word == "bin":  # a picture's bytes
            at, said = at + max(0, int(token["number"] or 0)), ""
        elif token["text"]:
            if not looks[-1].is_text and (sign := _SYMBOL_FIELD.search(said)):
                depth = max(after_group, default=0)
                after_group[depth] = typography.in_font(chr(int(sign[1]) % 2**16), sign[2])
            elif not looks[-1].is_text and after_group and said.lstrip().startswith("EQ "):
                after_group[max(after_group)] = typography.HOLE  # ruby, or an old equation
            said = _shown(said, looks[-1])
        elif word:
            if word == "field":
                after_group[len(looks)] = ""
            elif word in ("object", "mmath", "moMath", "pict", "shppict") and not looks[-1].unseen:
                if typography.PICTURE not in after_group.values():
                    after_group[len(looks)] = typography.PICTURE
            elif word == "shp":  # it floats, so no sentence runs through it
                after_group[len(looks)] = ""
            looks[-1] = _after(word, token["number"], looks[-1], fonts)
        elif said == "{":
            looks.append(looks[-1])
        elif said == "}" and looks[1:]:
            if sign_after := after_group.pop(len(looks), ""):
                said += _escaped(sign_after)
            looks.pop()
        written.append(said)
    return "".join(written)


def read(data: bytes) -> Reading:
    data = data[data.index(b"{") :]
    source = data.decode("latin-1")  # byte for byte: anydoc knows the code pages
    if encoding_of(data) == "utf-8":  # as a script may write it, against the format's rules
        source = re.sub(r"[^\0-\x7f]+", lambda run: _escaped(run[0]), data.decode(errors="replace"))
    stamps = (f"{year}-{month:0>2}-{day:0>2}" for year, month, day in _STAMP.findall(source))
    return convert(_prepared(source).encode("latin-1"), "rtf")._replace(date=written_on(stamps))
