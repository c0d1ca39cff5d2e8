"""Word documents, with tracked changes accepted and hidden text left out."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any

import docx
from lxml.etree import XMLSyntaxError

from storm.errors import SourceError
from storm.sources.formats.blocks import Block, Reading, row_text

MAX_EXPANDED = 300 * 2**20
MAX_EXPANDED_XML = 50 * 2**20

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_MC = "{http://schemas.openxmlformats.org/markup-compatibility/2006}"
_CONTENTS = re.compile(
    r"[A-Z]{3}\)?\t?\d\d?-\d\d?$|\.{6} ?\d+$"
)  # typed by hand, so without a style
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
        if any(_value(run, "rPr", off) in ("", "1", "true") for off in ("vanish", "strike")):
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


def _rows(table: Any, heading: str) -> Iterator[Block]:
    grid = _grid(table)
    columns: list[str] = []
    for cells in grid:
        if len(set(cells)) == 1:  # a title, or a box around a paragraph
            yield Block(cells[0], "prose", heading)
        elif not columns and len(grid) > 1 and not cells[0].endswith(":"):
            columns = cells
        else:
            names = columns + [""] * len(cells)
            pairs = dict.fromkeys(zip(names, cells, strict=False))
            yield Block(row_text(*zip(*pairs, strict=True)), "row", heading)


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
    blocks: list[Block] = []
    title = heading = ""
    for node in _children(document.element.body, "p", "tbl"):
        if node.tag == f"{_W}tbl":
            blocks += _rows(node, heading)
            continue
        text, style = _text(node), styles.get(_value(node, "pPr", "pStyle"), "")
        if style.startswith("toc") or _CONTENTS.search(text):
            continue
        in_capitals = text.isupper() and len(text) < 80 and not text.endswith(".")
        if in_capitals or (style.startswith(("heading", "title")) and 0 < len(text) < 200):
            heading, title = text, title or (text if style == "title" else "")
        else:
            is_item = style.startswith("list") or _value(node, "pPr", "numPr") is not None
            blocks.append(Block(text, "item" if is_item else "prose", heading))
        blocks += (Block(_text(boxed), "prose", heading) for boxed in _children(node, "p"))
    properties = document.core_properties.title
    # python-docx invents this title for a file that has no properties.
    return Reading(blocks, title or ("" if properties == "Word Document" else properties))


def read(data: bytes) -> Reading:
    damage = (
        zipfile.BadZipFile,
        zlib.error,
        XMLSyntaxError,
        KeyError,
        ValueError,
        RuntimeError,
        EOFError,
        AttributeError,
    )
    try:
        return _read(data)
    except damage as error:
        raise SourceError("it is damaged, or not a DOCX file. Save it again from Word.") from error
