"""Files that were dropped on the start page. They wait in a draft until their run starts."""

import re
import time
from collections.abc import AsyncIterator
from pathlib import Path

from storm.core.errors import UsageError
from storm.core.hygiene import clean
from storm.core.paths import remove_folder
from storm.sources.files import list_files

FOLDER = "_uploads"  # no run's name has an underscore
MOST_BYTES, MOST_FILES = 100 * 2**20, 200  # of one run
LIMIT = f"{MOST_FILES} files and {MOST_BYTES >> 20} MB in all"
ABANDONED = 24 * 3600  # seconds


class Uploads:
    def __init__(self, runs_dir: Path) -> None:
        self._root = runs_dir / FOLDER
        for draft in self._root.glob("_*"):
            if time.time() - draft.stat().st_mtime > ABANDONED:
                remove_folder(draft)

    def of_run(self, name: str) -> Path:
        return self._root / name

    def draft(self, key: str) -> Path:
        if not re.fullmatch(r"[0-9a-f]{16}", key):
            raise UsageError("This form is not storm's. Open the start page again.")
        return self._root / f"_{key}"

    def files(self, key: str) -> list[Path]:
        return sorted(self.draft(key).glob("*"))

    def path(self, key: str, name: str) -> Path:
        name = re.sub(r'[<>:"/\\|?*\s]+', " ", clean(name)).strip(" .")
        if not name or len(name.encode()) > 200:
            raise UsageError("A file's name is empty or too long. Rename it.")
        return self.draft(key) / name

    async def take(self, key: str, name: str, size: int, data: AsyncIterator[bytes]) -> None:
        """`size` is what the browser has announced, so that too much is refused unread."""
        path, others = self.path(key, name), self.files(key)
        if path in others:
            raise UsageError(f"You have added a {path.name} already. Remove it, or rename one.")
        room = MOST_BYTES - sum(other.stat().st_size for other in others)
        too_much = UsageError(
            f"{path.name} is past the limit of {LIMIT}. For more, name their folder on the "
            "command line: storm research TOPIC -s FOLDER"
        )
        if size > room or len(others) >= MOST_FILES:
            raise too_much
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with path.open("wb") as file:
                async for chunk in data:
                    if (room := room - file.write(chunk)) < 0:
                        raise too_much
            if name.startswith(".") or path.name not in {
                found.name for found in list_files(str(path.parent))
            }:
                raise UsageError(f"{name} is a kind of file that storm never reads. Add documents.")
        except BaseException:
            path.unlink(missing_ok=True)
            raise
