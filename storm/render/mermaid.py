"""A diagram in Mermaid's language, in which no label can be more than text."""

import re

from storm.core.tree import Diagram
from storm.render.text import plain

# Even between quotation marks Mermaid reads HTML, Markdown, maths, icons and its own keywords.
_ACTIVE = re.compile(
    r"""[^\w ,./()'?=+-]
    | (?<![^\W_])_ | _(?![^\W_])
    | ^[=+-] | (?<=\d)[.)](?=[ ]|$) | (?<=www)\. | (?<=direction)[ ]""",
    re.VERBOSE | re.IGNORECASE,
)


def _quoted(label: str) -> str:
    return '"' + (_ACTIVE.sub(lambda match: f"#{ord(match[0])};", label) or " ") + '"'


def flowchart(diagram: Diagram) -> str:
    ids: dict[str, str] = {}

    def node(name: str) -> str:
        if name in ids:
            return ids[name]
        ids[name] = f"n{len(ids) + 1}"
        return f"{ids[name]}[{_quoted(name)}]"

    lines = ["flowchart TD"]
    for arrow in diagram.arrows:
        label = f"|{_quoted(plain(arrow.label))}|" if plain(arrow.label) else ""
        lines.append(f"    {node(plain(arrow.source))} -->{label} {node(plain(arrow.target))}")
    return "\n".join(lines)
