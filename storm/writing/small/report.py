"""What a report has beside an article: its outline, summary, disputes and gaps."""

from collections.abc import Sequence
from itertools import islice, zip_longest

from storm.core.plans import Outline, PlannedSection, Synthesis
from storm.core.records import Evidence
from storm.core.tree import (
    Contradiction,
    Paragraph,
    Section,
    Sentence,
)
from storm.evidence.prose import quotation
from storm.writing.reports import conflicts_heading
from storm.writing.small.candidates import Candidate, VariedChoice
from storm.writing.small.pool import Pool

WORDS_A_FINDING = 200  # of the planned length, for each key finding


def outline(
    request: str, synthesis: Synthesis, pool: Pool, logged: Sequence[Candidate], words: int
) -> Outline:
    """A section for each sub-question, then the best of what else the dialogues found."""
    told = VariedChoice(
        pool.candidate(side) for each in synthesis.contradictions for side in each.sides
    )
    own: list[list[Evidence]] = [[] for _ in synthesis.answers]
    # In turns, so that a quote goes to the sub-question that it answers best.
    for turn in zip_longest(*(answer.evidence for answer in synthesis.answers)):
        for evidence, item in zip(own, turn, strict=True):
            if item and told.novelty(candidate := pool.candidate(item)):
                told.add(candidate)
                evidence.append(item)
    parts = [
        PlannedSection(heading=answer.sub_question, role="question", evidence=tuple(evidence))
        for answer, evidence in zip(synthesis.answers, own, strict=True)
    ]
    for item in synthesis.problem_evidence:
        told.add(pool.candidate(item))
    relevance = pool.relevance([request])
    prose = (c for c in logged if c.evidence.kind != "code")
    values = {c: (0.05 + relevance.get(c, 0)) ** 2 * c.salience**0.5 for c in prose}
    if others := tuple(c.evidence for c in islice(told.choose(values), words // WORDS_A_FINDING)):
        parts.append(PlannedSection(heading="Key findings", role="findings", evidence=others))
    return Outline(parts=tuple(parts))


def both_sides(contradiction: Contradiction) -> tuple[Sentence, ...]:
    return tuple(map(quotation, contradiction.sides))


def even_handed(sentences: Sequence[Sentence], disputes: Sequence[Contradiction]) -> list[Sentence]:
    """With both sides, attributed, in place of a sentence that takes one."""
    told: list[Sentence] = []
    for sentence in sentences:
        taken = [each for each in disputes if set(each.sides) & set(sentence.citations)]
        told += both_sides(taken[0]) if taken else [sentence]
    return list(dict.fromkeys(told))


def summary(sections: Sequence[Section], disputes: Sequence[Contradiction]) -> list[Sentence]:
    """The opening sentence of each answer, which has been checked already."""
    openings = [
        block.sentences[0]
        for section in sections
        for block in section.blocks[:1]
        if section.role == "question" and isinstance(block, Paragraph)
    ]
    return even_handed([sentence for sentence in openings if sentence.citations], disputes)


def conflicts(synthesis: Synthesis) -> list[Section]:
    """Both sides of each contradiction, in their own words."""
    sides = tuple(Paragraph(sentences=both_sides(each)) for each in synthesis.contradictions)
    section = Section(heading=conflicts_heading(synthesis), role="contradictions", blocks=sides)
    return [section] if sides else []
