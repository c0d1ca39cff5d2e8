"""What to tell: runs of nearby sentences on one page, whose own author made them cohere."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

from storm.core.words import terms
from storm.writing.small import heads
from storm.writing.small.candidates import Candidate, centre, cosine
from storm.writing.small.pool import SHORTLIST, Pool

Run = list[Candidate]
REPEATS, LEANS, OVERTAKEN = 0.3, 0.25, 0.25  # chances above which a sentence is taken to
SEEDS = 300  # of the best sentences, from which a run is tried
MOST_SKIPPED = 2  # sentences in a row, inside a run
LONGEST = 55  # words in a sentence: a small model garbles a longer one
ANSWERS = 0.2  # of the best answer's value, below which a sentence doesn't answer


class Chosen:
    """What has been chosen so far, so that the next choice adds something."""

    def __init__(self, chosen: Iterable[Candidate] = ()) -> None:
        self.chosen = list(chosen)
        self._nearest: dict[Candidate, tuple[int, float]] = {}  # of so many of the chosen

    def repeats(self, candidate: Candidate) -> float:
        seen, most = self._nearest.get(candidate, (0, 0.0))
        most = max([most, *(heads.repeats(candidate, other) for other in self.chosen[seen:])])
        self._nearest[candidate] = len(self.chosen), most
        return most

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
    """Whether an article may tell it. One that ends in a colon needs what follows it."""
    chances = candidate.chances
    is_whole = candidate.length <= LONGEST and not candidate.quote.endswith(":")
    is_current = chances["overtaken"] < OVERTAKEN
    return is_whole and is_current and not candidate.is_code and chances["usable"] >= pool.floor


def best_for(head: str, candidates: Iterable[Candidate]) -> Run:
    """Those that stand alone first, by what one head makes of them."""

    def value(c: Candidate) -> float:
        return c.chances[head] * c.worth * (1 - c.chances["leans"]) * (1 - c.chances["overtaken"])

    return sorted((c for c in candidates if not c.is_code), key=value, reverse=True)


def essentials(pool: Pool, facts: int) -> Run:
    """What says what the subject is, its key facts, and what states its problem."""
    alone = [c for c in pool.candidates[:SHORTLIST] if is_fit(pool, c) and not leans(c)]
    told = Chosen()
    return [
        *told.take(best_for("defines", alone), 1),
        *told.take(best_for("problem", alone), 1),
        *told.take(best_for("key", alone), facts),
    ]


def _run_from(pool: Pool, seed: Candidate, told: Chosen, words: float) -> Run:
    run, last = [seed], seed
    following = pool.pages[seed.evidence.url][seed.place + 1 : seed.place + 12]
    for c in following:
        if c.evidence.heading != seed.evidence.heading or c.place - last.place > MOST_SKIPPED + 1:
            break
        if sum(each.length for each in run) + c.length / 2 > words:
            break
        if c.chances["usable"] > pool.floor / 2:
            pool.understand([c])
        is_orphan = leans(c) and c.place > last.place + 1
        is_new = told.repeats(c) < REPEATS and all(heads.repeats(c, o) < 0.5 for o in run)
        if is_fit(pool, c) and is_new and not is_orphan:
            run.append(last := c)
    return run


def theme(pool: Pool, told: Chosen, focus: Mapping[Candidate, float], words: float) -> Run:
    """The best run that is still untold, and others on its theme, up to so many words."""
    seeds = [c for c in pool.candidates[:SHORTLIST] if is_fit(pool, c) and not leans(c)]
    seeds = sorted(seeds, key=lambda c: -c.worth * focus.get(c, 1))[:SEEDS]
    chosen: Run = []

    def value(run: Run) -> float:
        gain = sum(c.worth * focus.get(c, 1) * (1 - told.repeats(c)) ** 3 for c in run)
        return gain * (kinship(run, chosen) ** 3 if chosen else 1)

    while (left := words - sum(c.length for c in chosen)) > (words / 5 if chosen else 0):
        fresh = [seed for seed in seeds if told.repeats(seed) < REPEATS]
        if not (best := max((_run_from(pool, s, told, left) for s in fresh), key=value, default=0)):
            break
        best += _sample(pool, best, told)
        told.chosen += best
        chosen += best
    return chosen


def kinship(one: Run, other: Run) -> float:
    return max(0, fmean(a.likeness(b) for a in one for b in other))


def _sample(pool: Pool, run: Run, told: Chosen) -> Run:
    """The code under the run's heading that has most of its words, and of the subject's."""
    page, heading = pool.pages[run[0].evidence.url], run[0].evidence.heading
    near = page[run[0].place : run[-1].place + 10]
    code = [c for c in near if c.is_code and c.evidence.heading == heading]
    words = centre(c.vector for c in run)
    shown = {c: cosine(c.vector, words) for c in code if told.repeats(c) < 1}
    return [c for c in sorted(shown, key=shown.__getitem__)[-1:] if shown[c] > 0.1]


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
