"""The pages that storm.toml lists, each with the settings in force for it."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from storm.core.errors import UsageError
from storm.core.records import Record
from storm.core.settings import SETTINGS_FILE, Settings, load, read_toml, validate
from storm.core.urls import is_web, without_secrets
from storm.workflows.file import read_workflow

LOCKS = Path("storm.lock")
# All pages draw on one model, so these can't differ between them.
SHARED = ("concurrency", "requests_per_minute", "max_tokens", "max_cost")
RELATED = 12  # pages, at most

_REMOTE = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+:.*|.*#\d+", re.DOTALL)
_AGE = re.compile(r"(\d+) *(d|days?|w|weeks?)", re.IGNORECASE)


def _days(age: object) -> object:
    if not isinstance(age, str) or age.isdecimal():
        return age
    if not (written := _AGE.fullmatch(age.strip())):
        raise ValueError('write a number of days, or "10d" or "2w"')
    return int(written[1]) * (7 if written[2][0] in "wW" else 1)


class Rules(Record):
    """What `[build]` sets for every page, and a page for itself."""

    base_url: Annotated[str, Field(pattern=r"^https?://[^\s/]\S*$")] | None = None
    max_age: Annotated[int, BeforeValidator(_days), Field(ge=0)] = 30
    min_words: Annotated[int, Field(ge=0)] | None = None
    min_sources: Annotated[int, Field(ge=0)] | None = None
    max_dropped: Annotated[float, Field(ge=0, le=1)] | None = None
    max_lost: Annotated[float, Field(ge=0, le=1)] | None = None  # a half, where it is not set


class _Build(Rules):
    index: str | None = None
    index_title: str = "Index"


class _Entry(Rules, Settings):
    topic: Annotated[str, Field(pattern=r"\S", max_length=1000)]
    output: str
    about: Annotated[str, Field(max_length=1000)] = ""


@dataclass(frozen=True)
class Page:
    topic: str
    output: str  # from the project's folder, with forward slashes
    settings: Settings
    rules: Rules
    local: tuple[str, ...]  # those of `settings.sources` that are files, folders or globs
    about: str = ""  # what it holds, in a line
    place: int = 0  # in storm.toml

    @property
    def remote(self) -> dict[str, str]:
        """The other sources as they were typed, by the name that is safe to store."""
        return {without_secrets(uri): uri for uri in self.settings.sources if uri not in self.local}

    @property
    def searches(self) -> bool:
        return bool(self.settings.retrievers or not self.settings.sources)


@dataclass(frozen=True)
class Project:
    settings: Settings
    pages: tuple[Page, ...]  # by output
    index: str | None
    index_title: str

    @property
    def outputs(self) -> list[str]:
        return [page.output for page in self.pages] + ([self.index] if self.index else [])

    @cached_property
    def _wikis(self) -> dict[frozenset[str], list[Page]]:
        wikis: dict[frozenset[str], list[Page]] = {}
        for page in sorted((page for page in self.pages if page.about), key=lambda p: p.place):
            wikis.setdefault(frozenset(page.settings.sources), []).append(page)
        return wikis

    def related(self, page: Page) -> list[Page]:
        """The pages that say what they hold of the same sources, and so share them out."""
        others = self._wikis[frozenset(page.settings.sources)] if page.about else []
        return [other for other in others[: RELATED + 1] if other is not page][:RELATED]

    def select(self, names: Sequence[str], shard: str | None) -> tuple[list[Page], bool]:
        """The pages that a call asks for, and whether the index falls to it."""
        part = re.fullmatch(r"(\d{1,6})/(\d{1,6})", shard or "1/1")
        if not part or not 1 <= int(part[1]) <= int(part[2]):
            raise UsageError(f"--shard {shard} is wrong. Write I/N with I from 1 to N, as in 2/4.")
        wanted = {_relative(name) for name in names if name}
        if unknown := sorted(wanted - set(self.outputs)):
            raise UsageError(f"No page in {SETTINGS_FILE} has the output {unknown[0]}. Check it.")
        pages = [page for page in self.pages if page.output in wanted or not wanted]
        has_index = bool(self.index) and part[1] == "1" and (self.index in wanted or not wanted)
        return pages[int(part[1]) - 1 :: int(part[2])], has_index


def _relative(path: str) -> str:
    return Path(os.path.relpath(os.path.expanduser(path))).as_posix()  # noqa: PTH111


def _is_local(uri: str) -> bool:
    return not is_web(uri) and (not _REMOTE.fullmatch(uri) or os.path.exists(uri))  # noqa: PTH110


def _output(written: str, where: str) -> str:
    if not written.lower().endswith((".md", ".markdown")) or not written.isprintable():
        raise UsageError(f"{where} must name a Markdown file, such as wiki/page.md.")
    output = _relative(written.replace("\\", "/"))
    real, home = Path(os.path.realpath(output)), Path.cwd()
    if output.startswith("../") or not real.is_relative_to(home):
        raise UsageError(f"{where} is {written}, which is outside the project. Put it inside.")
    if real.relative_to(home).parts[0].lower() in (".git", LOCKS.name):
        raise UsageError(f"{where} is {written}, which is no folder for pages. Choose another.")
    return output


def _page(table: Any, number: int, shared: Settings, rules: Rules, above: set[str]) -> Page:
    name = table.get("output") or table.get("topic") if isinstance(table, dict) else None
    where = f"{SETTINGS_FILE}, page {number}" + (f" ({name})" if name else "")
    entry = validate(_Entry, table, where)
    own = entry.model_dump(exclude_unset=True)
    for key in SHARED:
        if key in own:
            raise UsageError(f"{where}: all pages share '{key}'. Set it at the top of the file.")
    values = shared.model_dump(exclude_unset=True)
    if "model" in own and "models" not in above:
        values.pop("models", None)
    values |= {k: v for k, v in own.items() if k in Settings.model_fields and k not in above}
    # Memory and the vault are one person's, so a page reads only a vault that it names itself.
    uris = [*values.get("sources", ()), *filter(None, [entry.vault])]
    if workflow := values.get("workflow"):
        uris += [uri for phase in read_workflow(Path(workflow)) for uri in phase.sources]
    if not all(uri.strip() for uri in uris):
        raise UsageError(f"{where}: 'sources' holds an empty name. Give a file, folder or URL.")
    local = {uri: _relative(uri) for uri in uris if _is_local(uri)}
    values["sources"] = tuple(dict.fromkeys(local.get(uri, uri) for uri in uris))
    return Page(
        topic=" ".join(entry.topic.split()),
        output=_output(entry.output, f"{where}: 'output'"),
        settings=validate(Settings, values | {"vault": None, "remember": False}, where),
        rules=Rules(**{key: own.get(key, getattr(rules, key)) for key in Rules.model_fields}),
        local=tuple(dict.fromkeys(local.values())),
        about=" ".join(entry.about.split()),
        place=number,
    )


def load_project(flags: Mapping[str, object]) -> Project:
    """The project in the working folder. Whatever is wrong with its file is refused here."""
    if not SETTINGS_FILE.exists():
        raise UsageError(f"There is no {SETTINGS_FILE} in this folder. `storm init` writes one.")
    shared, file = load(flags), read_toml(SETTINGS_FILE)
    build = validate(_Build, file.get("build", {}), f"{SETTINGS_FILE}, [build]")
    if not isinstance(tables := file.get("pages"), list) or not tables:
        raise UsageError(
            f"{SETTINGS_FILE} lists no pages. Add a [[pages]] table with a topic and an output."
        )
    # As `load` ranks them, but without reading the file again for each page.
    above = {
        key
        for key in Settings.model_fields
        if flags.get(key) is not None or os.environ.get(f"STORM_{key.upper()}")
    }
    above |= {"models"} if "model" in above else set()
    pages = [_page(table, n, shared, build, above) for n, table in enumerate(tables, 1)]
    index = _output(build.index, f"{SETTINGS_FILE}, [build]: 'index'") if build.index else None
    owners = {os.path.realpath(index).casefold(): "the index"} if index else {}
    for number, page in enumerate(pages, 1):
        # On macOS and Windows, names that differ in case are one file.
        owner = f"page {number} ({page.topic})"
        if (first := owners.setdefault(os.path.realpath(page.output).casefold(), owner)) != owner:
            raise UsageError(
                f"{SETTINGS_FILE}: {first} and {owner} have one 'output', {page.output}. "
                "Give each its own."
            )
    pages.sort(key=lambda page: page.output)
    return Project(shared, tuple(pages), index, build.index_title)
