"""A page's lock: what it was made from and what it says. One file a page, so branches merge."""

import hashlib
import re
from base64 import urlsafe_b64encode
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import orjson
from pydantic import Field, PositiveInt, ValidationError

from storm.core.errors import UsageError
from storm.core.paths import write_atomic
from storm.core.records import Persona, Record
from storm.core.tree import Article
from storm.pages.config import LOCKS

FORMAT = 2  # of a page's lock, whose article has kinds of block that format 1 lacks
FOUND = "search:"  # stands in `Lock.sources` for the pages that searches found


def fingerprint(text: str, length: int = 6) -> str:
    return urlsafe_b64encode(hashlib.sha256(text.encode()).digest())[:length].decode()


class Seen(Record):
    """One file or web page as it was when the page last took it into account."""

    hash: str
    quotes: str = ""  # the fingerprint of each, in order, by which new ones are told from old
    url: str | None = None  # where it is cited, if not by its name
    etag: str | None = None
    last_modified: str | None = None


Sources = dict[str, dict[str, Seen]]  # by source, then by file or address


class Written(Record):
    """All the lock that the index needs."""

    format: Literal[1, 2] = 1
    lines: tuple[str, ...]  # fingerprints of the generated text, by which hand edits are found


class Lock(Written):
    format: Literal[1, 2] = 2
    research: dict[str, Any]  # settings that shape the text
    layout: dict[str, Any]  # settings that only take a new rendering
    links: dict[str, str]  # to the other pages that this one names
    sources: Sources
    keyword: str | None = None  # of a large source, only files with this word are followed
    checked: Annotated[str, Field(pattern=r"^\d{4}-\d\d-\d\d$")] | None = None  # remote sources
    commits: dict[str, str] | None = None  # by cited file, the commit that its links go to
    personas: tuple[Persona, ...]
    numbers: dict[str, PositiveInt]
    article: dict[str, Any]  # kept as JSON, because freshness has no time to build the tree

    @property
    def named(self) -> set[str]:
        return self.sources.keys() - {FOUND}

    def tree(self, output: str) -> Article:
        try:
            return Article.model_validate(self.article)
        except ValidationError:
            raise _damaged(output, "is corrupt") from None

    def texts(self) -> Iterator[str]:
        nodes: list[Any] = [self.article]
        while nodes:
            if isinstance(node := nodes.pop(), list):
                nodes += node
            elif isinstance(node, dict):
                if "citations" not in node:
                    nodes += node.values()
                elif "text" in node:
                    yield str(node["text"])


def stored(article: Article) -> dict[str, Any]:
    """The tree without what differs between machines, or moves when a line is added above.

    A range of lines stays, since the page links to it.
    """

    def steady(node: Any) -> Any:
        if isinstance(node, dict):
            moving = () if "last_line" in node else ("line",)
            return {key: steady(value) for key, value in node.items() if key not in moving}
        return [steady(item) for item in node] if isinstance(node, list) else node

    models = {
        stage: re.sub(r"(?<=local:)(?:[/~]|[A-Za-z]:).*[/\\](?=.)", "", name)
        for stage, name in article.models.items()
    }
    kept = article.model_copy(update={"format": 2, "models": models, "contradictions": ()})
    return dict(steady(kept.model_dump(mode="json", exclude_none=True)))


def lock_path(output: str) -> Path:
    return LOCKS / f"{output}.json"


def _damaged(output: str, how: str, fix: str = "Restore it from git") -> UsageError:
    return UsageError(
        f"{lock_path(output).as_posix()} {how}. {fix}, or start the page afresh with "
        f"`storm build --force {output}`."
    )


Kind = TypeVar("Kind", bound=Written)


def read_lock(output: str, kind: type[Kind]) -> Kind | None:
    try:
        data = lock_path(output).read_bytes().removeprefix(b"\xef\xbb\xbf")
    except FileNotFoundError:
        return None
    except OSError as error:
        raise _damaged(output, f"can't be read: {error.strerror}") from None
    try:
        value = orjson.loads(data)
        version = value.get("format") if isinstance(value, dict) else None
        if isinstance(version, int) and version > FORMAT:
            raise _damaged(output, "was written by a newer storm", "Upgrade storm")
        return kind.model_validate(value)
    except (orjson.JSONDecodeError, ValidationError):
        if re.search(rb"^(<{7}|={7}|>{7})", data, re.MULTILINE):
            fix = "Take the page and its lock from one side of the merge and run `storm build`"
            raise _damaged(output, "has merge markers", fix) from None
        raise _damaged(output, "is corrupt") from None


def write_lock(output: str, lock: Written) -> None:
    options = orjson.OPT_INDENT_2 | orjson.OPT_SORT_KEYS | orjson.OPT_APPEND_NEWLINE
    value = lock.model_dump(mode="json", exclude_none=True)
    write_atomic(lock_path(output), orjson.dumps(value, option=options), locked=True)
