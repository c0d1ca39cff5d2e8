"""The YAML block at the top of a note or a saved page."""

import re

import yaml

from storm.core.errors import SourceError
from storm.sources.formats.blocks import Reading

MAX_CHARACTERS = 20_000
# Without a first key, a leading `---` is only a horizontal rule.
_BLOCK = re.compile(
    r"\s*---[ \t]*\n(?=(?:[ \t]*\n|#.*\n)*[\"']?[\w -]{1,40}[\"']?:)"
    r"((?:.*\n)*?)(?:---|\.\.\.)[ \t]*$",
    re.M,
)
# The base loader builds only strings, lists and tables, so `title: 1984` stays text.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def split_front_matter(text: str) -> tuple[dict[str, str], str]:
    """The text fields by lower-case name, and the body with its line numbers unchanged."""
    match = _BLOCK.match(text)
    if not match:
        return {}, text
    if len(match[1]) > MAX_CHARACTERS:
        raise SourceError(f"its front matter is over {MAX_CHARACTERS:,} characters. Shorten it.")
    try:
        table = yaml.load(match[1], _LOADER)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f" near line {mark.line + 2}" if mark else ""
        raise SourceError(
            f"its front matter is not valid YAML{place}. "
            "Correct it; a value that holds a colon needs quotes."
        ) from error
    if not isinstance(table, dict):
        return {}, text
    fields = {key.lower(): value.strip() for key, value in table.items() if isinstance(value, str)}
    return fields, "\n" * match[0].count("\n") + text[match.end() :]


def labelled(reading: Reading, fields: dict[str, str], body: str) -> Reading:
    """`reading` under the title, address and date of its front matter."""
    date = next(filter(None, map(fields.get, ("date", "published", "pubdate"))), "")
    return reading._replace(
        title=fields.get("title") or reading.title,
        url=fields.get("url", ""),
        date=date,
        top=body[:200_000].split("\n"),
    )
