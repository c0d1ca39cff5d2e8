"""The files that `storm init` starts a project with."""

from collections.abc import Iterator
from pathlib import Path

from storm.core.paths import shipped, write_atomic
from storm.core.settings import SETTINGS_FILE

STARTERS = Path(__file__).parent / "starters"
SKILLS = (".agents/skills", ".claude/skills")  # where coding agents look in a project


def scaffold(ci: bool, folders: list[str], skill: bool, plan: bool) -> Iterator[tuple[Path, bool]]:
    """Copy each file that isn't there yet. Gives every path, and whether it was written."""
    files = {SETTINGS_FILE: STARTERS / SETTINGS_FILE} if ci or plan or folders or not skill else {}
    if skill:
        files |= {Path(folder, "storm", "SKILL.md"): STARTERS / "SKILL.md" for folder in SKILLS}
    if ci:
        files |= {Path(".github/workflows", p.name): p for p in sorted(STARTERS.glob("*.yml"))}
    for folder in folders:
        files |= {Path(folder, p.name): p for p in sorted(shipped(folder).iterdir())}
    for path, original in files.items():
        if is_new := not (path.exists() or path.is_symlink()):
            write_atomic(path, original.read_bytes())
        yield path, is_new
