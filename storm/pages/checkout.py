"""The project's files, each listed and hashed once however many pages name it."""

import hashlib
import os
import re
import stat
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path

from storm.core.errors import SourceError
from storm.core.paths import decode
from storm.core.words import STOP_WORDS, words
from storm.pages.config import Page, Project
from storm.sources.documents import MAX_BYTES
from storm.sources.files import is_generated, list_files

# Of a source with more files than this, a page follows only those that hold its keyword.
# Otherwise each lock would list the whole repository, and every edit would touch every lock.
SMALL = 200
UNREADABLE = "unreadable"

_OPAQUE = ""  # the word that every PDF or Word file is taken to hold
_SPACED = bytes(ord(chr(c).lower()) if c < 128 and chr(c).isalnum() else 32 for c in range(256))


def content_hash(data: bytes) -> str:
    """The same whatever line endings git has given the file."""
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()[:16]


def ascii_words(data: bytes) -> list[bytes]:
    """In lower case. Many times faster than a regular expression, and a check reads everything."""
    return data.translate(_SPACED).split()


def _keywords(topic: str) -> list[str]:
    found = (word for word in words(topic) if word not in STOP_WORDS)
    return [part for word in found for part in re.findall(r"[^\W_]+", word)]


class Checkout:
    def __init__(self, project: Project) -> None:
        self._outputs = set(project.outputs)
        self._runs = {Path(page.settings.runs_dir) for page in project.pages}
        self._paths: dict[str, Path] = {}
        self._forms: dict[bytes, set[str]] = defaultdict(set)  # singular and plural, to keywords
        for keyword in {word for page in project.pages for word in _keywords(page.topic)}:
            for form in (keyword, f"{keyword}s", keyword.removesuffix("s")):
                self._forms[form.encode()].add(keyword)
        self._all_ascii = all(form.isascii() for form in self._forms)
        self._hashes: dict[str, str | None] = {}  # None for what storm wrote, which is no source
        self.names = cache(self._names)
        self._holders = cache(self._find_holders)

    def read(self, name: str) -> bytes:
        path = self._paths[name]
        try:
            status = path.stat()
            if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_BYTES:
                raise SourceError(
                    f"Can't read {name}: it is no regular file of at most {MAX_BYTES >> 20} MB. "
                    "Check the file."
                )
            with path.open("rb", buffering=0) as file:
                return file.readall()
        except OSError as error:
            raise SourceError(f"Can't read {name}: {error.strerror}. Check the file.") from error

    def _names(self, uri: str) -> dict[str, None]:
        """A source's files in order, without the project's own pages."""
        paths = list_files(uri, self._runs)
        named = {os.fsencode(p.as_posix()).decode(errors="backslashreplace"): p for p in paths}
        self._paths |= named
        return dict.fromkeys(sorted(named.keys() - self._outputs))

    def _scan(self, name: str) -> bytes | None:
        """The file's bytes, which are hashed on the way so that no file is read twice."""
        try:
            data = self.read(name)
        except SourceError:
            self._hashes[name] = UNREADABLE  # whoever needs its text reports the cause
            return None
        self._hashes.setdefault(name, None if is_generated(data) else content_hash(data))
        return data

    def _hash(self, name: str) -> str | None:
        if name not in self._hashes:
            self._scan(name)
        return self._hashes[name]

    def _keywords_in(self, name: str) -> Iterable[str]:
        data = self._scan(name)
        if data is None or b"\0" in data or data.startswith(b"%PDF"):
            return [_OPAQUE]
        tokens = ascii_words(data)
        if not (self._all_ascii or data.isascii()):
            tokens += [word.encode() for word in words(decode(data) or "")]
        return {keyword for form in self._forms.keys() & tokens for keyword in self._forms[form]}

    def _find_holders(self, uri: str) -> dict[str, list[str]]:
        holders = defaultdict(list)
        for name in self.names(uri):
            for keyword in self._keywords_in(name):
                holders[keyword].append(name)
        return dict(holders)

    def keyword(self, page: Page) -> str | None:
        """The word of the topic that is rarest in the page's large sources, if it has any."""
        large = [self._holders(uri) for uri in page.local if len(self.names(uri)) > SMALL]
        counts = {w: sum(len(each.get(w, ())) for each in large) for w in _keywords(page.topic)}
        return min(counts, key=lambda w: (not counts[w], counts[w])) if large and counts else None

    def followed(self, uri: str, keyword: str | None, known: Collection[str]) -> dict[str, str]:
        """The hash of each file of a source that bears on a page, the `known` ones included."""
        names: Collection[str] = self.names(uri)
        if keyword and len(names) > SMALL:
            holders = self._holders(uri)
            kept = (name for name in known if name in names)
            names = sorted({*kept, *holders.get(keyword, ()), *holders.get(_OPAQUE, ())})
        return {name: found for name in names if (found := self._hash(name))}
