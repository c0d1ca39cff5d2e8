"""Which of the logged quotes the article's sections tell."""

from collections.abc import Sequence

from storm.core.records import Conversation
from storm.evidence.candidates import Candidate, Told
from storm.evidence.style import is_tellable
from storm.retrieval.pool import Pool
from storm.stages.brief import Brief

QUOTED = 3  # snippets that the expert reads; a turn logs more
# The writer shortens its notes, and the checker drops some of what is written.
QUOTED_PER_WORD = {"low": 1.1, "medium": 1.45, "high": 1.45}
# Far down the ranking, what seems most novel is what is off the subject.
WORDS_A_RANK = 5.5
ANSWERING = 1.5  # what a quote gains by answering a persona's question


def select(
    brief: Brief,
    pool: Pool,
    quotes: Sequence[Candidate],
    used: Sequence[Candidate] = (),
    logs: Sequence[Conversation] = (),
) -> list[Candidate]:
    """The evidence for the sections, beside what other parts have `used`."""
    planned = brief.settings.plan.words
    words = QUOTED_PER_WORD[brief.settings.effort] * planned - sum(c.length for c in used)
    answers = {quote for log in logs for turn in log.turns for quote in turn.snippets[:QUOTED]}
    tellable = list(filter(is_tellable, quotes)) or quotes
    ranks = round(planned / WORDS_A_RANK)
    least = pool.candidates[ranks].salience if len(pool.candidates) > ranks else 0
    weights = {
        c: c.nearness * c.salience**0.1 * (ANSWERING if c.quote in answers else 1)
        for c in tellable
        if c.salience >= least or (c.quote in answers and c.salience >= least / 2)
    }
    return Told(used).fill(weights or dict.fromkeys(tellable, 1), words)
