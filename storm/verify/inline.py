"""One block of Markdown as plain text, with the citations that stand in it."""

import re
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.footnote import footnote_plugin

from storm.sources.formats import marks
from storm.sources.formats.markdown import MAX_NESTING

SLOT = "\ue000"  # stands in the text for each citation, in order
_MOST_IN_A_RANGE = 50
_NUMBERS = r"[0-9]{1,3}(?: ?[,;，、–-] ?[0-9]{1,3}){0,50}"
_MARKER = re.compile(
    rf"\\?\[(?:(?P<note>\^[^\s\]]{{1,100}})|cite\\?_(?:start|end)\\?"
    rf"|(?:(?:cite|citation|source|ref|web)s?[:. ] ?)?(?P<numbers>{_NUMBERS})"
    r"(?:, pp?\. ?[0-9, –-]+)?\\?)\](?!\()",
    re.IGNORECASE,
)
# The full-width punctuation of Chinese and Japanese ends an address as a space does.
WIDE_PUNCTUATION = "。，、；：！？（）【】［］「」『』《》“”"
_ADDRESS = rf"https?://(?:[^\s<>(){WIDE_PUNCTUATION}]|\([^\s<>()]*\))+(?<![.,;:!?'\"])"
_RAISED_DIGITS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹˒⁻", "0123456789,-")
_OUR_TEXT = re.compile(rf"(?P<address>{_ADDRESS})", re.IGNORECASE)
_ANY_TEXT = re.compile(
    rf"{_OUR_TEXT.pattern}|[【［](?P<numbers>{_NUMBERS})(?::[0-9]+)?(?:†[^【】]*)?[】］]"
    r"|(?P<raised>[¹²³⁴-⁹][⁰¹²³⁴-⁹˒⁻]*)",
    re.IGNORECASE,
)
_NUMBERED_LABEL = re.compile(r"[\[【]?\^?([0-9]{1,3})(?:[\]】]|\. |$)")
_HREF = re.compile(r"""<a\s[^>]*?href=["']([^"']+)""", re.IGNORECASE)
_TAGS = {"<code>": "`", "</code>": "`", "<br>": " ", "<br/>": " ", "<br />": " "}
# Brackets and commas that held only citations go with them.
_HELD = re.compile(
    r"[(\[（] ?(?:(?:[Ss]ources?|[Ss]ee):? )?\ue000[\ue000,; ]*[)\]）]|\ue000(?:[,; ]*\ue000)+"
)
# A label that only names the source is no part of the sentence.
_POINTER = re.compile(r"\W*(?:\^?[0-9]{1,3}|source ?[0-9]*|link|ref|\S+\.[a-z]{2,4}\S*)?\W*", re.I)


class Citation(NamedTuple):
    """A marker's `key` ("3" or "^note"), or a link's `target` and the `number` in its label."""

    key: str = ""
    target: str = ""
    number: str = ""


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
        if match["numbers"] == "0" and state.src[state.pos - 1 : state.pos].isalnum():
            return False  # a subscript
        state.push("marker", "", 0).content = match["note"] or match["numbers"] or ""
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
    for part in filter(None, re.split("[,;，、]", content)):
        ends = [int(number) for number in re.findall("[0-9]+", part)]
        numbers = range(min(ends), max(ends) + 1)
        keys.extend(map(str, numbers if len(numbers) <= _MOST_IN_A_RANGE else ends))
    return keys


class _Flat:
    """The text and the citations so far."""

    def __init__(self) -> None:
        self.parts: list[str] = []
        self.citations: list[Citation] = []

    def ending(self) -> str:
        return "".join(self.parts[-4:])[-20:]

    def take_from(self, start: int) -> str:
        text = "".join(self.parts[start:])
        del self.parts[start:]
        return text

    def cite(self, *citations: Citation) -> None:
        self.parts.append(SLOT * len(citations))
        self.citations += citations

    def link(self, start: int, href: str) -> None:
        label = self.take_from(start)
        numbered = _NUMBERED_LABEL.match(label)
        if href[:1] not in ("", "#") and not href.startswith("mailto:"):
            aside = re.search(r"(?:[(\[（]|\ue000[,;]) ?$", self.ending())
            is_pointer = aside or numbered or (len(label) < 300 and _POINTER.fullmatch(label))
            self.parts.append(SLOT * label.count(SLOT) if is_pointer else label)
            self.cite(Citation(target=href, number=numbered[1] if numbered else ""))
        elif numbered and numbered.end() == len(label):
            self.cite(Citation(numbered[1]))
        else:
            self.parts.append(label)

    def raised(self, figures: str, otherwise: str | None = None) -> None:
        """Raised figures are a marker, unless they are a power."""
        before = self.ending()
        power = marks.raised(before, figures)
        is_marker = not power or not before.strip() or before[-1] in f"{SLOT}\n" or figures == "1"
        if re.fullmatch(_NUMBERS, figures) and (is_marker or "," in figures):
            self.cite(*map(Citation, _keys(figures)))
        else:
            self.parts.append(figures if SLOT in figures else otherwise or power)

    def text(self, text: str, pattern: re.Pattern[str]) -> None:
        done = 0
        for match in pattern.finditer(text):
            self.parts.append(text[done : match.start()])
            done = match.end()
            if match["address"]:
                self.cite(Citation(target=match[0]))
            elif match["numbers"]:
                self.cite(*map(Citation, _keys(match["numbers"])))
            else:
                self.raised(match[0].translate(_RAISED_DIGITS), match[0])
        self.parts.append(text[done:])


def flatten(token: Token, ours: bool) -> Inline:
    flat = _Flat()
    start, href = 0, None
    raised_from = None
    for child in token.children or ():
        tag = child.content.lower() if child.type == "html_inline" else ""
        anchor = _HREF.match(child.content) if tag else None
        content = child.content.replace(SLOT, "")
        if child.type == "link_open" or anchor:
            start, href = len(flat.parts), anchor[1] if anchor else str(child.attrs["href"])
        elif href is not None and (child.type == "link_close" or tag == "</a>"):
            flat.link(start, href)
            href = None
        elif tag.startswith("<sup"):
            raised_from = len(flat.parts)
        elif tag == "</sup>" and raised_from is not None:
            flat.raised(flat.take_from(raised_from).strip())
            raised_from = None
        elif child.type == "marker":
            flat.cite(*map(Citation, _keys(content)))
        elif child.type == "text" and href is None:
            flat.text(content, _OUR_TEXT if ours else _ANY_TEXT)
        elif child.type in ("text", "code_inline"):
            flat.parts.append(content if child.type == "text" else f"`{content}`")
        elif child.type in ("softbreak", "hardbreak"):
            flat.parts.append("\n")
        else:
            flat.parts.append(_TAGS.get(tag, ""))
    text = _HELD.sub(lambda match: SLOT * match[0].count(SLOT), flat.take_from(0))
    return Inline(text, tuple(flat.citations))
