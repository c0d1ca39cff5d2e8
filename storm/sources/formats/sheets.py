"""Excel: each row gets a last cell that names its sheet and number, and struck cells go."""

import re
from typing import Any

from storm.core.errors import SourceError
from storm.sources.formats import typography
from storm.sources.formats.blocks import Reading, listed
from storm.sources.formats.package import Package, add, attribute

MAX_CELLS = 500_000  # each takes about 3 kB of memory on its way

_SHIFTS = {"superscript": 1, "subscript": -1}


def _is_struck(font: Any) -> bool:
    strike = None if font is None else font.find("{*}strike")
    return strike is not None and strike.get("val", "1") in ("1", "true")


def _prepare_runs(root: Any) -> None:
    for run in root.iter("{*}r"):
        if (text := run.find("{*}t")) is not None:
            said = typography.in_font(
                text.text or "", attribute(run.find("{*}rPr/{*}rFont"), "val")
            )
            shift = _SHIFTS.get(attribute(run.find("{*}rPr/{*}vertAlign"), "val"), 0)
            text.text = "" if _is_struck(run.find("{*}rPr")) else typography.shifted(said, shift)


def _struck_styles(styles: Any) -> set[str]:
    fonts = {str(at) for at, font in enumerate(styles.iterfind("{*}fonts/*")) if _is_struck(font)}
    looks = enumerate(styles.iterfind("{*}cellXfs/*"))
    return {str(at) for at, look in looks if look.get("fontId") in fonts}


def _column(reference: str) -> int:
    """Of the last cell in "B7" or "B7:D9", from 1."""
    number = 0
    for letter in re.sub(r".*:|[^A-Z]", "", reference):
        number = number * 26 + ord(letter) - ord("A") + 1
    return number


def _letters(column: int) -> str:
    return _letters((column - 1) // 26) + chr(ord("A") + (column - 1) % 26) if column else ""


def _prepare_sheet(sheet: Any, name: str, struck: set[str]) -> list[int]:
    """Returns the rows with a formula that has never been worked out."""
    _prepare_runs(sheet)
    width = max((_column(it.get("ref", "")) for it in sheet.iter("{*}mergeCell")), default=0)
    filled, unworked, number = [], [], 0
    for row in sheet.iterfind("{*}sheetData/{*}row"):
        number = int(row.get("r", number + 1))
        for cell in row:
            if cell.get("s") in struck:
                del cell[:]
        if any(
            formula.getparent().findtext("{*}v") in (None, "")
            and formula.getparent().get("t") != "str"
            for formula in row.iter("{*}f")
        ):
            unworked.append(number)
        if last := next((at for at in range(len(row), 0, -1) if len(row[at - 1])), 0):
            width = max(width, _column(row[last - 1].get("r", "")), last)
            del row[last:]
            filled.append((number, row))
    # Columns are often hidden from the last one used to the sheet's edge.
    for columns in sheet.findall("{*}cols/{*}col"):
        columns.set("max", str(min(int(columns.get("max")), width)))
        if int(columns.get("min")) > width:
            columns.getparent().remove(columns)
    for number, row in filled:
        add(row, "c/is/t", typography.at_place(f"sheet {name}, row {number}"))
        row[-1].attrib.update({"r": f"{_letters(width + 1)}{number}", "t": "inlineStr"})
    return unworked


def prepare(package: Package) -> Reading:
    main = package.main()
    if main.endswith(".bin"):
        raise SourceError("it is a binary workbook. Save it as XLSX.")
    for strings in package.related(main, "sharedStrings").values():
        _prepare_runs(package.xml(strings))
    styles = map(package.xml, package.related(main, "styles").values())
    struck = {style for part in styles for style in _struck_styles(part)}
    parts = package.related(main, "worksheet")
    if sum(package.read(part).count(b"</c>") for part in parts.values()) > MAX_CELLS:
        raise SourceError(f"it has over {MAX_CELLS:,} cells. Save the sheets that matter as CSV.")
    warnings = []
    for entry in package.xml(main).iterfind("{*}sheets/{*}sheet"):
        name, part = entry.get("name"), parts.get(attribute(entry, "id"))
        is_shown = entry.get("state", "visible") == "visible"
        if part and is_shown and (rows := _prepare_sheet(package.xml(part), name, struck)):
            warnings.append(
                f"formulas in sheet {name}, row {listed(rows)} have no saved result and are left "
                "out. Open the file in a spreadsheet program and save it."
            )
    return Reading([], warnings=tuple(warnings))
