"""Word: what a run's formatting means is written into its text."""

import re
from functools import cache
from typing import Any

from storm.sources.formats import typography
from storm.sources.formats.blocks import Reading
from storm.sources.formats.package import Package, add, attribute, name_of

_ON = ("", "1", "true", "on")
_SHIFTS = {"superscript": 1, "subscript": -1}
_SHOWN = ("t", "sym", "tab", "noBreakHyphen", "footnoteReference", "endnoteReference")
_CONTENTS = re.compile(r"[A-Z]{3}\)?\t?\d\d?-\d\d?$|\.{6} ?\d+$")  # typed, and so without a style

Look = dict[str, str]


def _look(properties: Any) -> Look:
    return {
        name_of(node): attribute(node, "ascii" if name_of(node) == "rFonts" else "val")
        for node in (() if properties is None else properties)
    }


class _Styles:
    def __init__(self, package: Package, main: str) -> None:
        parts = map(package.xml, package.related(main, "styles").values())
        self._by_id = {attribute(s, "styleId"): s for part in parts for s in part.iter("{*}style")}
        self.look = cache(self._inherited)

    def _inherited(self, style_id: str, depth: int = 0) -> Look:
        if (style := self._by_id.get(style_id)) is None or depth > 20:
            return {}
        base = self.look(attribute(style.find("{*}basedOn"), "val"), depth + 1)
        name = attribute(style.find("{*}name"), "val").lower()
        return {**base, **_look(style.find("{*}rPr")), "name": name}


def _task_lists(package: Package, main: str) -> set[tuple[str, str]]:
    """Each list and level whose bullet is an empty box."""
    parts = list(map(package.xml, package.related(main, "numbering").values()))
    levels = {
        attribute(kind, "abstractNumId"): [
            attribute(level, "ilvl")
            for level in kind.iterfind("{*}lvl")
            if attribute(level.find("{*}lvlText"), "val") == "☐"
        ]
        for part in parts
        for kind in part.iterfind("{*}abstractNum")
    }
    return {
        (attribute(numbered, "numId"), level)
        for part in parts
        for numbered in part.iterfind("{*}num")
        for level in levels.get(attribute(numbered.find("{*}abstractNumId"), "val"), ())
    }


def _text(part: Any, font: str) -> str | None:
    """What a part of a run shows, or None if anydoc is to read it."""
    match name_of(part):
        case "t":
            return typography.in_font(part.text or "", font)
        case "tab":
            return "\t"
        case "noBreakHyphen":
            return "-"
        case "sym":
            sign = chr(int(attribute(part, "char"), 16))
            return typography.in_font(sign, attribute(part, "font"))
        case "object":  # an old equation, or another program's file
            return typography.PICTURE
        case "drawing" if part.find("{*}inline//{*}pic") is not None:
            return typography.PICTURE
    return None


def _prepare_run(run: Any, look: Look) -> str:
    is_gone = any(look.get(off) in _ON for off in ("vanish", "strike", "dstrike"))
    is_note_mark = look.get("name", "").endswith("note reference")
    shift = _SHIFTS.get(look.get("vertAlign", ""), 0)
    said = ""
    for part in list(run):
        text = _text(part, look.get("rFonts", ""))
        if is_gone and (text is not None or name_of(part) in _SHOWN):
            run.remove(part)
        elif text is not None:
            # Raised by hand, in half-points. Converters also nudge whole lines this way.
            by_hand = re.fullmatch(r"-?\d+", look.get("position", "")) and len(text) < 5
            lift = int(look["position"]) if by_hand else 0
            text = typography.shifted(text, shift or (lift if abs(lift) > 3 else 0))
            written = add(run, "t", "" if is_note_mark and shift else text)
            written.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
            run.replace(part, written)
            said += text
    return said


def _prepare_part(root: Any, styles: _Styles, task_lists: set[tuple[str, str]]) -> None:
    w = root.tag.partition("}")[0] + "}"  # equations have runs too, in another namespace
    for ruby in list(root.iter(f"{w}ruby")):
        for run in ruby.findall(f"{w}rubyBase//{w}r"):
            ruby.getparent().addprevious(run)
        ruby.getparent().remove(ruby)
    for deleted in root.findall(f".//{w}trPr/{w}del"):
        row = deleted.getparent().getparent()
        row.getparent().remove(row)
    for paragraph in list(root.iter(f"{w}p")):
        style = styles.look(attribute(paragraph.find(f"{w}pPr/{w}pStyle"), "val"))
        said = ""
        for run in list(paragraph.iter(f"{w}r")):
            if next(run.iterancestors(f"{w}p")) is paragraph:  # and not in a text box
                own = _look(run.find(f"{w}rPr"))
                said += _prepare_run(run, {**style, **styles.look(own.get("rStyle", "")), **own})
        number, level = (paragraph.find(f"{w}pPr/{w}numPr/{w}{it}") for it in ("numId", "ilvl"))
        if said and (attribute(number, "val"), attribute(level, "val", "0")) in task_lists:
            first = next(paragraph.iter(f"{w}t"))
            first.text = f"☐ {first.text}"
        if style.get("name", "").startswith("toc") or _CONTENTS.search(said.strip()[-20:]):
            for text in paragraph.iter(f"{w}t"):
                text.text = ""
        elif style.get("name") == "title":
            add(paragraph, "r/t", typography.TITLE)


def prepare(package: Package) -> Reading:
    main = package.main()
    styles, task_lists = _Styles(package, main), _task_lists(package, main)
    for name in (main, *package.related(main, "footnotes", "endnotes").values()):
        _prepare_part(package.xml(name), styles, task_lists)
    return Reading([])
