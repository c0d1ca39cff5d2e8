"""Word documents, with tracked changes accepted and hidden text left out."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any

import docx
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import parse_xml
from lxml.etree import XMLSyntaxError

from storm.core.errors import SourceError
from storm.sources.formats.blocks import Block, Reading, rejoin, row_text

MAX_EXPANDED = 300 * 2**20
MAX_EXPANDED_XML = 50 * 2**20

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_MC = "{http://schemas.openxmlformats.org/markup-compatibility/2006}"
# Contents and lists that were typed by hand, and so have no style.
_CONTENTS = re.compile(r"[A-Z]{3}\)?\t?\d\d?-\d\d?$|\.{6} ?\d+$")
_ITEM = re.compile(r"(?:[•◦▪‣●■*-]|\(?(?:\d{1,2}|[a-z])[.)])\s+")
_ON = ("", "1", "true")
# How zipfile, lxml and python-docx meet a broken file.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError),
    *(XMLSyntaxError, KeyError, ValueError, AttributeError),
)
_CHARACTERS = {f"{_W}tab": "\t", f"{_W}br": " ", f"{_W}cr": " ", f"{_W}noBreakHyphen": "-"}


def _value(node: Any, *path: str) -> str | None:
    found = node.find("/".join(_W + step for step in path))
    return None if found is None else str(found.get(f"{_W}val", ""))


def _children(node: Any, *tags: str) -> Iterator[Any]:
    """The nearest descendants with these tags: Word wraps them in controls, links and edits."""
    for child in node:
        if child.tag in [_W + tag for tag in tags]:
            yield child
        elif child.tag not in (f"{_W}del", f"{_W}moveFrom", f"{_MC}Fallback"):
            yield from _children(child, *tags)


def _text(paragraph: Any) -> str:
    parts = []
    for run in _children(paragraph, "r"):
        if any(_value(run, "rPr", off) in _ON for off in ("vanish", "strike")):
            continue
        text = "".join(
            part.text or "" if part.tag == f"{_W}t" else _CHARACTERS.get(part.tag, "")
            for part in run
        )
        is_power = text.isdigit() and _value(run, "rPr", "vertAlign") == "superscript"
        parts.append(f"^{text}" if is_power else text)
    return "".join(parts).strip()


def _grid(table: Any) -> list[list[str]]:
    """The cells by column, each merged cell repeated wherever it reaches."""
    grid: list[list[str]] = []
    for row in _children(table, "tr"):
        cells = [""] * min(int(_value(row, "trPr", "gridBefore") or 0), 63)
        for cell in _children(row, "tc"):
            text = " ".join(_text(paragraph) for paragraph in _children(cell, "p")).strip()
            if _value(cell, "tcPr", "vMerge") in ("", "continue") and grid:
                text = "".join(grid[-1][len(cells) : len(cells) + 1])
            cells += [text] * min(int(_value(cell, "tcPr", "gridSpan") or 1), 63)
        grid.append(cells)
    return [cells for cells in grid if any(cells)]


def _is_labels_and_values(table: Any, grid: list[list[str]]) -> bool:
    """Whether the first row is a fact like the others, and not the columns' names."""
    if len(grid) == 1 or grid[0][0].endswith(":"):
        return True
    top = next(_children(table, "tr"))
    if len(grid[0]) != 2 or _value(top, "trPr", "tblHeader") in _ON:
        return False
    cells = _children(top, "tc")
    bold = [any(_value(run, "rPr", "b") in _ON for run in _children(c, "r")) for c in cells]
    return bold == [True, False] or (not any(bold) and grid[0][1][:1].isdigit())


def _rows(table: Any, heading: str) -> Iterator[Block]:
    grid = _grid(table)
    while grid and len(set(grid[0])) == 1:  # a title, or a box around a paragraph
        yield Block(grid.pop(0)[0], "prose", heading)
    columns = grid.pop(0) if grid and not _is_labels_and_values(table, grid) else []
    # A name that spans columns, over a second row of names.
    if len(grid) > 1 and len(set(columns)) < len(columns) and grid[0][0] in ("", columns[0]):
        pairs = zip(columns, grid.pop(0), strict=False)
        columns = [" ".join(dict.fromkeys(pair)).strip() for pair in pairs]
    for cells in grid:
        if len(set(cells)) == 1:
            yield Block(cells[0], "prose", heading)
        else:
            named = dict.fromkeys(zip(columns + [""] * len(cells), cells, strict=False))
            yield Block(row_text(*zip(*named, strict=True)), "row", heading)


def _footnotes(document: Any) -> dict[str, str]:
    parts = (
        r.target_part
        for r in document.part.rels.values()
        if r.reltype == RELATIONSHIP_TYPE.FOOTNOTES
    )
    return {
        note.get(f"{_W}id", ""): " ".join(map(_text, _children(note, "p")))
        for part in parts
        for note in parse_xml(part.blob)
    }


def _check_archive(data: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
    if not any(member.filename.startswith("word/") for member in members):
        raise SourceError("it is an archive, but not a Word file. Save it as PDF, DOCX or CSV.")
    xml = sum(member.file_size for member in members if "/media/" not in member.filename)
    if xml > MAX_EXPANDED_XML or sum(member.file_size for member in members) > MAX_EXPANDED:
        raise SourceError(
            f"it expands to over {MAX_EXPANDED_XML >> 20} MB of text or {MAX_EXPANDED >> 20} MB "
            "in all. Split it into smaller files."
        )


def _read(data: bytes) -> Reading:
    _check_archive(data)
    document = docx.Document(io.BytesIO(data))
    styles = {style.style_id: (style.name or "").lower() for style in document.styles}
    footnotes = _footnotes(document)
    blocks: list[Block] = []
    notes: list[Block] = []
    title = heading = ""
    for node in _children(document.element.body, "p", "tbl"):
        marks = (mark.get(f"{_W}id") for mark in _children(node, "footnoteReference"))
        notes += (Block(footnotes.get(mark, ""), "prose", heading) for mark in marks)
        if node.tag == f"{_W}tbl":
            blocks += _rows(node, heading)
            continue
        text, style = _text(node), styles.get(_value(node, "pPr", "pStyle"), "")
        if style.startswith("toc") or _CONTENTS.search(text):
            continue
        in_capitals = text.isupper() and len(text) < 80 and not text.endswith(".")
        if in_capitals or (style.startswith(("heading", "title")) and 0 < len(text) < 200):
            heading, title = text, title or (text if style == "title" else "")
        elif typed := _ITEM.match(text):
            blocks.append(Block(text[typed.end() :], "item", heading))
        elif text:
            is_item = style.startswith("list") or _value(node, "pPr", "numPr") is not None
            blocks.append(Block(text, "item" if is_item else "prose", heading))
        blocks += (Block(_text(boxed), "prose", heading) for boxed in _children(node, "p"))
    properties = document.core_properties.title
    # python-docx invents this title for a file that has no properties.
    title = title or ("" if properties == "Word Document" else properties)
    return Reading([*rejoin(blocks, ("prose", "item")), *notes], title)


def read(data: bytes) -> Reading:
    try:
        return _read(data)
    except _DAMAGE as error:
        raise SourceError("it is damaged, or not a DOCX file. Save it again from Word.") from error
