"""What a report has beside an article, whichever Author writes it."""

from collections.abc import Mapping, Sequence

from storm.core.plans import Answer, Synthesis
from storm.core.records import Evidence
from storm.core.tree import Bullets, Confidence, Contradiction, Section, Sentence
from storm.core.words import split_sentences


def confidence(
    answer: str, origins: Mapping[Evidence, str], contradictions: Sequence[Contradiction]
) -> Confidence:
    """Counted, never asked of a model: the independent `origins` of its quotes, less a dispute."""
    if not answer:
        return "none"
    if not origins or any(side in origins for each in contradictions for side in each.sides):
        return "low"
    return "medium" if len(set(origins.values())) == 1 else "high"


def summary_of(answers: Sequence[Answer]) -> str:
    return " ".join(split_sentences(answer.answer)[0] for answer in answers if answer.answer)


def conflicts_heading(synthesis: Synthesis) -> str:
    return "Contradictions" if synthesis.answers else "Where sources disagree"


def gaps(synthesis: Synthesis) -> list[Section]:
    if not (synthesis.answers and synthesis.gaps):
        return []
    listed = Bullets(sentences=tuple(Sentence(text=gap, outcome="note") for gap in synthesis.gaps))
    return [Section(heading="Gaps", role="gaps", blocks=(listed,))]
