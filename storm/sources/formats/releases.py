"""A changelog's entries, each under its release, and marked where a later release undid it."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence

from packaging.version import InvalidVersion, Version

from storm.core.records import OVERTAKEN, Passage
from storm.sources.formats.blocks import Block

RELEASE = "Release "  # opens the heading of each entry
RECENT = 6  # releases

_FILE = re.compile(r"change-?(?:log|s)|history|news|release", re.IGNORECASE)
_RELEASE = re.compile(r"\W*(?:[\w@/-]+[ @])?v?(\d+(?:\.\d+)+(?:[-.]?[a-z]+\.?\d*)?)\b", re.I)
_RULE = re.compile(r"([=~^*-])\1{2,}\s*")
_IDENTIFIER = re.compile(r"`([\w.$-]+)(?:=[^`]*|\(\))?`")
# Keep a Changelog's word for this kind of entry
_REMOVED = re.compile(r"(?<!be )\bremoved?\b", re.IGNORECASE)


def _releases(lines: Sequence[str]) -> dict[int, tuple[Version, str]]:
    """The version and the text of each heading that names a release, by its line."""
    found = {}
    for number, (line, below) in enumerate(zip(lines, [*lines[1:], ""], strict=True), 1):
        if (line.startswith("#") or _RULE.fullmatch(below)) and (named := _RELEASE.match(line)):
            try:
                found[number] = Version(named[1]), re.sub(r"\]\(\S*\)|[\[\]#]", "", line).strip()
            except InvalidVersion:
                continue
    return found


def _gone(entries: Iterable[tuple[Version, Block | Passage]]) -> dict[str, Version]:
    removed: dict[str, Version] = {}
    last_named: dict[str, Version] = {}
    for version, entry in entries:
        for name in _IDENTIFIER.findall(entry.text):
            last_named[name] = max(version, last_named.get(name, version))
        # Of several names the first is what went: the others are its owner or its successor.
        opening = entry.text.partition(". ")[0]
        if _REMOVED.search(f"{entry.heading.partition(OVERTAKEN)[0]} {opening}"):
            for name in _IDENTIFIER.findall(opening)[:1]:
                removed[name] = max(version, removed.get(name, version))
    # What a still later entry names has lost only a part, or has come back.
    return {name: version for name, version in removed.items() if version == last_named[name]}


def release_of(heading: str) -> Version | None:
    named = heading.startswith(RELEASE) and _RELEASE.match(heading.removeprefix(RELEASE))
    try:
        return Version(named[1]) if named else None
    except InvalidVersion:
        return None


def lately_removed(passages: Iterable[Passage]) -> dict[str, Version]:
    """Each name with the release that took it. An older name has often found a new use."""
    entries = [(version, each) for each in passages if (version := release_of(each.heading))]
    recent = sorted({version for version, _ in entries})[-RECENT:]
    return {name: version for name, version in _gone(entries).items() if version in recent}


def with_releases(blocks: Sequence[Block], text: str, file_name: str) -> Sequence[Block]:
    if not _FILE.match(file_name) or not (releases := _releases(text.split("\n"))):
        return blocks
    starts = list(releases)
    places = [bisect_left(starts, block.line or 0) for block in blocks]
    own = [releases[starts[place - 1]] if place else None for place in places]
    gone = _gone((release[0], block) for block, release in zip(blocks, own, strict=True) if release)

    def heading(block: Block, version: Version, title: str) -> str:
        is_own = bool(_RELEASE.match(block.heading))
        named = RELEASE + title + f": {block.heading}" * (not is_own and bool(block.heading))
        for name in _IDENTIFIER.findall(block.text):
            if version < gone.get(name, version):
                return f"{named}{OVERTAKEN}{gone[name]} removed `{name}`"
        return named

    return [
        block._replace(heading=heading(block, *release)) if release else block
        for block, release in zip(blocks, own, strict=True)
    ]
