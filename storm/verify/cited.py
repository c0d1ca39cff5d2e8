"""Cited Markdown, whichever tool wrote it, as statements with what each one cites."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate, islice, pairwise
from typing import Any, NamedTuple

from storm.core.words import split_sentences, words
from storm.render.text import GENERATED
from storm.sources.formats.front_matter import split_front_matter
from storm.sources.formats.markdown import MAX_NESTING, too_deep
from storm.verify.entries import Block, split_references
from storm.verify.inline import SLOT, Citation, Inline, flatten, parser

_REFERENCES = re.compile(
    r"[\W\d]*(?:(?:key |notes and )?(?:references?|sources?|citations)(?: cited| used)?"
    r"|bibliography|works cited|footnotes|endnotes|further reading|external links|see also"
    r"|quellen|literatur|einzelnachweise|références|referencias|fuentes|参考文献|参考资料)\W*",
    re.IGNORECASE,
)
# storm's remarks about its own run claim nothing about the subject.
_OWN_SECTIONS = ("Source Inventory", "Models Used")
_OWN_REMARK = re.compile(r"Note: |The sources state no problem")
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
class _Reading:
    title: str = ""
    blocks: list[Block] = field(default_factory=list)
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
                reading.blocks.append(Block(row, line, "", bool(references_level), label))
            cells = []
        elif token.type in ("inline", "html_block"):
            is_html, opener = token.type == "html_block", tokens[index - 1]
            inline = flatten(
                markdown.parseInline(token.content, env)[0] if is_html else token, ours
            )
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
                reading.blocks.append(Block(inline._replace(text=rest), line, "", True))
            elif inline.citations or not re.fullmatch(r"([*_]+)[^*_]+(?<![.!])\1:?", token.content):
                key = keys[-1] if keys else ""
                reading.blocks.append(Block(inline, line, key, bool(references_level)))
    for label, definition in env.get("references", {}).items():
        reading.references[label] = definition["href"]
    return reading


def _sentences(block: Block, ours: bool) -> Iterator[tuple[str, int, list[Citation]]]:
    """Each sentence with its line. A citation belongs to the sentence before it."""
    citations = iter(block.inline.citations)
    # storm writes one sentence a line. Elsewhere a marker beside a full stop settles a doubt.
    end = r"\n" if ours else r"(?<=[.!?”\"]\ue000|\ue000[.!?])\s+(?=[A-Z])"
    text = block.inline.text
    position, line = 0, block.line
    for part in [text] if block.label else re.split(end, text):
        found = text.find(part, position)
        line += text.count("\n", position, found)
        position = found + len(part)
        pieces = [piece.rstrip(" \xa0\u202f") for piece in part.split(SLOT)]
        plain, offsets = "".join(pieces), list(accumulate(map(len, pieces[:-1])))
        flat = plain.replace("\n", " ")
        whole = block.label or (ours and SLOT not in part.rstrip(SLOT))
        sentences = [flat.strip()] if whole else split_sentences(flat) or [""]
        starts, done = [], 0
        for sentence in sentences:
            starts.append(flat.find(sentence, done))
            done = starts[-1] + len(sentence)
        line += plain.count("\n", 0, starts[0])
        given = 0
        for sentence, (start, limit) in zip(sentences, pairwise([*starts, len(flat)]), strict=True):
            reached = bisect_right(offsets, limit)
            yield " ".join(sentence.split()), line, list(islice(citations, reached - given))
            line += plain.count("\n", start, limit)
            given = reached


def _statements(block: Block, references: dict[str, str], ours: bool) -> Iterator[Statement]:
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
    prose, listed = split_references(reading.blocks)
    references = listed | reading.references
    statements = [s for block in prose for s in _statements(block, references, ours)]
    return Cited(reading.title or fields.get("title", ""), statements)
