"""A report's findings: the quotes that bear most on each sub-question."""

import re
from collections.abc import Sequence
from itertools import islice

from storm.core.plans import Finding, Findings
from storm.core.records import Source
from storm.core.words import terms
from storm.writing.small.candidates import Candidate, VariedChoice
from storm.writing.small.pool import Pool

# A sub-question such as "How do they differ?" says what it is about only with the topic.
POINTS_BACK = re.compile(r"\b(?:they|them|these|each of)\b")
NOTES = 5  # findings that one sub-question is answered from
FLOOR = 0.12  # of the best finding's value


def findings(
    pool: Pool, sources: Sequence[Source], questions: Sequence[str], scale: int
) -> list[Findings]:
    """The best quotes on each sub-question, by source. No model reads a whole source."""
    found: dict[str, list[Finding]] = {}
    for question in questions:
        values = _bearing(pool, sources, question, [q for q in questions if q != question])
        floor = FLOOR * max(values.values(), default=0)
        near = {c: value for c, value in values.items() if value >= floor}
        chosen = list(islice(VariedChoice().choose(near), NOTES * scale))
        # A source that has something to say is heard, even if others say it better.
        for candidate in sorted(near, key=lambda c: (-near[c], c.position)):
            if all(c.evidence.source_id != candidate.evidence.source_id for c in chosen):
                chosen.append(candidate)
        for rank, candidate in enumerate(chosen, 1):
            finding = Finding(**candidate.evidence.model_dump(), sub_question=question, rank=rank)
            found.setdefault(finding.source_id, []).append(finding)
    return [Findings(source_id=key, findings=tuple(found[key])) for key in sorted(found)]


def _bearing(
    pool: Pool, sources: Sequence[Source], question: str, others: Sequence[str]
) -> dict[Candidate, float]:
    """How far each quote answers this question, and not just any question on the topic."""
    asked, topic = set(terms(question)), set(terms(pool.topic))
    own = asked.difference(*map(terms, others))
    # What "the vendor" says stands in vendor.pdf, where the vendor is only "we".
    names = {s.source_id: own.intersection(terms(s.uri.rpartition("/")[2])) for s in sources}
    # The topic's words find the retellings of the whole story, so the rest has to decide.
    if len(rest := asked.difference(topic, *names.values())) > 1:
        query = " ".join(word for word in question.split() if rest.issuperset(terms(word)))
    else:
        query = f"{question} {pool.topic}" if POINTS_BACK.search(question) else question
        rest = asked
    values = {}
    for candidate, relevance in pool.relevance([query]).items():
        item = candidate.evidence
        if item.kind != "code" and not item.quote.endswith(":"):
            value = (
                relevance**1.3
                * candidate.salience**0.25
                * (1 + len(rest & candidate.vector.keys()))
            )
            apart = (
                30 if names.get(item.source_id) else 1 if own.isdisjoint(candidate.vector) else 2
            )
            values[candidate] = value * apart
    return values
