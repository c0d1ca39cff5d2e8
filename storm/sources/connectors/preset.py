"""A preset: which tools of an MCP server read a source, and how their replies become text."""

import re
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from storm.core.errors import UsageError
from storm.core.records import Record
from storm.core.settings import read_toml, validate

_FOLDER = Path(__file__).parent / "presets"
SHIPPED = tuple(sorted(path.stem for path in _FOLDER.glob("*.toml")))


class Call(Record):
    """One tool, called for every page. Later templates find the list of its items under `name`."""

    name: str
    tool: str  # never a template, so that neither a reply nor a source's name can choose it
    arguments: dict[str, Any] = Field(default_factory=dict)
    each: str = "{{ [none] }}"
    when: str = "{{ true }}"
    reply: Literal["json", "yaml", "csv", "text", "file"] = "json"
    error: str = ""
    absent: str | None = None  # words of an error that only means that there is nothing to read
    items: str = "{{ reply }}"
    next: str = ""


class Text(Record):
    """The templates that make a cited text of each item."""

    each: str
    when: str = "{{ true }}"
    url: str
    title: str
    text: str
    date: str = ""
    heading: str = ""
    media_type: str = "text/markdown"


class Read(Record):
    """One kind of source. The named groups of its patterns are the templates' first variables."""

    names: tuple[re.Pattern[str], ...] = ()
    links: tuple[re.Pattern[str], ...] = ()
    values: dict[str, Any] = Field(default_factory=dict)
    calls: tuple[Call, ...]
    texts: tuple[Text, ...]


class Preset(Record):
    format: Literal[1]
    usage: str = "Its preset lists the names that it takes."
    sign_in: str = "Check the server's credentials in storm.toml."
    example: str = ""
    public: bool = False  # its links can be read as web pages where no server is configured
    reads: tuple[Read, ...]

    def read_for(self, target: str, link: bool) -> tuple[Read, dict[str, str | None]] | None:
        for read in self.reads:
            patterns = (*read.names, *read.links)
            absent = dict.fromkeys(group for pattern in patterns for group in pattern.groupindex)
            for pattern in read.links if link else read.names:
                if found := pattern.fullmatch(target):
                    return read, absent | found.groupdict()
        return None


def load(name: str) -> Preset:
    """A shipped preset by its name, or the user's own by its path."""
    path = _FOLDER / f"{name}.toml" if name in SHIPPED else Path(name)
    if not path.is_file():
        raise UsageError(
            f"There is no preset '{name}'. In storm.toml, set the server's `preset` to a "
            f"preset file or to one of {', '.join(SHIPPED)}."
        )
    return validate(Preset, read_toml(path), str(path))
