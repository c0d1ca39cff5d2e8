"""Checked sentences as paragraphs, lists and code blocks, with each fact told once."""

from collections.abc import Callable, Sequence

from storm.core.records import Evidence
from storm.core.tree import Block, Bullets, Code, Paragraph, Section, Sentence
from storm.evidence.sequence import ORPHANED, REPEATED, AlreadySaid, leans_back, orphans

PARAGRAPH = 5  # sentences, at most


def as_blocks(
    sentences: Sequence[Sentence], code: Sequence[Evidence], as_list: bool = False
) -> tuple[Block, ...]:
    examples = [Code(code=item.quote, citations=(item,)) for item in code]
    if as_list and sentences:
        return (Bullets(sentences=tuple(sentences)), *examples)
    size = -(-len(sentences) // max(1, -(-len(sentences) // PARAGRAPH)))
    paragraphs: list[list[Sentence]] = []
    for sentence in sentences:
        if not paragraphs or (len(paragraphs[-1]) >= size and not leans_back(sentence.text)):
            paragraphs.append([])
        paragraphs[-1].append(sentence)
    return (*(Paragraph(sentences=tuple(each)) for each in paragraphs), *examples)


def told_once(
    sections: Sequence[Section], story: frozenset[str], drop: Callable[[str, str, str], None]
) -> list[Section]:
    """Without the sentences that say again what an earlier one said, or the sections so emptied.

    `story` holds the terms that most of the sources use.
    """
    said = AlreadySaid(common=story)

    def thinned(section: Section) -> Section:
        blocks: list[Block] = []
        # A sub-question keeps its answer, even where another has the same one.
        protected = section.role == "question"
        for block in section.blocks:
            if not isinstance(block, Paragraph | Bullets):
                blocks.append(block)
                continue
            stays = []
            for sentence in block.sentences:
                # Two quotations can differ in nothing but the "not" that they disagree on.
                is_spared = protected or sentence.outcome in ("note", "quoted")
                stays.append((sentence.text, is_spared or sentence.text not in said))
                said.add(sentence.text)
                protected = False
            kept = []
            for sentence, (_, is_new), is_orphan in zip(
                block.sentences, stays, orphans(stays), strict=True
            ):
                if is_new and not is_orphan:
                    kept.append(sentence)
                else:
                    drop(section.heading, sentence.text, ORPHANED if is_new else REPEATED)
            if kept:
                blocks.append(block.model_copy(update={"sentences": tuple(kept)}))
        children = tuple(each(section.sections))
        return section.model_copy(update={"blocks": tuple(blocks), "sections": children})

    def each(sections: Sequence[Section]) -> list[Section]:
        return [s for s in map(thinned, sections) if s.blocks or s.sections]

    return each(sections)
