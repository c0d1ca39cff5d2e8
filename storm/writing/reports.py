"""What a report has beside an article, whichever Author writes it."""

from collections.abc import Mapping, Sequence

from storm.core.editing import lines
from storm.core.plans import Answer, Synthesis
from storm.core.records import OVERTAKEN, Evidence
from storm.core.tree import Bullets, Confidence, Contradiction, Section, Sentence
from storm.core.urls import host_of
from storm.core.words import split_sentences
from storm.retrieval.repository import is_parsed

CODE_CONFLICTS = "Where the docs and the code disagree"


def origin_of(item: Evidence) -> str:
    return host_of(item.url) or item.url


def confidence(
    answer: str, origins: Mapping[Evidence, str], contradictions: Sequence[Contradiction]
) -> Confidence:
    """Counted, never asked of a model: the independent `origins` of its quotes, less a dispute.

    An entry that a later release undid counts for nothing, and the same words count once.
    Where docs and code disagree the code is right, so that is no dispute.
    """
    origins = {item: at for item, at in origins.items() if OVERTAKEN not in item.heading}
    if not answer:
        return "none"
    disputes = [c.sides for c in contradictions if not any(is_parsed(s.url) for s in c.sides)]
    if not origins or any(side in origins for sides in disputes for side in sides):
        return "low"
    return (
        "medium" if len(set({e.quote: at for e, at in origins.items()}.values())) == 1 else "high"
    )


def summary_of(answers: Sequence[Answer]) -> str:
    return " ".join(split_sentences(answer.answer)[0] for answer in answers if answer.answer)


def conflicts_heading(synthesis: Synthesis) -> str:
    return "Contradictions" if synthesis.answers else "Where sources disagree"


def rated(sections: Sequence[Section], synthesis: Synthesis) -> tuple[Section, ...]:
    """Each sub-question's section with its answer's confidence, less what the gate took away."""
    answers = {answer.sub_question: answer for answer in synthesis.answers}

    def rating(section: Section, answer: Answer) -> Confidence:
        cited = {item for line in lines(section) for item in line.sentence.citations}
        if not cited:
            return "none"
        origins = {item: origin_of(item) for item in answer.evidence if item in cited}
        current = {item: at for item, at in origins.items() if item not in synthesis.overtaken}
        return confidence(section.heading, current, synthesis.contradictions)

    return tuple(
        section.model_copy(update={"confidence": rating(section, answers[section.heading])})
        if section.role == "question" and section.heading in answers
        else section
        for section in sections
    )


def gaps(questions: Sequence[str]) -> list[Section]:
    if not questions:
        return []
    listed = Bullets(sentences=tuple(Sentence(text=gap, outcome="note") for gap in questions))
    return [Section(heading="Gaps", role="gaps", blocks=(listed,))]
