"""A repository as a model sees it: a map of its files, and the passages behind a name on it."""

import posixpath
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from storm.core.records import Passage
from storm.core.words import shorten
from storm.retrieval.repository import Repository, Symbol, is_parsed
from storm.sources.formats.releases import RELEASE

MOST_NAMES = 30  # in one list
IN_FULL = 0.55  # of the map: the rest has only files and their top names


def _some(names: Sequence[str], most: int, between: str = ", ") -> str:
    return between.join([*names[:most], *["…"] * (len(names) > most)])


def _contents(repository: Repository, url: str, in_full: bool) -> str:
    if not is_parsed(url):
        headings = (p.heading.partition(": ")[0] for p in repository.pages[url] if p.heading)
        shown = [shorten(heading, 5) for heading in dict.fromkeys(headings)]
        return (
            _some(shown, 4 if shown[-1].startswith(RELEASE) else 10, "; ")
            if shown and in_full
            else ""
        )
    members: dict[str, list[str]] = {}
    sizes = Counter[str]()
    for name, passages in repository.definitions[url].items():
        top, _, member = name.partition(".")
        is_listed = in_full and member and (member == "__init__" or not member.endswith("__"))
        members.setdefault(top, []).extend([member] * bool(is_listed))
        sizes[top] += sum(len(passage.text) for passage in passages)
    largest = [top for top, _ in sizes.most_common() if len(top) > 1 and top != "__all__"][
        : MOST_NAMES if in_full else 4
    ]
    return ", ".join(
        top + f"({_some(held, MOST_NAMES, ' ')})" * bool(held)
        for top, held in members.items()
        if top in largest
    )


def by_importance(repository: Repository) -> list[str]:
    """Files that are near the top, that many import, and that are long, come first."""
    imported = Counter(other for url in repository.definitions for other in repository.imports(url))

    def weight(url: str) -> float:
        size = sum(len(passage.text) for passage in repository.pages[url])
        return float((1 + imported[url]) ** 0.5 * size**0.5 / (1 + url.count("/")))

    return sorted(repository.pages, key=lambda url: -weight(url))


def outline(repository: Repository, first: Sequence[str], size: int) -> list[str]:
    """A line for each file, in about `size` characters. The `first` files get the most room."""
    lines: dict[str, str] = {}
    used, rest = 0, Counter[str]()
    for url in dict.fromkeys([*first, *by_importance(repository)]):
        if used > size:
            rest[posixpath.dirname(url) or "."] += 1
            continue
        contents = _contents(repository, url, used < IN_FULL * size)
        lines[url] = url + f": {contents}" * bool(contents)
        used += len(lines[url])
    more = [f"{folder}/: {count} more files" for folder, count in rest.most_common(20)]
    return [*(lines[url] for url in sorted(lines)), *sorted(more)]


def _twins(repository: Repository) -> list[tuple[str, str]]:
    """Files with one path below two folders, if most of a folder's files have such a twin."""
    paths = [url.split("/") for url in repository.definitions]
    depth = len(posixpath.commonprefix(paths)) if paths else 0
    roots: dict[str, dict[str, str]] = {}
    for path in (path for path in paths if len(path) > depth + 1):
        roots.setdefault(path[depth], {})["/".join(path[depth + 1 :])] = "/".join(path)
    if len(roots) != 2:
        return []
    one, other = roots.values()
    shared = [(one[path], other[path]) for path in one if path in other]
    return shared if 2 * len(shared) > max(len(one), len(other)) else []


def differences(repository: Repository) -> Iterator[str]:
    """Where the sources hold two versions of the code, the definitions in which they differ."""

    def code(url: str) -> Mapping[str, list[str]]:
        named = repository.definitions[url].items()
        return {n: [p.text for p in held if p.kind == "code"] for n, held in named if n}

    for one, other in _twins(repository):
        old, new = code(one), code(other)
        groups = {
            "changed": [name for name in old if name in new and old[name] != new[name]],
            "only in the first": [name for name in old if name not in new],
            "only in the second": [name for name in new if name not in old],
        }
        if said := [f"{how}: {_some(names, 12)}" for how, names in groups.items() if names]:
            yield f"{one} and {other} differ; {'; '.join(said)}"


def _glance(repository: Repository, url: str, most: int) -> list[Passage]:
    """What a file says of itself, and the openings of its largest definitions."""
    held = repository.definitions[url]
    tops = [name for name in held if name and "." not in name] or list(held)
    tops.sort(key=lambda name: -len(repository.passages(Symbol(url, name))))
    said = [passage for passage in held.get("", ()) if passage.kind != "code"][:1]
    return [*said, *(p for name in tops[: most - len(said)] for p in held[name][:2])]


def opened(repository: Repository, written: str) -> list[list[Passage]]:
    """For each thing of that name its passages, those that matter most first.

    The name is a definition's, a file's, a folder's, or `path#heading` for a part of a document.
    """
    path, _, heading = written.partition("#")
    if heading and (documents := repository.files(path.strip())):
        wanted = heading.strip("… ").casefold()
        parts = (
            [p for p in repository.pages[u] if wanted in p.heading.casefold()] for u in documents
        )
        return list(filter(None, parts))
    if symbols := repository.find(written):
        return [
            list(dict.fromkeys([*_glance(repository, url, 6), *repository.pages[url]]))
            if is_parsed(url) and not name
            else list(repository.passages(Symbol(url, name)))
            for url, name in symbols[:3]
        ]
    folder = f"/{written.strip('`/. ')}/".replace("//", "/")
    inside = [u for u in by_importance(repository) if is_parsed(u) and folder in f"/{u}"]
    return [_glance(repository, url, 1) for url in inside[:24]]
