"""What changed between two versions, sentence by sentence."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from storm.core.editing import as_section, lines
from storm.core.tree import Article, Code, Diagram, Section
from storm.render.blocks import LABELS


class Statement(NamedTuple):
    text: str
    sources: tuple[str, ...] = ()
    is_heading: bool = False


class Change(NamedTuple):
    sign: Literal["+", "-", " "]
    statement: Statement


def _statements(article: Article) -> Iterator[Statement]:
    for section in as_section(article).walk():
        yield Statement(section.heading or "Lead", is_heading=True)
        for block in section.blocks:
            if isinstance(block, Code | Diagram):
                yield Statement(block.code if isinstance(block, Code) else block.caption)
            for line in lines(Section(heading="", blocks=(block,))):
                said = filter(None, [LABELS.get(line.sentence.outcome), line.statement])
                sources = sorted({item.url for item in line.sentence.citations})
                yield Statement(" ".join(said), tuple(sources))


def changes(old: Article, new: Article) -> list[Change]:
    """What went and what came, each under its heading."""
    before, after = list(_statements(old)), list(_statements(new))
    found: list[Change] = []
    heading: list[Change] = []
    for kind, i, j, k, m in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        if kind == "equal":
            heading = [Change(" ", each) for each in before[i:j] if each.is_heading][-1:] or heading
            continue
        block = [*(Change("-", s) for s in before[i:j]), *(Change("+", s) for s in after[k:m])]
        found += block if block[0].statement.is_heading else [*heading, *block]
        heading = []
    return found


def as_text(found: list[Change]) -> str:
    """A sentence that stays but cites other sources is given with them."""
    gone, come = ({c.statement.text for c in found if c.sign == sign} for sign in "-+")
    text = ""
    for sign, (said, sources, is_heading) in found:
        cited = f" ({', '.join(sources)})" if sources and said in gone & come else ""
        for line in f"{'## ' * is_heading}{said}{cited}".splitlines():
            text += f"{sign} {line}\n"
    return text


def summary(found: list[Change]) -> str:
    told = [change.sign for change in found if not change.statement.is_heading]
    return f"Sentences: {told.count('+')} in, {told.count('-')} out."
