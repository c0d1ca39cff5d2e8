"""Which of the logged quotes the article's sections tell."""

from collections.abc import Sequence

from storm.core.records import Conversation
from storm.writing.assignment import Assignment
from storm.writing.small.candidates import Candidate, VariedChoice
from storm.writing.small.pool import Pool
from storm.writing.small.style import is_tellable

QUOTED = 3  # snippets that the expert reads; a turn logs more
# The writer shortens its notes, and the checker drops some of what is written.
QUOTED_PER_WORD = {"low": 1.1, "medium": 1.45, "high": 1.45}
# Far down the ranking, what seems most novel is what is off the subject.
WORDS_A_RANK = 5.5
ANSWERING = 1.5  # what a quote gains by answering a persona's question


def select(
    assignment: Assignment,
    pool: Pool,
    quotes: Sequence[Candidate],
    used: Sequence[Candidate] = (),
    logs: Sequence[Conversation] = (),
) -> list[Candidate]:
    """The evidence for the sections, beside what other parts have `used`."""
    planned = assignment.settings.plan.words
    words = QUOTED_PER_WORD[assignment.settings.effort] * planned - sum(c.length for c in used)
    answers = {quote for log in logs for turn in log.turns for quote in turn.snippets[:QUOTED]}
    tellable = list(filter(is_tellable, quotes)) or quotes
    ranks = round(planned / WORDS_A_RANK)
    least = pool.candidates[ranks].salience if len(pool.candidates) > ranks else 0
    weights = {
        c: c.nearness * c.salience**0.1 * (ANSWERING if c.quote in answers else 1)
        for c in tellable
        if c.salience >= least or (c.quote in answers and c.salience >= least / 2)
    }
    return VariedChoice(used).fill(weights or dict.fromkeys(tellable, 1), words)
