"""Bytes to a document: choose the reader, then apply the rules that hold for every format."""

import re
import textwrap
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from importlib import import_module
from pathlib import PurePosixPath
from urllib.parse import unquote

from storm.core.errors import SourceError
from storm.core.hygiene import clean, strip_markers
from storm.core.paths import encoding_of
from storm.core.records import Document, Passage
from storm.core.urls import without_secrets
from storm.core.words import split_sentences
from storm.sources import dates, walls
from storm.sources.formats import syntax
from storm.sources.formats.blocks import Block, Reading, text_of
from storm.sources.formats.typography import with_plans, without_holes

MAX_BYTES = 100 * 2**20
MAX_TEXT_BYTES = 20 * 2**20
MAX_BLOCKS = 1_000_000
PASSAGE_CHARACTERS = 1500
_PASSAGE_FIELDS = set(Passage.model_fields)  # shared: a copy each would triple a passage's memory

# Each reader is a module of `storm.sources.formats` with `read(data) -> Reading`.
SUFFIXES = {
    "markdown": ".md .markdown .mdx .mdown .qmd .rmd",
    "text": ".txt .text .org .log",
    "html": ".html .htm .xhtml",
    "pdf": ".pdf",
    "office": ".docx .docm .xlsx .xlsm .pptx .pptm .ppsx .odt .ods .odp .epub",
    "notebook": ".ipynb",
    "latex": ".tex .latex .ltx",
    "bibtex": ".bib",
    "rst": ".rst .rest",
    "asciidoc": ".adoc .asciidoc",
    "mail": ".eml",
    "subtitles": ".srt .vtt",
    "table": ".csv .tsv",
    "program": " ".join(syntax.LANGUAGES),
    "code": ".c .h .cc .cpp .hpp .cs .kt .scala .swift .php "
    ".rb .pl .sh .bash .r .jl .lua .sql .proto .tf .toml .yaml .yml .ini .cfg .json .xml .css",
}
MEDIA_TYPES = {
    "text/html": "html",
    "application/xhtml+xml": "html",
    "text/markdown": "markdown",
    "text/csv": "table",
    "text/tab-separated-values": "table",
    "application/json": "code",
    "application/x-ipynb+json": "notebook",
    "application/x-tex": "latex",
    "text/x-tex": "latex",
    "text/x-rst": "rst",
    "message/rfc822": "mail",
    "text/vtt": "subtitles",
    "application/x-subrip": "subtitles",
}
# These say in their own way how their text is encoded.
_READ_AS_BYTES = ("pdf", "office", "rtf", "mail")
_COLOURS = re.compile(rb"\x1b\[[\d;?]*[A-Za-z]")  # a terminal's, which make a log look binary
_BY_SUFFIX = {suffix: name for name, suffixes in SUFFIXES.items() for suffix in suffixes.split()}
_PAGE = re.compile(rb"\W*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html)", re.I)
# Character sets of the web that can't be told from the common ones, but that a page names.
_CHARSET = re.compile(
    rb"charset=[\"']?(iso-8859-(?:[2-9]|1[35])|windows-125[03-8]|koi8-[ru]|euc-jp|big5|tis-620)\b",
    re.I,
)
_WEB = re.compile(r"https?://[^\s/?#]\S*", re.I)


def _reader(data: bytes, suffix: str, content_type: str | None) -> str:
    """Content decides where it can, because names and servers are often wrong."""
    if data[:1024].lstrip().startswith(b"%PDF-"):
        return "pdf"
    if data.startswith(b"PK\x03\x04"):
        return "office"
    if data[:1024].removeprefix(BOM_UTF8).lstrip().startswith(b"{\\rtf"):
        return "rtf"
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise SourceError(
            "it is an old or password-protected Office file. "
            "Save it as DOCX, XLSX, PPTX or EML, without a password."
        )
    if _PAGE.match(data[:1024]):
        return "html"
    media_type = (content_type or "").partition(";")[0].strip().lower()
    if suffix == ".ipynb":  # servers call it JSON
        return "notebook"
    return MEDIA_TYPES.get(media_type) or _BY_SUFFIX.get(suffix, "text")


def _as_declared(data: bytes, content_type: str | None, is_page: bool) -> bytes:
    header = (content_type or "").encode()
    found = _CHARSET.search(header if b"charset" in header.lower() or not is_page else data[:1024])
    if not found or data.startswith((BOM_UTF8, BOM_UTF16_LE, BOM_UTF16_BE)):
        return data
    return data.decode(found[1].decode(), "replace").encode("utf-8-sig")


def _as_unicode(data: bytes) -> tuple[bytes, tuple[str, ...]]:
    """With a warning if the encoding is a guess: one stray byte in UTF-8 is enough to mislead."""
    data = _COLOURS.sub(b"", data)
    if data.isascii() or not (encoding := encoding_of(data)) or encoding.lower().startswith("utf"):
        return data, ()
    warning = (
        f"it is not UTF-8, and was read as {encoding}. If letters look wrong, save it as UTF-8."
    )
    return data.decode(encoding, "replace").encode("utf-8-sig"), (warning,)


def _pieces(block: Block) -> Iterator[str]:
    """A block's text as it is stored. A long paragraph is cut between sentences."""
    text = clean(block.text)
    if block.kind == "code":
        yield text
        return
    text = strip_markers(" ".join(text.split()))
    if len(text) <= PASSAGE_CHARACTERS:
        yield text
        return
    piece = ""
    for sentence in split_sentences(text):
        too_long = len(sentence) > PASSAGE_CHARACTERS
        for part in textwrap.wrap(sentence, PASSAGE_CHARACTERS) if too_long else [sentence]:
            if len(piece) + len(part) >= PASSAGE_CHARACTERS:
                yield piece
                piece = ""
            piece = f"{piece} {part}".lstrip()
    yield piece


def _reading(reader: str, data: bytes, path: PurePosixPath) -> Reading:
    read = import_module(f"storm.sources.formats.{reader}").read
    reading: Reading = (
        read(data, syntax.language_of(path.name)) if reader == "program" else read(data)
    )
    if reader in ("markdown", "text"):
        from storm.sources.formats.releases import with_releases

        return reading._replace(blocks=[*with_releases(reading.blocks, text_of(data), path.name)])
    return reading


def one_line(text: str) -> str:
    return " ".join(clean(text).split())[:300]


def parse(data: bytes, url: str, content_type: str | None = None) -> Document:
    """The passages of a file or page. Blocks; raises `SourceError` with the cause."""
    url = without_secrets(url)
    path = PurePosixPath(unquote(re.split("[?#]", url)[0]) if _WEB.match(url) else url)
    try:
        reader = _reader(data, path.suffix.lower(), content_type)
        is_binary = reader in _READ_AS_BYTES
        limit = MAX_BYTES if is_binary else MAX_TEXT_BYTES
        if len(data) > limit:
            raise SourceError(f"it is larger than {limit >> 20} MB. Split it into smaller files.")
        guessed: tuple[str, ...] = ()
        if not is_binary:
            data, guessed = _as_unicode(_as_declared(data, content_type, reader == "html"))
        reading = _reading(reader, data, path)
        if len(reading.blocks) > MAX_BLOCKS:
            raise SourceError(f"it has over {MAX_BLOCKS:,} paragraphs, items or rows. Split it up.")
    except SourceError as error:
        raise SourceError(f"Can't read {url}: {error}", error.transient) from error
    reading = with_plans(without_holes(reading))
    warnings = (*(() if _WEB.match(url) else guessed), *reading.warnings)
    title = one_line(reading.title) or one_line(path.name) or url
    cited = without_secrets(web[0]) if (web := _WEB.fullmatch(clean(reading.url))) else url
    date = dates.published(reading, cited, title)
    passages = tuple(
        Passage.model_construct(
            _PASSAGE_FIELDS,
            text=text,
            url=cited,
            title=title,
            kind=block.kind,
            date=date,
            heading=one_line(block.heading),
            page=block.page,
            line=block.line,
            place=block.place and one_line(block.place),
            last_line=block.last_line,
        )
        for block in reading.blocks
        for text in _pieces(block)
        if any(map(str.isalnum, text))
    )
    document = Document(
        url=cited,
        title=title,
        passages=passages,
        date=date,
        warnings=tuple(f"{url}: {clean(warning)}" for warning in warnings),
    )
    is_page = reader == "html" or bool(web)
    if is_page and (walls.has_wall_title(data) or walls.reads_like_a_wall(document)):
        raise SourceError(f"Can't read {url}: {walls.BotWall()}.", transient=True)
    return document
