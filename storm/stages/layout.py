"""Checked sentences as paragraphs, lists and code blocks, with each fact told once."""

from collections.abc import Callable, Sequence

from storm.core.records import Evidence
from storm.core.tree import Block, Bullets, Code, Paragraph, Section, Sentence
from storm.core.words import particulars, terms
from storm.evidence.quotes import LEANS_BACK

PARAGRAPH = 5  # sentences, at most
RETOLD = 0.75  # of a sentence's words
ORPHANED = "it leans on a sentence that is not there"


def remark(text: str) -> tuple[Block, ...]:
    return (Paragraph(sentences=(Sentence(text=text, outcome="note"),)),)


def as_blocks(
    sentences: Sequence[Sentence], code: Sequence[Evidence], as_list: bool = False
) -> tuple[Block, ...]:
    examples = [Code(code=item.quote, citations=(item,)) for item in code]
    if as_list and sentences:
        return (Bullets(sentences=tuple(sentences)), *examples)
    size = -(-len(sentences) // max(1, -(-len(sentences) // PARAGRAPH)))
    paragraphs: list[list[Sentence]] = []
    for sentence in sentences:
        if not paragraphs or (len(paragraphs[-1]) >= size and not LEANS_BACK.match(sentence.text)):
            paragraphs.append([])
        paragraphs[-1].append(sentence)
    return (*(Paragraph(sentences=tuple(each)) for each in paragraphs), *examples)


def _retells(
    found: set[str], named: frozenset[str], told: Sequence[set[str]], story: frozenset[str]
) -> bool:
    figures = {term for term in found if term[0].isdigit()}
    if any(figures <= earlier and len(found & earlier) >= RETOLD * len(found) for earlier in told):
        return True
    # Reports of one event retell it in other words, but with no name or figure of their own.
    nearest = max(told, key=lambda earlier: len(found & earlier), default=set())
    alike = len(found & nearest) >= 0.4 * len(found) and len(found - nearest - story) <= 1
    return alike and len(found) > 5 and named <= set().union(*told)


def told_once(
    sections: Sequence[Section], story: frozenset[str], drop: Callable[[str, str, str], None]
) -> list[Section]:
    """Without the sentences that say again what an earlier one said, or the sections so emptied.

    `story` holds the terms that most of the sources use.
    """
    told: list[set[str]] = []

    def is_new(sentence: Sentence) -> bool:
        found = set(terms(sentence.text))
        # Two quotations can differ in nothing but the "not" that they disagree on.
        if sentence.outcome in ("note", "quoted"):
            return True
        return not _retells(found, particulars(sentence.text), told, story)

    def thinned(section: Section) -> Section:
        blocks: list[Block] = []
        # A sub-question keeps its answer, even where another has the same one.
        protected = section.role == "question"
        for block in section.blocks:
            if not isinstance(block, Paragraph | Bullets):
                blocks.append(block)
                continue
            kept: list[Sentence] = []
            orphaned = False
            for sentence in block.sentences:
                if orphaned and LEANS_BACK.match(sentence.text):
                    drop(section.heading, sentence.text, ORPHANED)
                elif orphaned := not (protected or is_new(sentence)):
                    drop(section.heading, sentence.text, "it repeats an earlier sentence")
                else:
                    kept.append(sentence)
                    told.append(set(terms(sentence.text)))
                protected = False
            if kept:
                blocks.append(block.model_copy(update={"sentences": tuple(kept)}))
        children = tuple(each(section.sections))
        return section.model_copy(update={"blocks": tuple(blocks), "sections": children})

    def each(sections: Sequence[Section]) -> list[Section]:
        return [s for s in map(thinned, sections) if s.blocks or s.sections]

    return each(sections)
