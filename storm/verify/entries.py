"""A report's list of references: which target each marker stands for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from storm.verify.inline import SLOT, WIDE_PUNCTUATION, Citation, Inline

_PATH = re.compile(
    r"`([^`]+)`|(?<!\S)(\S+\.[A-Za-z][A-Za-z0-9]{0,7}(?:[#:][\w=-]+)?)(?=[\s.,;)]|$)"
)
_AS_SPACES = str.maketrans(dict.fromkeys(WIDE_PUNCTUATION + SLOT, " "))


@dataclass
class Block:
    inline: Inline
    line: int
    key: str = ""  # the number of its list item, or its footnote's name
    in_references: bool = False
    label: str = ""

    @property
    def has_marker(self) -> bool:
        return any(citation.key for citation in self.inline.citations)


def _target(inline: Inline) -> str:
    """What a reference points to: its first link, or else something that looks like a path."""
    if linked := next((citation.target for citation in inline.citations if citation.target), ""):
        return linked
    paths = _PATH.findall(inline.text.translate(_AS_SPACES))
    return str(paths[-1][0] or paths[-1][1].lstrip("(<")) if paths else ""


def _lines(inline: Inline) -> Iterator[Inline]:
    citations = iter(inline.citations)
    for text in inline.text.split("\n"):
        yield Inline(text, tuple(next(citations) for _ in range(text.count(SLOT))))


def _opens_an_entry(inline: Inline) -> bool:
    first = inline.citations[0] if inline.text.lstrip().startswith(SLOT) else Citation()
    return bool(first.key or first.number)


def _entries(block: Block) -> dict[str, str]:
    """The references that a block defines. In `[1] [2] Title`, both markers lead to one."""
    if block.key.startswith("^") or (block.key and block.in_references):
        return {block.key: _target(block.inline)}
    if not (block.in_references or _opens_an_entry(block.inline)):
        return {}
    entries: dict[str, str] = {}
    groups: list[tuple[list[str], list[str], list[Citation]]] = [([], [], [])]
    for line in _lines(block.inline):
        first, *rest = line.text.split(SLOT)
        keys, texts, links = groups[-1]
        texts.append(first)
        is_entry = _opens_an_entry(line)
        for at, (citation, text) in enumerate(zip(line.citations, rest, strict=True)):
            if is_entry and citation.number and not (at and keys):
                entries.setdefault(citation.number, citation.target)
                groups.append(([], [], []))
            elif is_entry and citation.key:
                if not at or links or _PATH.search(texts[-1]):
                    groups.append(([], [], []))
                groups[-1][0].append(citation.key)
            else:
                links.append(citation)
            keys, texts, links = groups[-1]
            texts.append(text)
    for keys, texts, links in groups:
        target = _target(Inline(" ".join(texts), tuple(links)))
        entries.update((key, entries.get(key) or target) for key in keys)
    return entries if block.in_references or any(entries.values()) else {}


def _with_their_addresses(blocks: list[Block]) -> list[Block]:
    """Some exporters give an entry's address a paragraph of its own."""
    joined: list[Block] = []
    for block in blocks:
        above, own = joined[-1].inline if joined else Inline("", ()), block.inline
        is_address = len(own.text.split()) == 1 and _target(own) and not _opens_an_entry(own)
        if is_address and _opens_an_entry(above) and not above.citations[-1].target:
            joined[-1].inline = Inline(f"{above.text}\n{own.text}", above.citations + own.citations)
        else:
            joined.append(block)
    return joined


def _mark_unheaded_list(blocks: list[Block]) -> None:
    """A closing numbered list of links is the references, under a heading in any language."""
    for block in reversed(blocks):
        if not block.key.isdigit() or block.has_marker or not _target(block.inline):
            break
        block.in_references = True


def _by_position(blocks: list[Block], keys: set[str]) -> dict[str, str]:
    """References without numbers count from 1, if there is one for every marker."""
    lines = (line for block in blocks if block.in_references for line in _lines(block.inline))
    targets = [_target(line) for line in lines if line.text.strip()]
    entries = {str(number): target for number, target in enumerate(targets, 1)}
    return entries if all(targets) and keys <= entries.keys() else {}


def split_references(blocks: list[Block]) -> tuple[list[Block], dict[str, str]]:
    """The blocks that make claims, and each marker's target."""
    blocks = _with_their_addresses(blocks)
    keys = {citation.key for block in blocks for citation in block.inline.citations} - {""}
    if keys and not any(block.in_references for block in blocks):
        _mark_unheaded_list(blocks)
    prose: list[Block] = []
    references: dict[str, str] = {}
    for block in blocks:
        entries = _entries(block)
        references.update((key, references.get(key) or target) for key, target in entries.items())
        # A cited sentence is checked wherever it stands, even under "Sources".
        if not entries and (not block.in_references or block.has_marker):
            prose.append(block)
    return prose, references or _by_position(blocks, keys)
