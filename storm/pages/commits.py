"""Links to lines go to a commit, where the lines stay what they were when the page cited them."""

import re
import subprocess
from collections.abc import Collection, Mapping
from functools import cache

from storm.render import links

# As GitHub and GitLab address a branch's files
_BRANCH = re.compile(r"(.*?/blob)/.+")


def _git(*arguments: str) -> str | None:
    """None outside a repository, or without git."""
    try:
        done = subprocess.run(["git", *arguments], capture_output=True, check=True, timeout=60)
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.decode(errors="replace").removesuffix("\n")


class Commits:
    def __init__(self) -> None:
        self._git = cache(_git)

    def of(self, base: str | None, files: Collection[str]) -> dict[str, str]:
        """The checked-out commit, for each of the files that is just as that commit has it."""
        if not (files and base and _BRANCH.fullmatch(base)):
            return {}
        if not (head := self._git("rev-parse", "--verify", "HEAD")):
            return {}
        changed = self._git("diff", "--name-only", "--relative", "-z", "HEAD") or ""
        clean = {*(self._git("ls-files", "-z") or "").split("\0")} - {*changed.split("\0")}
        prefix = self._git("rev-parse", "--show-prefix") or ""
        return {name: f"{head}/{prefix}".rstrip("/") for name in files if name in clean}


def link_under(base: str, commits: Mapping[str, str]) -> links.Link:
    branch = _BRANCH.fullmatch(base)

    def link(url: str) -> str:
        pinned = branch and url in commits and f"{branch[1]}/{links.as_given(commits[url])}"
        return links.under(pinned or base)(url)

    return link
