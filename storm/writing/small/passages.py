"""What to tell: runs of nearby sentences on one page, whose own author made them cohere."""

from collections.abc import Iterable, Mapping, Sequence
from heapq import nlargest
from math import prod
from statistics import fmean

from storm.core.words import terms
from storm.writing.small import heads
from storm.writing.small.candidates import Candidate
from storm.writing.small.pool import Pool

Run = list[Candidate]
REPEATS, LEANS, OVERTAKEN, STATES = 0.3, 0.3, 0.15, 0.06  # chances above which a head is believed
SAME = 0.7  # the chance of a repeat at which even a sentence that was asked for is one
SAMPLE = 1.5  # what a run is worth with code, beside one without
SEEDS = 300  # of the best sentences, from which a run is tried
MOST_SKIPPED = 2  # sentences in a row, inside a run
LONGEST = 55  # words in a sentence: a small model garbles a longer one
ANSWERS = 0.2  # of the best answer's value, below which a sentence doesn't answer


class Chosen:
    """What has been chosen so far, so that the next choice adds something."""

    def __init__(self, chosen: Iterable[Candidate] = (), lead: Iterable[Candidate] = ()) -> None:
        """The facts of the `lead` may be told again, from other sentences."""
        self._lead = list(lead)
        self._spent = {c.quote for c in self._lead}
        self.chosen = [c for c in chosen if c not in self._lead]
        self._nearest: dict[Candidate, tuple[int, list[float]]] = {}  # of so many of the chosen

    def repeats(self, candidate: Candidate) -> float:
        is_spent = candidate.quote in self._spent
        seen, top = self._nearest.get(candidate, (0, [float(is_spent)]))
        # One page seldom repeats itself, however alike its sentences are.
        power = {c: 1 + 2 * candidate.is_beside(c) for c in self.chosen[seen:]}
        top = nlargest(3, [*top, *(heads.repeats(candidate, c) ** n for c, n in power.items())])
        self._nearest[candidate] = len(self.chosen), top
        return 1 - prod(1 - chance for chance in top)  # several may have told it between them

    def introduces(self, candidate: Candidate, before: Run) -> bool:
        """Whether the lead or the sentences before it give its short names in full."""
        earlier = [*self._lead, *before]
        return all(any(c.names.get(name) for c in earlier) for name in candidate.surnames)

    def take(self, ranked: Iterable[Candidate], most: int, limit: float = REPEATS) -> Run:
        """The first so many that add something."""
        taken: Run = []
        for candidate in ranked:
            if len(taken) < most and self.repeats(candidate) < limit:
                self.chosen.append(candidate)
                taken.append(candidate)
        return taken


def leans(candidate: Candidate) -> bool:
    return candidate.chances["leans"] > LEANS


def is_fit(pool: Pool, candidate: Candidate) -> bool:
    """Whether an article may tell it. One that ends in a colon needs the code that follows it."""
    is_open = candidate.quote.endswith(":") and not _sample(pool, candidate)
    is_current = candidate.chances["overtaken"] < OVERTAKEN
    is_prose = candidate.length <= LONGEST and not (candidate.is_code or is_open)
    return is_prose and is_current and heads.wanted(candidate) >= pool.floor


def _sample(pool: Pool, c: Candidate) -> Run:
    """The code that comes next on its page."""
    following = pool.pages.get(c.evidence.url, [])[c.place + 1 : c.place + 2]
    return [n for n in following if n.is_code and n.is_beside(c)]


def best_for(head: str, candidates: Iterable[Candidate]) -> Run:
    """Those that stand alone first, by what one head makes of them."""

    def value(c: Candidate) -> float:
        return c.chances[head] * c.worth * (1 - c.chances["leans"]) * (1 - c.chances["overtaken"])

    return sorted((c for c in candidates if not c.is_code), key=value, reverse=True)


def essentials(pool: Pool, among: Iterable[Candidate], facts: int) -> tuple[Run, Run]:
    """The definition and key facts, for the lead, and what states the problem."""
    prose = [c for c in among if not c.is_code and not c.quote.endswith(":")]
    alone = [c for c in prose if is_fit(pool, c) and not leans(c)]
    told = Chosen()
    lead = told.take(best_for("defines", alone or prose), 1)
    problem = told.take((c for c in best_for("problem", alone) if c.chances["problem"] > STATES), 1)
    key = (c for c in best_for("key", alone) if told.introduces(c, lead))
    return lead + told.take(key, min(facts, len(prose) // 20), REPEATS / 2), problem


def _run_from(pool: Pool, seed: Candidate, told: Chosen, words: float) -> Run:
    run = [seed]
    for c in pool.pages[seed.evidence.url][seed.place + 1 : seed.place + 12]:
        skipped = c.place - run[-1].place - 1
        if not c.is_beside(seed) or skipped > MOST_SKIPPED:
            break
        if sum(each.length for each in run if not each.is_code) + c.length / 2 > words:
            break
        if heads.wanted(c) >= pool.floor:
            pool.understand([c])
        is_clear = not (leans(c) and skipped) and told.introduces(c, run)
        is_new = told.repeats(c) < REPEATS and all(heads.repeats(c, o) < SAME for o in run)
        if is_fit(pool, c) and is_new and is_clear:
            run.append(c)
    return [each for c in run for each in (c, *_sample(pool, c)) if told.repeats(each) < 1]


def theme(pool: Pool, told: Chosen, focus: Mapping[Candidate, float], words: float) -> Run:
    """The best untold run that opens with one of `focus`, and others on its theme."""
    going_on = {(c.evidence.url, c.place + 1) for c in told.chosen}
    seeds = [c for c in focus if not leans(c) or (c.evidence.url, c.place) in going_on]
    seeds = [c for c in seeds if is_fit(pool, c) and told.introduces(c, [])]
    seeds = sorted(seeds, key=lambda c: -c.worth * focus[c])[:SEEDS]
    chosen: Run = []

    def value(run: Run) -> float:
        prose = [c for c in run if not c.is_code]
        gain = sum(
            c.worth * focus.get(c, focus[run[0]]) * (1 - told.repeats(c)) ** 3 for c in prose
        )
        is_sequel = (run[0].evidence.url, run[0].place) in going_on
        gain *= SAMPLE if prose != run else 1
        gain *= 1 if is_sequel else (1 - run[0].chances["leans"]) ** 2
        return gain * (kinship(run, chosen) ** 3 if chosen else 1)

    while (left := words - length(chosen)) > (words / 3 if chosen else 0):
        fresh = [seed for seed in seeds if told.repeats(seed) < REPEATS]
        if not fresh:
            break
        best = max((_run_from(pool, seed, told, left) for seed in fresh), key=value)
        told.chosen += best
        chosen += best
    return chosen


def length(run: Run) -> int:
    return sum(c.length for c in run if not c.is_code)


def kinship(one: Run, other: Run) -> float:
    return max(0, fmean(a.likeness(b) for a in one for b in other))


def answering(pool: Pool, question: str, among: Sequence[Candidate], most: int) -> Run:
    """The sentences that bear most on a question. Sources that agree or differ are each heard."""
    prose = [c for c in among if not c.is_code and not c.quote.endswith(":")]
    rest = set(terms(question)) - set(terms(pool.topic))
    values = {
        c: bearing**2 * (0.15 + c.chances["usable"]) * (1 + len(rest & c.vector.keys()))
        for c, bearing in pool.relevance(question, prose).items()
    }
    floor = ANSWERS * max(values.values(), default=0)
    chosen: Run = []
    for c in sorted(values, key=lambda c: -values[c]):
        if len(chosen) == most or values[c] < floor:
            break
        alike = [other for other in chosen if heads.repeats(c, other) > 0.5]
        if len(alike) < 2 and all(other.origin != c.origin for other in alike):
            chosen.append(c)
    return chosen
