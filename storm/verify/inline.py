"""One block of Markdown as plain text, with the citations that stand in it."""

import re
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.footnote import footnote_plugin

from storm.sources.formats.markdown import MAX_NESTING

SLOT = "\ue000"  # stands in the text for each citation, in order
_NUMBERS = r"[0-9]{1,3}(?: ?[,;–-] ?[0-9]{1,3})*"
_MARKER = re.compile(
    rf"\\?\[(?:(?P<note>\^[^\s\]]+)|(?P<numbers>{_NUMBERS})(?:, pp?\. ?[0-9, –-]+)?\\?)\](?!\()"
)
_ADDRESS = re.compile(r"https?://(?:[^\s<>()]|\([^\s<>()]*\))+(?<![.,;:!?'\"”])", re.IGNORECASE)
_HREF = re.compile(r"""<a\s[^>]*?href=["']([^"']+)""", re.IGNORECASE)
_TAGS = {"<code>": "`", "</code>": "`", "<br>": " ", "<br/>": " ", "<br />": " "}
# A label that only names the source is no part of the sentence.
_POINTER = re.compile(r"\W*(?:\^?[0-9]{1,3}|source ?[0-9]*|link|ref|\S+\.[a-z]{2,4}\S*)?\W*", re.I)


class Citation(NamedTuple):
    """A marker's `key` ("3" or "^note"), or a link's `target`."""

    key: str = ""
    target: str = ""


class Inline(NamedTuple):
    text: str
    citations: tuple[Citation, ...]


class _Parser(MarkdownIt):
    def normalizeLink(self, url: str) -> str:
        return url  # report an address as its author wrote it

    def validateLink(self, url: str) -> bool:
        return True  # nothing is rendered, and a file: link is a citation


def parser(ours: bool) -> MarkdownIt:
    r"""In storm's own files `\[1\]` is text. Other tools' exporters write markers that way."""

    def marker(state: StateInline, silent: bool) -> bool:
        match = _MARKER.match(state.src, state.pos, state.posMax)
        # A silent call looks for the end of a link's label, which may well be `[1]`.
        if silent or not match or state.linkLevel or (ours and match[0][0] == "\\"):
            return False
        if match["numbers"] == "0" and state.src[: state.pos][-1:].isalnum():
            return False  # a subscript
        state.push("marker", "", 0).content = match["note"] or match["numbers"]
        state.pos = match.end()
        return True

    markdown = _Parser("commonmark", {"maxNesting": MAX_NESTING}).enable("table")
    markdown.use(footnote_plugin, inline=False, move_to_end=False)
    markdown.inline.ruler.before("escape", "marker", marker)
    return markdown


def _keys(content: str) -> list[str]:
    if content.startswith("^"):
        return [content.lower()]
    keys: list[str] = []
    for part in re.split("[,;]", content):
        ends = [int(number) for number in re.findall("[0-9]+", part)]
        keys.extend(map(str, range(min(ends), max(ends) + 1)))
    return keys


def flatten(token: Token) -> Inline:
    text, citations = "", []
    start, href = 0, None
    for child in token.children or ():
        tag = child.content.lower() if child.type == "html_inline" else ""
        anchor = _HREF.match(child.content) if tag else None
        if child.type == "link_open" or anchor:
            start, href = len(text), anchor[1] if anchor else str(child.attrs["href"])
        elif href is not None and (child.type == "link_close" or tag == "</a>"):
            before, label = text[:start], text[start:]
            if href[:1] not in ("", "#") and not href.startswith("mailto:"):
                aside = re.search(r"(?:[(\[]|\ue000[,;]) ?$", before[-3:])
                text = (before if aside or _POINTER.fullmatch(label) else text) + SLOT
                citations.append(Citation(target=href))
            elif number := re.fullmatch(r"\[?([0-9]{1,3})\]?", label):
                text = before + SLOT
                citations.append(Citation(key=number[1]))
            href = None
        elif child.type == "marker":
            keys = _keys(child.content)
            text += SLOT * len(keys)
            citations.extend(map(Citation, keys))
        elif child.type == "text" and href is None:
            citations.extend(Citation(target=url) for url in _ADDRESS.findall(child.content))
            text += _ADDRESS.sub(SLOT, child.content.replace(SLOT, ""))
        elif child.type in ("text", "code_inline"):
            content = child.content.replace(SLOT, "")
            text += content if child.type == "text" else f"`{content}`"
        elif child.type in ("softbreak", "hardbreak"):
            text += "\n"
        else:
            text += _TAGS.get(tag, "")
    # Brackets and commas that held only citations go with them.
    held = r"[(\[] ?(?:(?:[Ss]ources?|[Ss]ee):? )?\ue000[\ue000,; ]*[)\]]|\ue000(?:[,; ]*\ue000)+"
    return Inline(re.sub(held, lambda m: SLOT * m[0].count(SLOT), text), tuple(citations))
