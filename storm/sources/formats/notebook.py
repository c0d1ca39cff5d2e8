"""Jupyter notebooks: each cell's Markdown, or its code and what that printed."""

from collections.abc import Iterator
from typing import Any

import orjson

from storm.core.errors import SourceError
from storm.sources.formats import markdown
from storm.sources.formats.blocks import Block, Reading, text_of
from storm.sources.formats.code import MAX_LINE_CHARACTERS, split_code
from storm.sources.formats.html import fragment_blocks


def _output(output: dict[str, Any]) -> Iterator[Block]:
    """A picture's plain text is only its name, such as `<Figure size 640x480>`."""
    forms = {"text/plain": output.get("text", ""), **output.get("data", {})}
    if "<table" in (page := "".join(forms.get("text/html", ""))):
        yield from fragment_blocks(page)
    elif "text/markdown" in forms:
        yield from markdown.read_body("".join(forms["text/markdown"])).blocks
    elif not any(form.startswith("image/") for form in forms):
        # A progress bar writes its line over and over.
        lines = "".join(forms["text/plain"]).replace("\r\n", "\n").split("\n")
        yield from split_code([line.rpartition("\r")[2] for line in lines])


def _read(cells: list[dict[str, Any]]) -> Reading:
    blocks: list[Block] = []
    warnings: list[str] = []
    title = heading = ""
    for number, cell in enumerate(cells, 1):
        source, found = "".join(cell["source"]), []
        if cell["cell_type"] == "markdown":
            # The closing paragraph shows which heading holds for the cells that follow.
            reading = markdown.read_body(f"{source}\n\n***\n\nEnd.")
            *found, last = reading.blocks or [Block("")]
            if last.text != "End.":  # a fence or a comment was left open
                found = markdown.read_body(source).blocks
            found = [block._replace(heading=block.heading or heading) for block in found]
            title, heading = title or reading.title, last.heading or heading
        elif cell["cell_type"] == "code":
            printed = (block for output in cell.get("outputs", ()) for block in _output(output))
            found = [
                b._replace(heading=heading) for b in (*split_code(source.split("\n")), *printed)
            ]
            if max(map(len, source.split("\n"))) > MAX_LINE_CHARACTERS:
                warnings.append(f"a very long line of code in cell {number} is left out.")
        blocks += (block._replace(line=None, place=f"cell {number}") for block in found)
    return Reading(blocks, title, warnings=tuple(warnings))


def read(data: bytes) -> Reading:
    try:
        return _read(orjson.loads(text_of(data))["cells"])
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise SourceError(
            "it is damaged, or older than notebook format 4. Save it again from Jupyter."
        ) from error
