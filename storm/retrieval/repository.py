"""The code among a run's pages: its definitions, and what imports, calls and uses what."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from storm.core.records import Passage
from storm.sources.formats import syntax

CODE_SHARE = 0.25  # of the text: with less, code is only an attachment
_PACKAGE_FILES = ("__init__", "index", "mod", "lib")
_SELF = ("self", "this", "cls", "Self")


class Symbol(NamedTuple):
    """A definition or, without a name, a file."""

    url: str
    name: str = ""


class Link(NamedTuple):
    relation: str  # imports, calls or uses
    passage: Passage  # where it does so


def is_parsed(url: str) -> bool:
    return syntax.language_of(url) is not None


def is_mostly_code(pages: Mapping[str, Sequence[Passage]]) -> bool:
    sizes = {url: sum(len(passage.text) for passage in page) for url, page in pages.items()}
    code = sum(size for url, size in sizes.items() if is_parsed(url))
    return code > CODE_SHARE * sum(sizes.values())


def is_within(name: str, outer: str) -> bool:
    return not outer or name == outer or name.startswith(f"{outer}.")


class Repository:
    """All is worked out from passages, so a run's folder or a cluster's worker has it too."""

    def __init__(self, pages: Mapping[str, Sequence[Passage]]) -> None:
        self.pages = pages
        self.definitions: dict[str, dict[str, list[Passage]]] = {}  # by file and name
        self._named: dict[str, list[Symbol]] = defaultdict(list)  # by the last part of the name
        self._modules: dict[str, list[tuple[str, str]]] = defaultdict(list)  # likewise
        self._folders: dict[str, list[str]] = defaultdict(list)
        for url in filter(is_parsed, pages):
            held = self.definitions[url] = {}
            for passage in pages[url]:
                held.setdefault(passage.heading, []).append(passage)
            for name in filter(None, held):
                self._named[name.rpartition(".")[2]].append(Symbol(url, name))
            module = posixpath.splitext(url)[0].removesuffix(".d")
            folder, stem = posixpath.split(module)
            for path in [module, *[folder] * (stem in _PACKAGE_FILES)]:
                self._modules[posixpath.basename(path)].append((path, url))
            self._folders[folder].append(url)
        self.imports, self.links = cache(self._imports), cache(self._links)

    @cached_property
    def names(self) -> frozenset[str]:
        """Every word of the sources and their paths that could be an identifier."""
        found: set[str] = set()
        for url, page in self.pages.items():
            found.update(syntax.NAME.findall(" ".join([url, *(p.text for p in page)])))
            found.update(syntax.NAME.findall(" ".join({p.heading for p in page})))
        return frozenset(found)

    def passages(self, symbol: Symbol) -> list[Passage]:
        """Those of its members too."""
        return [p for p in self.pages.get(symbol.url, ()) if is_within(p.heading, symbol.name)]

    def files(self, path: str) -> list[str]:
        """Those whose paths end so."""
        return [url for url in self.pages if f"/{url}".endswith(f"/{path}")]

    def find(self, written: str) -> list[Symbol]:
        """What a name such as `Client.send`, `client.py:Client` or `src/client.py` stands for."""
        if files := self.files(written := written.strip("` ").removesuffix("()")):
            return [Symbol(url) for url in files]
        path, _, name = written.replace("::", ".").rpartition(":")
        name = name.strip()
        named = self._named.get(name.rpartition(".")[2], ())
        within = set(self.files(path)) if path else self.pages
        found = [each for each in named if each.url in within]
        return (
            [each for each in found if each.name == name]
            or [each for each in found if each.name.endswith(f".{name}")]
            or [each for each in found if name.endswith(f".{each.name}")]
        )

    def _imported(self, url: str, written: str, language: str) -> list[str]:
        folder = posixpath.dirname(url)
        if language == "go":  # a package is a folder, under a module path that may be any
            ends = [f for f in self._folders if f and written.endswith(f"/{posixpath.basename(f)}")]
            return [each for end in ends for each in self._folders[end] if "/" in written]
        parts = [part for part in re.split(r"\.|::", written) if part]
        if language == "python" and (dots := len(written) - len(written.lstrip("."))):
            return self._at(posixpath.join(folder, *[".."] * (dots - 1), *parts))
        if language == "rust":
            inner = parts[1:] if parts[:1] in (["crate"], ["self"], ["super"]) else []
            found = (self._ending(inner[:end]) for end in range(len(inner), 0, -1))
            files = next(filter(None, found), [])
            return sorted(files, key=lambda other: -len(posixpath.commonprefix([url, other])))[:1]
        if language in ("python", "java"):
            # A lone name is a package or a neighbour, and otherwise from the standard library.
            if len(parts) == 1:
                packages = [each for each in self._ending(parts) if each.endswith("/__init__.py")]
                return packages or self._at(posixpath.join(folder, written))
            return self._ending(parts)
        path = posixpath.splitext(written)[0] if is_parsed(written) else written
        return self._at(posixpath.join(folder, path)) if written.startswith(".") else []

    def _at(self, path: str) -> list[str]:
        path = posixpath.normpath(path)
        return [url for at, url in self._modules.get(posixpath.basename(path), ()) if at == path]

    def _ending(self, parts: Sequence[str]) -> list[str]:
        found = self._modules.get(parts[-1], ()) if parts else ()
        return [url for path, url in found if f"/{path}".endswith("/" + "/".join(parts))]

    def _imports(self, url: str) -> dict[str, Passage]:
        """The files of the repository that this one imports, each with the place."""
        found: dict[str, Passage] = {}
        language = syntax.language_of(url) or ""
        for passage in self.definitions.get(url, {}).get("", ()):
            for written in syntax.imports(passage.text, language) if passage.kind == "code" else ():
                for other in self._imported(url, written, language):
                    found.setdefault(other, passage)
        found.pop(url, None)
        return found

    def _meant(self, use: syntax.Use, url: str, inside: str) -> list[Symbol]:
        """The definitions that a name can stand for there. Types are not inferred."""
        folder, imported = posixpath.dirname(url), self.imports(url)
        shares_folder = url.endswith((".go", ".java"))
        seen = [
            each
            for each in self._named.get(use.name, ())
            if each.url == url
            or each.url in imported
            or (shares_folder and posixpath.dirname(each.url) == folder)
        ]
        own = [e for e in seen if e.url == url and "." in e.name]
        own = [e for e in own if is_within(inside, e.name.rpartition(".")[0])]
        if not use.owner:
            nested = [each for each in own if use.is_call and not url.endswith((".py", ".go"))]
            return [each for each in seen if "." not in each.name] or nested
        if use.owner in _SELF:
            return own or [each for each in seen if "." in each.name]
        others = [each for each in seen if each not in own]
        if exact := [each for each in seen if each.name == f"{use.owner}.{use.name}"]:
            return exact
        if len(others) < 2:
            return others
        # Of several methods of one name, those whose class the caller's own names
        around = self.passages(Symbol(url, inside.partition(".")[0]))
        around = around[:1] if use.owner == "super" else around
        named = {name for passage in around for name in syntax.NAME.findall(passage.text)}
        return [each for each in others if each.name.partition(".")[0] in named]

    def _uses(self, symbol: Symbol) -> Iterator[tuple[Symbol, Link]]:
        language = syntax.language_of(symbol.url) or ""
        for passage in self.passages(symbol):
            for use in syntax.uses(passage.text, language) if passage.kind == "code" else ():
                for target in self._meant(use, symbol.url, passage.heading):
                    link = Link("calls" if use.is_call else "uses", passage)
                    yield target, link
                    if "." in target.name:  # and so its class
                        owner = Symbol(target.url, target.name.rpartition(".")[0])
                        yield owner, Link("uses", passage)

    def _links(self, symbol: Symbol) -> dict[Symbol, Link]:
        """What a file imports, or what a definition calls and uses."""
        if not symbol.name:
            return {Symbol(url): Link("imports", p) for url, p in self.imports(symbol.url).items()}
        found: dict[Symbol, Link] = {}
        for target, link in sorted(self._uses(symbol), key=lambda pair: pair[1].relation):
            if target.url != symbol.url or not is_within(symbol.name, target.name):
                found.setdefault(target, link)
        return found

    def link(self, source: str, target: str) -> tuple[Link, Symbol] | None:
        """How the one name leads to the other, if the code bears that out."""
        targets = self.find(target)
        for symbol in self.find(source):
            for other in targets:
                if link := self.links(symbol).get(other):
                    return link, other
        return None
