"""Cited Markdown, whichever tool wrote it, as statements with what each one cites."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from storm.core.words import split_sentences, words
from storm.render.text import GENERATED
from storm.sources.formats.front_matter import split_front_matter
from storm.sources.formats.markdown import MAX_NESTING, too_deep
from storm.verify.inline import SLOT, Citation, Inline, flatten, parser

_REFERENCES = re.compile(
    r"[\W\d]*(?:(?:key |notes and )?(?:references?|sources?|citations)(?: cited| used)?"
    r"|bibliography|works cited|footnotes|endnotes|further reading|external links|see also)\W*",
    re.IGNORECASE,
)
# storm's remarks about its own run claim nothing about the subject.
_OWN_SECTIONS = ("Source Inventory", "Models Used")
_OWN_REMARK = re.compile(r"Note: |The sources state no problem")
_PATH = re.compile(r"`([^`]+)`|(\S+\.[A-Za-z][A-Za-z0-9]{0,7}(?:[#:][\w=-]+)?)(?=[\s.,;)]|$)")
_CREDIT = re.compile(r"\W*(?:sources?\W*|sources?:.{0,60})?", re.IGNORECASE)


class Statement(NamedTuple):
    """A sentence, list item or table row. `dangling` holds markers that lead nowhere."""

    text: str
    line: int
    targets: tuple[str, ...] = ()
    dangling: tuple[str, ...] = ()
    label: str = ""  # of a two-column row, whose text is "label: value"


class Cited(NamedTuple):
    title: str
    statements: list[Statement]


@dataclass
class _Block:
    inline: Inline
    line: int
    key: str = ""  # the number of its list item, or its footnote's name
    in_references: bool = False
    label: str = ""


@dataclass
class _Reading:
    title: str = ""
    blocks: list[_Block] = field(default_factory=list)
    references: dict[str, str] = field(default_factory=dict)


def _row(columns: list[str], cells: list[Inline]) -> tuple[Inline, str]:
    citations = tuple(citation for cell in cells for citation in cell.citations)
    texts = [cell.text.replace(SLOT, "").strip() for cell in cells]
    named = [(column, text) for column, text in zip(columns, texts, strict=False) if text]
    if len(named) == 2:
        text, label = f"{named[0][1]}: {named[1][1]}", named[0][1]
    else:
        text, label = "; ".join(f"{name}: {text}".lstrip(": ") for name, text in named), ""
    return Inline(text + SLOT * len(citations), citations), label or " "


def _read(text: str, ours: bool) -> _Reading:
    env: dict[str, Any] = {}
    markdown, reading = parser(ours), _Reading()
    tokens = markdown.parse(text, env)
    keys: list[str] = []  # of the open list items and footnotes
    counts: list[int] = []
    columns: list[str] | None = None
    cells: list[Inline] = []
    references_level = line = 0
    skipped = False
    for index, token in enumerate(tokens):
        line = token.map[0] + 1 if token.map else line
        if token.level >= MAX_NESTING - 1:  # the parser would silently drop the rest
            raise too_deep(line)
        if token.type in ("ordered_list_open", "bullet_list_open"):
            counts.append(-1)
        elif token.type in ("ordered_list_close", "bullet_list_close"):
            counts.pop()
        elif token.type == "list_item_open":
            # As written, gaps included, unless every item says "1.".
            counts[-1] = max(int(token.info or 0), counts[-1] + 1)
            keys.append(str(counts[-1]) if token.info else keys[-1] if keys else "")
        elif token.type == "footnote_reference_open":
            keys.append(f"^{token.meta['label'].lower()}")
        elif token.type in ("list_item_close", "footnote_reference_close"):
            keys.pop()
        elif token.type == "table_open":
            columns = None
        elif token.type == "tr_close":
            if columns is None:
                columns = [cell.text.replace(SLOT, "") for cell in cells]
            elif not skipped:
                row, label = _row(columns, cells)
                reading.blocks.append(_Block(row, line, "", bool(references_level), label))
            cells = []
        elif token.type in ("inline", "html_block"):
            is_html, opener = token.type == "html_block", tokens[index - 1]
            inline = flatten(markdown.parseInline(token.content, env)[0] if is_html else token)
            first, _, rest = inline.text.strip().partition("\n")
            if not is_html and opener.tag in ("th", "td"):
                cells.append(inline)
            elif not is_html and opener.type == "heading_open":
                level = int(opener.tag[1])
                if not reading.title and level == 1:
                    reading.title = first.replace(SLOT, "")
                elif not references_level or level <= references_level:
                    references_level = level if _REFERENCES.fullmatch(first) else 0
                skipped = ours and first in _OWN_SECTIONS
            elif SLOT not in first and not keys and _REFERENCES.fullmatch(first):
                references_level = 6
                reading.blocks.append(_Block(inline._replace(text=rest), line, "", True))
            elif inline.citations or not re.fullmatch(r"([*_]+)[^*_]+(?<![.!])\1:?", token.content):
                key = keys[-1] if keys else ""
                reading.blocks.append(_Block(inline, line, key, bool(references_level)))
    for label, definition in env.get("references", {}).items():
        reading.references[label] = definition["href"]
    return reading


def _target(inline: Inline) -> str:
    """What a reference points to: its first link, or else something that looks like a path."""
    linked = next((citation.target for citation in inline.citations if citation.target), "")
    paths = [
        code or bare.lstrip("(<") for code, bare in _PATH.findall(inline.text.replace(SLOT, ""))
    ]
    return linked or (paths[-1] if paths else "")


def _lines(inline: Inline) -> Iterator[Inline]:
    citations = iter(inline.citations)
    for text in inline.text.split("\n"):
        yield Inline(text, tuple(next(citations) for _ in range(text.count(SLOT))))


def _entries(block: _Block) -> dict[str, str]:
    """The references that a block defines."""
    if block.key.startswith("^") or (block.key and block.in_references):
        return {block.key: _target(block.inline)}
    entries: dict[str, str] = {}
    key = ""
    for line in _lines(block.inline):
        if line.text.lstrip().startswith(SLOT) and line.citations[0].key:
            key = line.citations[0].key
        if key:
            entries[key] = entries.get(key) or _target(line)
        elif not block.in_references:
            break
    return entries if block.in_references or all(entries.values()) else {}


def _unheaded_list(blocks: list[_Block]) -> list[_Block]:
    """A closing numbered list of links: the references, under a heading in any language."""
    closing: list[_Block] = []
    for block in reversed(blocks):
        marked = any(citation.key for citation in block.inline.citations)
        if not block.key.isdigit() or marked or not _target(block.inline):
            break
        closing.append(block)
    return closing


def _sentences(block: _Block, ours: bool) -> Iterator[tuple[str, int, list[Citation]]]:
    """Each sentence with its line. A citation belongs to the sentence before it."""
    citations = iter(block.inline.citations)
    # storm writes one sentence a line. Elsewhere a marker after a full stop settles a doubt.
    end = r"\n" if ours else r"(?<=[.!?”\"]\ue000)\s+(?=[A-Z])"
    position = 0
    for part in [block.inline.text] if block.label else re.split(end, block.inline.text):
        position = block.inline.text.find(part, position)
        first_line = block.line + block.inline.text.count("\n", 0, position)
        position += len(part)
        pieces = [piece.rstrip(" ") for piece in part.split(SLOT)]
        plain, offsets = "", []
        for piece in pieces:
            plain += piece
            offsets.append(len(plain))
        offsets.pop()
        flat = plain.replace("\n", " ")
        whole = block.label or (ours and SLOT not in part.rstrip(SLOT))
        sentences = [flat.strip()] if whole else split_sentences(flat) or [""]
        done = 0
        for number, sentence in enumerate(sentences, 1):
            start = flat.find(sentence, done)
            done = start + len(sentence)
            limit = len(flat) - len(flat[done:].lstrip()) if number < len(sentences) else len(flat)
            taken = sum(offset <= limit for offset in offsets)
            del offsets[:taken]
            line = first_line + plain.count("\n", 0, start)
            yield " ".join(sentence.split()), line, [next(citations) for _ in range(taken)]


def _statements(block: _Block, references: dict[str, str], ours: bool) -> Iterator[Statement]:
    found: list[tuple[str, int, list[Citation]]] = []
    for text, line, citations in _sentences(block, ours):
        if not _CREDIT.fullmatch(text):
            found.append((text, line, citations))
        elif found:
            found[-1][2].extend(citations)
    for text, line, citations in found:
        # In storm's own files, a link in a sentence leads to a sister page.
        citations = [citation for citation in citations if citation.key or not ours]
        remark = text.endswith(("?", ":")) or (ours and _OWN_REMARK.match(block.inline.text))
        if words(text) and (citations or not remark):
            targets = {c: c.target or references.get(c.key, "") for c in citations}
            yield Statement(
                text,
                line,
                tuple(dict.fromkeys(filter(None, targets.values()))),
                tuple(f"[{c.key}]" for c, target in targets.items() if not target),
                block.label.strip(),
            )


def read_cited(text: str) -> Cited:
    fields, body = split_front_matter(text.removeprefix("\ufeff"))
    ours = GENERATED in body
    reading = _read(body, ours)
    marked = any(citation.key for block in reading.blocks for citation in block.inline.citations)
    if marked and not any(block.in_references for block in reading.blocks):
        for block in _unheaded_list(reading.blocks):
            block.in_references = True
    prose = []
    for block in reading.blocks:
        entries = _entries(block)
        for key, target in entries.items():
            reading.references[key] = reading.references.get(key) or target
        # A cited sentence is checked wherever it stands, even under "Sources".
        if not entries and (not block.in_references or any(c.key for c in block.inline.citations)):
            prose.append(block)
    statements = [s for block in prose for s in _statements(block, reading.references, ours)]
    return Cited(reading.title or fields.get("title", ""), statements)
