"""BibTeX: each entry is a row."""

import re

import orjson

from storm.sources.formats import pandoc
from storm.sources.formats.blocks import Block, Reading, row_text, text_of

_COLUMNS = ("Title", "Authors", "Year", "In", "Abstract")
_NAME = ("given", "dropping-particle", "non-dropping-particle", "family", "literal")


def read(data: bytes) -> Reading:
    # Pandoc would put English titles in lower case, and leaves German ones as they are.
    source = re.sub(r"@\w+\s*\{[^,{}\s]+,", r"\g<0> langid={german},", text_of(data))
    blocks = []
    for entry in orjson.loads(pandoc.run(source, "BibTeX", "--from=biblatex", "--to=csljson")):
        names = (" ".join(filter(None, map(it.get, _NAME))) for it in entry.get("author", ()))
        year = entry.get("issued", {}).get("date-parts", [[""]])[0][0]
        cells = [entry.get("title", ""), ", ".join(names), str(year)]
        cells += [entry.get("container-title", ""), entry.get("abstract", "")]
        blocks.append(Block(row_text(_COLUMNS, cells), "row", place=f"entry {entry['id']}"))
    return Reading(blocks)
