"""The zip archives of XML that Office, OpenDocument and EPUB files are."""

import datetime
import io
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterable
from contextlib import suppress
from html.entities import html5
from typing import Any
from urllib.parse import unquote

from lxml import etree

from storm.core.errors import SourceError
from storm.sources.formats.typography import HOLE

MAX_EXPANDED = 300 * 2**20
MAX_EXPANDED_XML = 50 * 2**20

# How zipfile and lxml meet a broken file, and how a reader meets a part that is missing or odd.
DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError),
    *(etree.XMLSyntaxError, LookupError, ValueError, AttributeError),
)
_MEDIA = ("/media/", "pictures/", "/images/", "/fonts/", "/embeddings/")
_ENTITY = re.compile(rb"&(?!amp;|lt;|gt;)([a-zA-Z]\w{1,30};)")
_PICTURES = (".png", ".jpg", ".jpeg", ".gif")
# The days on which the blank files of Excel, PowerPoint, python-pptx and python-docx were made.
_TEMPLATE_DAYS = ("2006-09-16", "2015-06-05", "2006-08-16", "2013-01-27", "2013-12-23")
_WRITING_TIME = datetime.timedelta(days=31)


def name_of(node: Any) -> str:
    """Without the namespace, in which alone Strict files differ."""
    return str(node.tag).rpartition("}")[2]


def attribute(node: Any, name: str, default: str = "") -> str:
    """By its name in any namespace. `node` may be None."""
    pairs = () if node is None else node.items()
    return next((str(value) for key, value in pairs if key.rpartition("}")[2] == name), default)


def add(parent: Any, path: str, text: str | None = None) -> Any:
    """Append nested elements in the parent's namespace, and return the innermost."""
    for name in path.split("/"):
        parent = etree.SubElement(parent, etree.QName(etree.QName(parent).namespace, name))
    parent.text = text
    return parent


def as_span(node: Any, namespace: str, text: str = "") -> None:
    """Make an element a span of `text`. Merging that with its neighbours would be quadratic."""
    node.clear(keep_tail=True)
    node.tag, node.text = f"{namespace}span", text


def written_on(stamps: Iterable[str]) -> str:
    """The day of the last save, if the file says that it was begun shortly before.

    Otherwise it was converted, copied or touched years later, and neither date is the text's.
    """
    days = []
    for stamp in stamps:
        with suppress(ValueError):
            days.append(datetime.date.fromisoformat(stamp[:10]))
    own = [day for day in days if day.year > 1980 and day.isoformat() not in _TEMPLATE_DAYS]
    is_sure = len(days) > 1 and own and max(own) - min(own) <= _WRITING_TIME
    return max(own).isoformat() if is_sure else ""


def _numbered(entity: re.Match[bytes]) -> bytes:
    """Books use HTML's names for characters, which XML knows only from a file that isn't loaded."""
    text = html5.get(entity[1].decode(), HOLE)
    return "".join(f"&#{ord(character)};" for character in text).encode()


def _is_media(name: str) -> bool:
    name = name.lower()
    in_folder = any(folder in name for folder in _MEDIA) and not name.endswith(("ml", "htm"))
    return in_folder or name.endswith(_PICTURES)


class Package:
    """Parts that are opened with `xml` may be changed, and `saved` then holds the changes."""

    def __init__(self, data: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(data))
        self._opened: dict[str, Any] = {}
        sizes = [(member.filename, member.file_size) for member in self._archive.infolist()]
        self.names = dict.fromkeys(name for name, _ in sizes)
        text = sum(size for name, size in sizes if not _is_media(name))
        if text > MAX_EXPANDED_XML or sum(size for _, size in sizes) > MAX_EXPANDED:
            raise SourceError(
                f"it expands to over {MAX_EXPANDED_XML >> 20} MB of text or "
                f"{MAX_EXPANDED >> 20} MB in all. Split it into smaller files."
            )

    def read(self, name: str) -> bytes:
        with self._archive.open(name) as part:
            return part.read(MAX_EXPANDED_XML)

    def xml(self, name: str) -> Any:
        if name not in self._opened:
            parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
            self._opened[name] = etree.fromstring(_ENTITY.sub(_numbered, self.read(name)), parser)
        return self._opened[name]

    def beside(self, name: str, link: str) -> str:
        """The part that a link in the part `name` leads to."""
        path = posixpath.join(posixpath.dirname(name), unquote(link))
        return posixpath.normpath(path).lstrip("/")

    def related(self, name: str, *kinds: str) -> dict[str, str]:
        """An Office part's parts of these kinds, by id. The package's own name is empty."""
        folder, file = posixpath.split(name)
        links = posixpath.join(folder, "_rels", f"{file}.rels")
        return {
            link.get("Id"): target
            for link in (self.xml(links) if links in self.names else ())
            if link.get("Type", "").rpartition("/")[2] in kinds
            and (target := self.beside(name, link.get("Target", ""))) in self.names
        }

    def main(self) -> str:
        return self.related("", "officeDocument").popitem()[1]

    def property(self, name: str) -> str:
        """One of an Office or OpenDocument file's properties."""
        parts = (part for part in ("docProps/core.xml", "meta.xml") if part in self.names)
        return "".join(self.xml(part).findtext(f".//{{*}}{name}") or "" for part in parts)

    def saved(self) -> bytes:
        saved = io.BytesIO()
        with zipfile.ZipFile(saved, "w") as archive:
            for name in self.names:
                if name in self._opened:
                    archive.writestr(name, etree.tostring(self._opened.pop(name), encoding="utf-8"))
                else:
                    archive.writestr(name, b"" if _is_media(name) else self.read(name))
        return saved.getvalue()


def description(data: bytes) -> str:
    """What an Office file's properties say about it, if it can be opened."""
    with suppress(SourceError, *DAMAGE):
        return Package(data).property("description")
    return ""
