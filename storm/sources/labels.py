"""Documents whose address is known better than their own text can claim."""

from storm.core.records import Document
from storm.sources.dates import iso_date
from storm.sources.documents import one_line, parse


def cited_as(document: Document, url: str) -> Document:
    if document.url == url:
        return document
    passages = tuple(passage.model_copy(update={"url": url}) for passage in document.passages)
    return document.model_copy(update={"url": url, "passages": passages})


def from_text(
    text: str,
    url: str,
    title: str,
    date: str | None = None,
    heading: str = "",
    media_type: str = "text/markdown",
) -> Document:
    """Text that a service handed over, under the service's labels for it. Blocks."""
    # The byte order mark spares the reader a guess at the encoding.
    document = parse(text.encode("utf-8-sig", "replace"), url, media_type)
    title, heading = one_line(title) or document.title, one_line(heading)
    labels = {"url": url, "title": title, "date": iso_date(date or "") or document.date}
    passages = tuple(
        passage.model_copy(update={**labels, "line": None, "heading": heading or passage.heading})
        for passage in document.passages
    )
    return document.model_copy(update={**labels, "passages": passages})
