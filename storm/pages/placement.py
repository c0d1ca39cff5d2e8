"""Where a new sentence goes: at the end of the paragraph whose quotes are nearest to its own."""

from collections.abc import Sequence

from storm.core.records import Evidence
from storm.core.tree import Article, Block, Bullets, Paragraph, Section, Sentence
from storm.core.words import terms
from storm.evidence.sequence import AlreadySaid

# Below this no paragraph is near, and the sentence opens a section.
NEAR = 0.25


def _overlap(one: str, other: str, ignored: set[str]) -> float:
    first, second = set(terms(one)) - ignored, set(terms(other)) - ignored
    return len(first & second) / max(1, min(len(first), len(second)))


def _nearness(new: Evidence, section: Section, block: Block, topic: set[str]) -> float:
    if not isinstance(block, Paragraph | Bullets) or section.role in ("contradictions", "gaps"):
        return 0
    quotes = (
        _overlap(new.quote, old.quote, topic)
        + (old.url == new.url) * (1 if old.heading == new.heading else 0.1)
        + new.quote.startswith(old.quote)
        for sentence in block.sentences
        for old in sentence.citations
    )
    return max(quotes, default=0) + _overlap(f"{new.heading} {new.quote}", section.heading, topic)


def _retells(sentence: Sentence, earlier: Sentence) -> bool:
    """Whether it tells again the first half of its quote, which `earlier` cites."""
    return sentence.text in AlreadySaid([earlier.text]) and any(
        new.quote.startswith(f"{old.quote} ")
        for new in sentence.citations
        for old in earlier.citations
    )


def _extended(section: Section, target: Block, sentence: Sentence) -> Section:
    def extend(block: Block) -> Block:
        if block is not target or not isinstance(block, Paragraph | Bullets):
            return block
        # A note says that the sources have nothing here, which is no longer so.
        cited = [each for each in block.sentences if each.outcome != "note"]
        return block.model_copy(update={"sentences": (*cited, sentence)})

    below = tuple(_extended(each, target, sentence) for each in section.sections)
    blocks = tuple(map(extend, section.blocks))
    return section.model_copy(update={"blocks": blocks, "sections": below})


def with_sentences(article: Article, sentences: Sequence[Sentence]) -> Article:
    topic, earlier = set(terms(article.title)), list(article.sentences())
    sections = list(article.sections)
    for sentence in sentences:
        if any(_retells(sentence, other) for other in earlier):
            continue
        quote = sentence.citations[0]
        places = [
            (_nearness(quote, section, block, topic), block)
            for top in sections
            for section in top.walk()
            for block in section.blocks
        ]
        nearness, block = max(places, key=lambda place: place[0], default=(0, None))
        if block and nearness >= NEAR:
            sections = [_extended(section, block, sentence) for section in sections]
        else:
            closing = sum(section.role in ("contradictions", "gaps") for section in sections)
            body = (Paragraph(sentences=(sentence,)),)
            opened = Section(heading=quote.heading or quote.title, blocks=body)
            sections.insert(len(sections) - closing, opened)
    return article.model_copy(update={"sections": tuple(sections)})
