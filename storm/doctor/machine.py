"""The checks that contact nothing: the install, its extras and the disk."""

import os
import platform
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

from storm.core.extras import MODULES, installed
from storm.core.paths import cache_dir, data_dir, shipped
from storm.core.settings import Settings
from storm.doctor.check import Check

DISTRIBUTION = "storm-research"
REINSTALL = "In a clone of storm, run: pip install ."
LEAST_FREE = 10**8  # bytes, which hold a large run
_EXTRA_FOR_FORMAT = {"pptx": "slides", "pdf": "pdf"}


def _version(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None


def _faults() -> Iterator[str]:
    if not _version(DISTRIBUTION):
        yield "storm is not installed"
        return
    for wanted in map(Requirement, metadata.requires(DISTRIBUTION) or ()):
        if wanted.marker and not wanted.marker.evaluate({"extra": ""}):
            continue
        if not (found := _version(wanted.name)):
            yield f"{wanted.name} is missing"
        elif not wanted.specifier.contains(found, prereleases=True):
            yield f"{wanted.name} is {found}, and storm needs {wanted.specifier}"
    for folder in ("personas", "templates"):
        if not shipped(folder).is_dir():
            yield f"its {folder} are missing"


def install() -> Check:
    if faults := list(_faults()):
        return Check(name="install", state="broken", message=f"{'; '.join(faults)}. {REINSTALL}")
    with closing(sqlite3.connect(":memory:")) as database:
        try:
            database.execute("CREATE VIRTUAL TABLE probe USING fts5(text)")
        except sqlite3.OperationalError:
            message = "This Python's SQLite lacks FTS5, which indexes sources. Use another Python."
            return Check(name="install", state="broken", message=message)
    where = f"Python {platform.python_version()}, {platform.system()} {platform.machine()}"
    return Check(name="install", state="ok", message=f"storm {_version(DISTRIBUTION)} on {where}.")


def extras(settings: Settings) -> Iterator[Check]:
    """The embedded model's need of `local` is the model check's to tell."""
    needs = {
        extra: f"The format {f}" for f, extra in _EXTRA_FOR_FORMAT.items() if f in settings.formats
    }
    if settings.checker == "entailment" or settings.embeddings == "on":
        needs["local"] = "The setting `checker` or `embeddings`"
    if settings.servers or "mcp" in settings.retrievers:
        needs["mcp"] = "An MCP server"
    for extra in MODULES:
        name = f"extra {extra}"
        fix = f'in a clone of storm, run: pip install ".[{extra}]"'
        if installed(extra):
            yield Check(name=name, state="ok", message="Installed.")
        elif extra in needs:
            yield Check(name=name, state="broken", message=f"{needs[extra]} needs it, so {fix}")
        else:
            yield Check(name=name, state="off", message=f"Not installed. To add it, {fix}")


def disk(settings: Settings, to_download: tuple[int, int]) -> Iterator[Check]:
    """`to_download` is the bytes still to come into the model hub's cache, and into storm's."""
    yield _folder("runs", Path(settings.runs_dir), "runs_dir", 0)
    yield _folder("data", data_dir(), "STORM_DATA_DIR", 0)
    hub, converted = to_download
    if not hub:
        yield _folder("cache", cache_dir(), "STORM_CACHE_DIR", 0)
        return
    from huggingface_hub.constants import HF_HUB_CACHE

    if len({_nearest(each).stat().st_dev for each in (cache_dir(), Path(HF_HUB_CACHE))}) == 1:
        hub = converted = hub + converted
    yield _folder("cache", cache_dir(), "STORM_CACHE_DIR", converted)
    yield _folder("downloads", Path(HF_HUB_CACHE), "HF_HOME", hub)


def _nearest(folder: Path) -> Path:
    """The folder, or else the one in which it would be made."""
    folder = folder.absolute()
    return next(filter(os.path.exists, (folder, *folder.parents)), folder)


def _folder(label: str, folder: Path, setting: str, coming: int) -> Check:
    name, fix = f"disk {label}", f"or set {setting} to another folder."
    try:
        with tempfile.TemporaryFile(dir=_nearest(folder)):
            free = shutil.disk_usage(_nearest(folder)).free
    except OSError as error:
        message = f"Can't write to {folder}: {error.strerror}. Check its permissions, {fix}"
        return Check(name=name, state="broken", message=message)
    has = f"{folder} has {free / 1e9:.1f} GB free"
    if free < (needed := coming + LEAST_FREE):
        message = f"{has}, and needs {needed / 1e9:.1f} GB. Free some space, {fix}"
        return Check(name=name, state="broken", message=message)
    return Check(name=name, state="ok", message=f"{has}.")
