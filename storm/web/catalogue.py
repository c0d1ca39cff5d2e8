"""Every run in the folder, kept in memory, and read again only when its files change."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from storm.core.errors import StormError
from storm.core.words import shorten
from storm.runs.folder import Run


class Entry(NamedTuple):
    name: str
    topic: str
    changed: float
    is_finished: bool = False
    opening: str = ""
    text: str = ""  # to search in
    damage: str = ""


class Catalogue:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._known: dict[str, tuple[int, Entry]] = {}

    def search(self, query: str = "") -> list[Entry]:
        """Those with every word in the topic, then in the article; the latest first."""
        known = {}
        with suppress(FileNotFoundError), os.scandir(self._folder) as items:
            for item in items:
                with suppress(OSError):  # no run, or one that is being deleted
                    stamp = os.stat(f"{item.path}/run.json").st_mtime_ns  # noqa: PTH116 (twice as quick)
                    old = self._known.get(item.name)
                    is_same = old and old[0] == stamp
                    known[item.name] = old if old and is_same else (stamp, _entry(item, stamp))
        self._known, wanted = known, query.casefold().split()
        found = [entry for _, entry in known.values() if all(w in entry.text for w in wanted)]
        return sorted(
            found, key=lambda e: (not all(w in e.topic.casefold() for w in wanted), -e.changed)
        )


def _entry(item: os.DirEntry[str], stamp: int) -> Entry:
    folder, changed = Path(item.path), stamp / 1e9
    try:
        record = Run(folder).record
    except StormError as error:  # one damaged run must not hide the others
        return Entry(item.name, item.name, changed, text=item.name, damage=str(error))
    text = ""
    with suppress(FileNotFoundError):
        text = (folder / "article.md").read_text("utf-8", "replace").partition("\n## References")[0]
    prose = (line for line in text.splitlines() if line[:1].isalnum() and line.endswith("]"))
    opening = shorten(next(prose, "").rstrip("[]0123456789").replace("\\", ""), 32)
    is_finished = set(record.stages.values()) == {"done"}
    return Entry(
        item.name, record.topic, changed, is_finished, opening, f"{record.topic} {text}".casefold()
    )
