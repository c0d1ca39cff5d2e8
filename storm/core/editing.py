"""An article's sentences by their number in reading order, and the tree with some replaced."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from storm.core.tree import (
    Article,
    Block,
    Bullets,
    Grid,
    Paragraph,
    Quotation,
    Section,
    Sentence,
    Table,
    Timeline,
    sentences_of,
)


class Line(NamedTuple):
    """A sentence, item or cell where it stands."""

    sentence: Sentence
    block: Block
    section: Section
    label: str = ""  # what a reader sees beside it: its row's label, its column, its speaker
    level: int = 0  # of its section, under the root

    @property
    def statement(self) -> str:
        """What it claims, in words that stand alone."""
        text = self.sentence.text
        text = f"“{text}”" if isinstance(self.block, Quotation) else text
        return f"{self.label}: {text}" if self.label else text

    @property
    def is_prose(self) -> bool:
        return isinstance(self.block, Paragraph | Bullets)


def _labels(block: Block) -> Iterator[str]:
    if isinstance(block, Table | Timeline):
        yield from (row.label for row in block.rows)
    elif isinstance(block, Grid):
        for row in block.rows:
            for place, (column, cell) in enumerate(zip(block.columns, row, strict=False)):
                if cell:
                    yield f"{row[0].text}, {column}" if place and row[0] else column
    elif isinstance(block, Quotation):
        yield block.speaker


def as_section(article: Article) -> Section:
    """The whole article under one empty heading, whose own blocks are the lead and infobox."""
    top = (*article.lead, *([article.infobox] if article.infobox else []))
    return Section(heading="", blocks=top, sections=(article.problem, *article.sections))


def as_excerpt(article: Article, blocks: Sequence[Block]) -> Article:
    """These blocks alone as its lead, so that their references can be numbered and rendered."""
    empty = {"infobox": None, "problem": Section(heading=""), "sections": ()}
    return article.model_copy(update={**empty, "lead": tuple(blocks)})


def lines(root: Section, level: int = 0) -> list[Line]:
    found = []
    for block in root.blocks:
        labels = _labels(block)
        found += [Line(each, block, root, next(labels, ""), level) for each in sentences_of(block)]
    return [*found, *(line for below in root.sections for line in lines(below, level + 1))]


def replaced(root: Section, changes: Mapping[int, Sequence[Sentence]]) -> Section:
    """With these in place of the numbered `lines`. What is left empty goes, but for the root."""
    numbers = count()

    def new(old: Sentence) -> Sequence[Sentence]:
        return changes.get(next(numbers), (old,))

    def block_of(block: Block) -> Block | None:
        kept: Sequence[object]
        if isinstance(block, Paragraph | Bullets):
            key, kept = "sentences", [each for old in block.sentences for each in new(old)]
        elif isinstance(block, Table | Timeline):
            key = "rows"
            kept = [r.model_copy(update={"value": v}) for r in block.rows for v in new(r.value)]
        elif isinstance(block, Grid):
            rows = [tuple(cell and next(iter(new(cell)), None) for cell in r) for r in block.rows]
            # A row means nothing without the cell that names it, or with that alone.
            key, kept = "rows", [row for row in rows if row and row[0] and any(row[1:] or row)]
        elif isinstance(block, Quotation):
            return next((block.model_copy(update={"words": w}) for w in new(block.words)), None)
        else:
            return block
        return block.model_copy(update={key: tuple(kept)}) if kept else None

    def section_of(section: Section) -> Section:
        blocks = tuple(filter(None, map(block_of, section.blocks)))
        below = (s for s in map(section_of, section.sections) if s.blocks or s.sections)
        return section.model_copy(update={"blocks": blocks, "sections": tuple(below)})

    return section_of(root)


def remark(text: str) -> tuple[Block, ...]:
    """What storm itself says where the sources say nothing."""
    return (Paragraph(sentences=(Sentence(text=text, outcome="note"),)),)
