import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.mocks import zephyr


class Wiki:
    """A project in the working folder, by default with one page on the sample documents."""

    page = Path("wiki/zephyr.md")
    lock = Path("storm.lock/wiki/zephyr.md.json")

    def __init__(self):
        zephyr.write()
        self.configure()

    def configure(self, *pages: dict, top: str = "") -> None:
        usual = {"topic": zephyr.TOPIC, "output": str(self.page), "sources": ["docs/"]}
        tables = [
            "[[pages]]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in (usual | page).items())
            for page in pages or [{}]
        ]
        Path("storm.toml").write_text("\n".join(["max_perspectives = 1", top, *tables]))

    @staticmethod
    def edit(path, old: str, new: str) -> None:
        text = Path(path).read_text()
        assert old in text
        Path(path).write_text(text.replace(old, new))

    def lines(self) -> list[str]:
        return self.page.read_text().splitlines()

    def line(self, word: str) -> str:
        [line] = [line for line in self.lines() if word in line]
        return line

    @staticmethod
    def restore(files: dict[str, bytes], root=".") -> None:
        for name, data in files.items():
            Path(root, name).parent.mkdir(parents=True, exist_ok=True)
            Path(root, name).write_bytes(data)

    @staticmethod
    def git(*arguments: str) -> None:
        who = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
        subprocess.run(["git", *who, *arguments], check=True, capture_output=True)

    @staticmethod
    def files(root=".") -> dict[str, bytes]:
        """All that would be committed."""
        paths = (path.relative_to(root) for path in Path(root).rglob("*") if path.is_file())
        return {
            str(path): (root / path).read_bytes()
            for path in paths
            if path.parts[0] not in ("runs", ".git")
        }


@pytest.fixture
def wiki(model):
    return Wiki()


_committed: dict[str, bytes] = {}


@pytest.fixture
def built(wiki, storm, model):
    """A clone of the built project: no runs/ and no cache. It is built once for all tests."""
    if not _committed:
        outcome = storm("build")
        assert outcome.code == 0, outcome.err
        _committed.update(wiki.files())
        shutil.rmtree("runs")
        model.requests.clear()
    wiki.restore(_committed)
    return wiki
