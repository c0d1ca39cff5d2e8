"""Text as Markdown that shows that text, both on GitHub and in mkdocs, escaped only where needed.

Python-Markdown, which mkdocs uses, knows fewer backslash escapes than GitHub, hence the entities.
"""

import re
from collections.abc import Callable

from storm.render.text import spans

_ACTIVE = re.compile(
    r"""[\\`\[\]]
    | (?<![ ])\* | \*(?![ ])
    | (?<![^\W_])_ | _(?![^\W_])
    | <(?![ ])
    | &(?=\#|\w+;)
    | (?<![ (])~ | ~(?!\w)""",
    re.VERBOSE,
)
_OPENS_A_BLOCK = re.compile(r"^[#>+=|:-]|^(\d+)([.)])(?= |$)")
_ENTITIES = {"<": "&lt;", "&": "&amp;", "~": "&#126;", "=": "&#61;", "|": "&#124;", ":": "&#58;"}
# GitHub would turn an address that a source's text holds into a link.
_ADDRESS = re.compile(r"((?<![^\W_])(?:https?://|www\.)[!#-;=?-_a-{}~]*[\w/])", re.ASCII | re.I)


def _escaped(character: str) -> str:
    return _ENTITIES.get(character, f"\\{character}")


def literal(text: str) -> str:
    """Prose in which no character is markup."""
    return _ACTIVE.sub(lambda match: _escaped(match[0]), text)


def _code(text: str, in_table: bool) -> str:
    # The two dialects disagree on a pipe between backticks in a table.
    return f"<code>{literal(text)}</code>" if in_table and "|" in text else f"`{text}`"


def inline(text: str, prose: Callable[[str], str] = literal, in_table: bool = False) -> str:
    """One line that may open a paragraph or list item. `prose` escapes what isn't code."""
    parts: list[str] = []
    for span in spans(text):
        for index, part in enumerate([span.text] if span.code else _ADDRESS.split(span.text)):
            if not part:
                continue
            written = _code(part, in_table) if span.code or index % 2 else prose(part)
            touching = written.startswith("`") and parts and parts[-1].endswith("`")
            parts.append(f"<code>{literal(part)}</code>" if touching else written)
    joined = "".join(parts)
    if in_table:
        return joined.replace("|", _ENTITIES["|"])
    return _OPENS_A_BLOCK.sub(lambda m: (m[1] or "") + _escaped(m[2] or m[0]), joined)


def cell(text: str) -> str:
    return inline(text, in_table=True)


def heading(text: str) -> str:
    return re.sub(r"(?<!^\\)#$", r"\\#", inline(text))


def link(label: str, href: str, title: str = "") -> str:
    """`label`, which is Markdown already, as a link to `href` if there is one."""
    target = href.replace("(", "%28").replace(")", "%29") + (f' "{title}"' if title else "")
    return f"[{label}]({target})" if href else label


def fenced(code: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language}\n{code}\n{fence}"
