"""People's edits to a generated page, carried into its next version by a three-way merge."""

import re
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from storm.core.errors import StormError
from storm.pages.lock import fingerprint

OPEN, CLOSE = "<!-- storm:keep -->", "<!-- /storm:keep -->"
_MARK = re.compile(r"<!--\s*(/?)\s*storm:\s*keep\s*-->", re.IGNORECASE)


class Conflict(StormError):
    """A hand edit is in the way."""


class _Hunk(NamedTuple):
    """Lines that take the place of `start:end` of the last generated text."""

    start: int
    end: int
    lines: tuple[str, ...]
    line: int  # where they stand in their own text

    def collides(self, other: "_Hunk") -> bool:
        return self.start < other.end and other.start < self.end


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _mark(line: str) -> str:
    # Editors strip trailing spaces unasked, which is nobody's edit.
    return fingerprint(line.rstrip()) if line.strip() else ""


def fingerprints(text: str) -> tuple[str, ...]:
    return tuple(map(_mark, _lines(text)))


def _is_region(unit: str) -> bool:
    return bool(_MARK.match(unit.lstrip()))


def _units(text: str, output: str, base: Sequence[str] = ()) -> list[str]:
    """The lines of a page, with each marked region as one."""
    found: list[str] = []
    opened = 0
    for number, line in enumerate(_lines(text), 1):
        # A marker that was generated is an example in a code block.
        counts = opened or (_is_region(line) and _mark(line) not in base)
        marks = [mark[1] for mark in _MARK.finditer(line)] if counts else []
        if opened:
            found[-1] += f"\n{line}"
        else:
            found.append(line)
        if marks:
            opened = 0 if marks[-1] else opened or number
    if opened:
        raise Conflict(f"{output}, line {opened}: this {OPEN} is never closed. Add {CLOSE}.")
    return found


def _hunks(base: Sequence[str], lines: Sequence[str]) -> Iterator[_Hunk]:
    matcher = SequenceMatcher(None, base, [_mark(line) for line in lines], autojunk=False)
    for tag, start, end, first, last in matcher.get_opcodes():
        if tag != "equal":
            line = 1 + sum(1 + unit.count("\n") for unit in lines[:first])
            yield _Hunk(start, end, tuple(lines[first:last]), line)


def _is_marked(hunk: _Hunk) -> bool:
    written = [line for line in hunk.lines if line.strip()]
    return bool(written) and all(map(_is_region, written))


def unmarked(page: str, output: str) -> tuple[str, ...]:
    """The page's fingerprints without its regions. As a base, it gives up all other edits."""
    return tuple(_mark(unit) for unit in _units(page, output) if not _is_region(unit))


def merge(
    base: Sequence[str], page: str, generated: str, output: str, warn: Callable[[str], None]
) -> str:
    """`generated` with the edits that turned the text of fingerprints `base` into `page`."""
    current = _units(page, output, base)
    text = {_mark(line): line for line in [*_lines(generated), *current]} | {"": ""}
    ours = list(_hunks(base, _lines(generated)))
    edits = [edit for edit in _hunks(base, current) if all(edit[:3] != h[:3] for h in ours)]
    for edit in edits:
        hit = [hunk for hunk in ours if hunk.collides(edit)]
        if hit and not _is_marked(edit):
            raise Conflict(
                f"{output}, line {edit.line}: a hand edit conflicts with this update, so the page "
                f"is left as it is. Put the edit between lines that say {OPEN} and {CLOSE}, undo "
                "it, or give it up with --force."
            )
        if covered := [hunk for hunk in hit if edit.start <= hunk.start and hunk.end <= edit.end]:
            ours = [hunk for hunk in ours if hunk not in covered]
            warn(f"The marked region at line {edit.line} replaces text that has since changed.")
    merged: list[str] = []
    done = 0
    for hunk in sorted([*ours, *edits], key=lambda hunk: hunk[:2]):
        merged += [*(text[mark] for mark in base[done : hunk.start]), *hunk.lines]
        done = max(done, hunk.end)
    return "\n".join([*merged, *(text[mark] for mark in base[done:])]) + "\n"
