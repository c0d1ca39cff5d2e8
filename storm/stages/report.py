"""What a report has beside an article: its outline, summary, disputes and gaps."""

from collections.abc import Sequence

from storm.evidence.candidates import Candidate, Told
from storm.evidence.prose import attributed
from storm.plans import Answer, Outline, Part, Synthesis
from storm.retrieval.pool import Pool
from storm.tree import (
    Block,
    Bullets,
    Confidence,
    Contradiction,
    Paragraph,
    Section,
    Sentence,
    sentences_of,
)

KEY_FINDINGS = 0.2  # of the planned length


def outline(synthesis: Synthesis, pool: Pool, logged: Sequence[Candidate], words: int) -> Outline:
    """A section for each sub-question, then the best of what else the dialogues found."""
    disputed = [side for each in synthesis.contradictions for side in each.sides]
    told = Told(map(pool.candidate, disputed))
    parts = []
    for answer in synthesis.answers:
        own = told.fill(map(pool.candidate, answer.evidence), words / len(synthesis.answers))
        evidence = tuple(candidate.evidence for candidate in own)
        parts.append(Part(heading=answer.sub_question, role="question", evidence=evidence))
    for item in synthesis.problem_evidence:
        told.add(pool.candidate(item))
    prose = (candidate for candidate in logged if candidate.evidence.kind != "code")
    if others := tuple(c.evidence for c in told.fill(prose, KEY_FINDINGS * words)):
        parts.append(Part(heading="Key findings", role="findings", evidence=others))
    return Outline(parts=tuple(parts))


def confidence(answer: Answer, blocks: Sequence[Block]) -> Confidence:
    """Low if the checker refused the answer itself, so that the section only has findings."""
    written = [s.outcome == "written" for block in blocks[:1] for s in sentences_of(block)[:1]]
    return answer.confidence if all(written) or answer.confidence == "none" else "low"


def both_sides(contradiction: Contradiction) -> tuple[Sentence, ...]:
    return tuple(
        Sentence(text=attributed(side), citations=(side,), outcome="quoted")
        for side in contradiction.sides
    )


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


def closing(synthesis: Synthesis, is_report: bool) -> list[Section]:
    """Both sides of each contradiction in their own words and, in a report, the gaps."""
    sections = []
    disputes = [Paragraph(sentences=both_sides(each)) for each in synthesis.contradictions]
    if disputes:
        heading = "Contradictions" if is_report else "Where sources disagree"
        sections.append(Section(heading=heading, role="contradictions", blocks=tuple(disputes)))
    if is_report and synthesis.gaps:
        gaps = Bullets(
            sentences=tuple(Sentence(text=gap, outcome="note") for gap in synthesis.gaps)
        )
        sections.append(Section(heading="Gaps", role="gaps", blocks=(gaps,)))
    return sections
