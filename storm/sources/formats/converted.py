"""From anydoc's model of a document to blocks, for every format that anydoc reads."""

import re
from collections.abc import Iterator

import anydoc

from storm.core.errors import SourceError
from storm.core.records import PassageKind
from storm.sources.formats import table, typography
from storm.sources.formats.blocks import Block, Reading, rejoin
from storm.sources.formats.rows import header_depth, rows_in

_PLACE = re.compile(f"{typography.PLACE}([^{typography.PLACE}{typography.END}]*+){typography.END}")
_ITEM = re.compile(r"(?:[•◦▪‣●■*-]|\(?(?:\d{1,2}|[a-z])[.)])\s+")  # typed, and so without a style
_CLAIM_WORDS = 5


def _is_in_capitals(text: str) -> bool:
    """`str.isupper` also says so of Chinese or Hebrew with one acronym in it."""
    letters = [character for character in text if character.isalpha()]
    is_short = len(text) < 80 and not text.endswith(".")
    return is_short and bool(letters) and all(map(str.isupper, letters))


def _is_labels_and_values(found: anydoc.Table, grid: list[list[str]]) -> bool:
    """Whether the first row is a fact like the others: a label, and then its value."""
    cells = (slot.cell.blocks if slot.cell else [] for slot in found.grid[0])
    bold = [
        any(it.style and it.style.bold for block in blocks for it in block.content or ())
        for blocks in cells
    ]
    is_figure = bold == [False, False] and grid[0][1][:1].isdigit()
    return grid[0][0].endswith(":") or bold == [True, False] or is_figure


class _Walk:
    def __init__(self, document: anydoc.Document, kind: anydoc.Format) -> None:
        self.blocks: list[Block] = []
        self.notes: list[Block] = []
        self.title = ""
        self._unread_notes = {note.id: note.blocks for note in document.notes}
        self._is_sheet, self._is_deck = kind in ("xlsx", "ods"), kind in ("pptx", "odp")
        self._heading = ""
        self._place: str | None = None

    def _block(self, text: str, kind: PassageKind = "prose") -> Block:
        return Block(text, kind, self._heading, place=self._place)

    def _inline(self, inlines: list[anydoc.Inline] | None) -> Iterator[str]:
        for inline in inlines or ():
            match inline.kind:
                case "text" if not (inline.style and inline.style.strike):
                    yield inline.text or ""
                case "link":
                    yield from self._inline(inline.content)
                case "math":
                    yield typography.formula(inline.text or "")
                case "line_break":
                    yield " "
                case "checkbox":
                    yield "☑" if inline.checked else "☐"
                case "note_ref":
                    note = self._unread_notes.pop(inline.note_id or "", [])
                    self.notes.append(self._block(self._flat(note)))

    def _text(self, block: anydoc.Block) -> str:
        text = "".join(self._inline(block.content))
        if (found := _PLACE.search(text)) and found[1] != self._place:
            self._place = found[1]
            self._heading = "" if self._is_deck else self._heading
        return typography.settle(_PLACE.sub("", text)).strip()

    def _flat(self, blocks: list[anydoc.Block]) -> str:
        """A cell's or a note's blocks as one text."""
        parts = []
        for block in blocks:
            if block.list:
                parts.append(", ".join(self._flat(item.blocks) for item in block.list.items))
            elif block.table:
                rows = (" ".join(dict.fromkeys(cells)) for cells, _ in self._grid(block.table))
                parts.append(", ".join(rows))
            elif block.blocks:
                parts.append(self._flat(block.blocks))
            elif block.text:
                parts.append(typography.formula(block.text) if block.kind == "math" else block.text)
            else:
                parts.append(self._text(block).replace(typography.TITLE, ""))
        return " ".join(" ".join(parts).split())

    def _grid(self, found: anydoc.Table) -> list[tuple[list[str], str | None]]:
        """Each row's cells and place. A merged cell is repeated wherever it reaches."""
        texts: dict[tuple[int | None, int | None], str] = {}
        rows = []
        for y, slots in enumerate(found.grid):
            for x, slot in enumerate(slots):
                cell = slot.cell
                texts[y, x] = (
                    self._flat(cell.blocks) if cell else texts[slot.origin_row, slot.origin_col]
                )
            rows.append(([texts[y, x] for x in range(len(slots))], self._place))
        return rows

    def _sheet(self, found: anydoc.Table) -> None:
        """A sheet may hold titles, notes and several tables, as a CSV file may."""
        self._place = None
        places, records = {}, []
        for number, ((cells, place), slots) in enumerate(
            zip(self._grid(found), found.grid, strict=True), 1
        ):
            if len({*cells} - {""}) == 1:  # a title, however many columns it is merged across
                cells = [text if slot.cell else "" for text, slot in zip(cells, slots, strict=True)]
            places[number] = place
            records.append((number, cells))
        for block in table.blocks_of(records):
            place = places[block.line or 1]
            heading = block.heading or (place or "").removeprefix("sheet ").rpartition(", row")[0]
            self.blocks.append(block._replace(heading=heading, line=None, place=place))

    def _table(self, found: anydoc.Table) -> None:
        if found.kind == "layout" or all(len(slots) == 1 for slots in found.grid):
            for cell in (slot.cell for slots in found.grid for slot in slots if slot.cell):
                self.add(cell.blocks)
            return
        grid = [cells for cells, _ in self._grid(found) if any(cells)]
        while grid and len(set(grid[0])) == 1:  # a title, or a box around a paragraph
            self.blocks.append(self._block(grid.pop(0)[0]))
        # anydoc guesses at one row of names where the file marks none.
        marked = found.header_rows if 1 < found.header_rows < len(grid) == len(found.grid) else 0
        has_names = len(grid) > 1 and not _is_labels_and_values(found, grid)
        for _, text in rows_in(grid, header_depth(grid, marked) if has_names else 0):
            self.blocks.append(self._block(text, "row"))

    def _paragraph(self, block: anydoc.Block, kind: PassageKind) -> None:
        text = self._text(block)
        is_title, text = typography.TITLE in text, text.replace(typography.TITLE, "").strip()
        if not text:
            return
        is_heading = (is_title or block.kind == "heading") and len(text) < 200
        if is_heading or (_is_in_capitals(text) and not self._is_deck):
            self._heading, self.title = text, self.title or (text if is_title else "")
            # A slide's title is often its finding.
            if self._is_deck and len(text.split()) >= _CLAIM_WORDS:
                self.blocks.append(self._block(text))
        elif typed := _ITEM.match(text):
            self.blocks.append(self._block(text[typed.end() :], "item"))
        else:
            self.blocks.append(self._block(text, kind))

    def add(self, blocks: list[anydoc.Block], kind: PassageKind = "prose") -> None:
        for block in blocks:
            if block.list:
                for item in block.list.items:
                    self.add(item.blocks, "item")
            elif block.table:
                (self._sheet if self._is_sheet else self._table)(block.table)
            elif block.blocks:
                self.add(block.blocks, kind)
            elif block.text:
                self.blocks.append(self._block(typography.settle(block.text), "code"))
            else:
                self._paragraph(block, kind)


def convert(data: bytes, kind: anydoc.Format) -> Reading:
    try:
        document = anydoc.to_document(data, kind)
    except anydoc.EncryptedError as error:
        raise SourceError("it is locked with a password. Save a copy without one.") from error
    except anydoc.ResourceLimitError as error:
        raise SourceError(f"it is too large or nests too deep ({error}). Split it up.") from error
    except anydoc.ConvertError as error:
        raise SourceError(f"it is damaged ({error}). Save it again.") from error
    walk = _Walk(document, kind)
    walk.add(document.blocks)
    # On a slide, a line without a full stop is no broken sentence.
    blocks = walk.blocks if kind in ("pptx", "odp") else rejoin(walk.blocks, ("prose", "item"))
    return Reading([*blocks, *walk.notes], walk.title)
