"""Word, Excel, PowerPoint, OpenDocument and EPUB files, whatever they are named."""

import anydoc

from storm.core.errors import SourceError
from storm.sources.formats import epub, open_document, sheets, slides, word
from storm.sources.formats.blocks import Reading
from storm.sources.formats.converted import convert
from storm.sources.formats.package import DAMAGE, Package, written_on

# Each writes into the package's text what anydoc would lose, and returns what it knows of the file.
_PREPARE = {
    "docx": word.prepare,
    "xlsx": sheets.prepare,
    "pptx": slides.prepare,
    "odt": open_document.prepare,
    "ods": open_document.prepare,
    "odp": open_document.prepare,
}
_FOLDERS = ("word/", "xl/", "ppt/", "META-INF/container")
_DAMAGED = "it is damaged. Save it again from the program that made it."


def read(data: bytes) -> Reading:
    try:
        package = Package(data)
        kind = anydoc.format_from_bytes(data)
        if kind == "epub":
            return epub.read(package)
        if kind is None or kind not in _PREPARE:
            if any(name.startswith(_FOLDERS) for name in package.names):
                raise SourceError(_DAMAGED)
            raise SourceError("it is an archive, but not a document. Unpack it, or save it as PDF.")
        known = _PREPARE[kind](package)
        title = package.property("title")
        date = written_on(map(package.property, ("created", "modified", "creation-date", "date")))
        prepared = package.saved()
    except DAMAGE as error:
        raise SourceError(_DAMAGED) from error
    reading = convert(prepared, kind)
    # The two Python libraries invent these for a file that was given no title.
    title = "" if title in ("Word Document", "PowerPoint Presentation") else title
    return known._replace(blocks=reading.blocks, title=reading.title or title, date=date)
