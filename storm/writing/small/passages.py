"""What to tell: runs of nearby sentences on one page, whose own author made them cohere."""

import math
from collections.abc import Iterable, Mapping, Sequence
from heapq import nlargest
from statistics import fmean
from typing import NamedTuple

from storm.core.words import terms
from storm.writing.small import heads
from storm.writing.small.candidates import Candidate
from storm.writing.small.pool import Pool

Run = list[Candidate]
REPEATS, LEANS, OVERTAKEN, STATES = 0.35, 0.3, 0.3, 0.03  # chances above which a head is believed
SAME = 0.7  # the chance of a repeat at which even a sentence that was asked for is one
# In good sentences: what a sample of code adds, and the cost of a new page, of a skipped sentence,
# of an unwanted one, and of each one whose theme is told already
SAMPLE, SEAM, GAP, RISK, OVERLAP = 0.5, 0.4, 0.2, 0.4, 1.5
OVERVIEW = 3.0  # what a run gains by going on from the sentence that defines the subject
WORTH_TELLING = -1.3  # the least gain
STUB, PADDING = 250, 0.5  # words, after which a run has to be this share as sure as the surest
SHORTEST = 3  # sentences in a run, unless nothing longer is to be had
SEEDS, FINALISTS = 600, 80  # of the best sentences, from which a run is tried; of the best runs
MOST_SKIPPED, MOST_SAMPLES = 2, 2  # sentences in a row, and samples, inside a run
NEAR = 8  # sentences
LONGEST = 55  # words in a sentence: a small model garbles a longer one
ANSWERS = 0.2  # of the best answer's value, below which a sentence doesn't answer


class Chosen:
    """What has been chosen so far, so that the next choice adds something."""

    def __init__(self, chosen: Iterable[Candidate] = (), lead: Iterable[Candidate] = ()) -> None:
        """The facts of the `lead` may be told again, from other sentences."""
        self.lead = list(lead)
        self._spent = {c.quote for c in self.lead}
        self.chosen = [c for c in chosen if c not in self.lead]
        self._nearest: dict[Candidate, tuple[int, list[float]]] = {}  # of so many of the chosen

    def repeats(self, candidate: Candidate) -> float:
        is_spent = candidate.quote in self._spent
        seen, top = self._nearest.get(candidate, (0, [float(is_spent)]))
        # One page seldom repeats itself, however alike its sentences are.
        power = {c: 1 + 2 * candidate.is_beside(c) for c in self.chosen[seen:]}
        top = nlargest(3, [*top, *(heads.repeats(candidate, c) ** n for c, n in power.items())])
        self._nearest[candidate] = len(self.chosen), top
        return 1 - math.prod(1 - chance for chance in top)  # several may have told it between them

    def introduces(self, candidate: Candidate, before: Run) -> bool:
        """Whether the lead or the sentences before it give its short names in full."""
        earlier = [*self.lead, *before]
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
        alone = (1 - c.chances["leans"]) ** 3 * (1 - c.chances["overtaken"])
        return c.chances[head] * c.worth * alone * (1 - c.chances["dated"] / 2)

    return sorted((c for c in candidates if not c.is_code), key=value, reverse=True)


def essentials(pool: Pool, among: Iterable[Candidate], facts: int) -> tuple[Run, Run]:
    """The definition and key facts, for the lead, and what states the problem."""
    prose = [c for c in among if not c.is_code and not c.quote.endswith(":")]
    alone = [c for c in prose if is_fit(pool, c) and not leans(c)]
    alone = [c for c in alone if c not in pool.sidelines] or alone
    told = Chosen()
    # A manual defines a part on that part's own page, and elsewhere only points to it.
    own = [c for c in alone if pool.sidelines and c.measures.get("title", 0) > 1]
    lead = told.take(best_for("defines", own or alone or prose), 1)
    problem = told.take((c for c in best_for("problem", alone) if c.chances["problem"] > STATES), 1)
    # A page's first sentences sum it up, and taking them leaves no hole in a passage.
    first = (c for c in alone if c.place < 2 and c.chances["leans"] < LEANS / 2)
    first = (c for c in first if heads.wanted(c) > 0.7)
    key = (c for c in best_for("key", first) if told.introduces(c, lead))
    more = told.take(key, min(facts, len(pool.candidates) // 20), REPEATS / 4)
    return lead + more, problem


class _Offer(NamedTuple):
    is_passage: bool  # stray sentences make no paragraph
    gain: float  # in good sentences, less what the gaps and the change of page cost
    run: Run


def _run_from(
    pool: Pool,
    seed: Candidate,
    told: Chosen,
    focus: Mapping[Candidate, float],
    words: float,
    is_sequel: bool = False,
) -> _Offer:
    """The best run that opens with `seed`. A sequel may lean on the sentence before it."""
    page = pool.pages[seed.evidence.url]
    places = {c.place for c in told.chosen if c.evidence.url == seed.evidence.url}
    last = seed.place - 1 if is_sequel or seed.place - 1 in places else -math.inf
    # The further into a section a run begins, the more it takes for granted.
    depth = sum(seed.is_beside(c) for c in page[max(0, seed.place - 100) : seed.place])
    unclear = math.log(1 + depth) / 3 + 5 * seed.chances["leans"]
    before = [c for c in page[max(0, seed.place - 1) : seed.place] if c.is_beside(seed)]
    unclear += any(is_fit(pool, c) and told.repeats(c) < REPEATS for c in before)
    gain, skipped = 0.0 if last >= 0 else -SEAM * (0.5 + unclear), 0
    gain += OVERVIEW * any(goes_on(definition, seed) for definition in told.lead[:1])
    run: Run = []
    best = _Offer(False, -math.inf, [])
    for c in page[seed.place :]:
        if not c.is_beside(seed) or skipped > MOST_SKIPPED or c.place in places:
            break
        if run and length([*run, c]) > words:
            break
        if c in told.lead:
            continue
        if c.is_code:
            is_shown = c.place == last + 1 and run and not run[-1].is_code and told.repeats(c) < 1
            if is_shown and sum(each.is_code for each in run) < MOST_SAMPLES:
                run, gain, last = [*run, c], gain + SAMPLE, c.place
        else:
            if heads.wanted(c) >= pool.floor:
                pool.understand([c])
            is_clear = told.introduces(c, run) and (c.place == last + 1 or not leans(c))
            is_new = told.repeats(c) < REPEATS and all(heads.repeats(c, o) < 0.5 for o in run)
            if not (is_fit(pool, c) and is_clear and is_new):
                gain, skipped = gain - GAP, skipped + 1
                continue
            # Among sentences that retell what is told, one that seems new seldom is.
            around = fmean(map(told.repeats, _untold(page, c, places)))
            sound = (1 - told.repeats(c)) * (1 - around) * (1 - c.chances["dated"] / 2)
            # So too with old news: it is the page that is old.
            stale = fmean(n.chances["overtaken"] for n in page[max(0, c.place - 8) : c.place + 9])
            sound *= (1 - c.chances["overtaken"]) * (1 - stale) ** 2
            sound *= 1 - c.chances["leans"] * (c.place > last + 1)
            gain += (c.worth / pool.good) ** 0.75 * focus.get(c, focus[seed]) * sound**2
            gain -= RISK * (1 - heads.wanted(c) + 2 * stale)
            run, skipped, last = [*run, c], 0, c.place
        is_whole = run and not run[-1].quote.endswith(":")
        if is_whole and (offer := _Offer(len(run) >= SHORTEST, gain, run))[:2] > best[:2]:
            best = offer
    return best


def _wanted(run: Run) -> float:
    return fmean(heads.wanted(c) for c in run if not c.is_code)


def _untold(page: Run, c: Candidate, places: set[int]) -> Run:
    return [n for n in page[max(0, c.place - 2) : c.place + 3] if n.place not in places]


def theme(
    pool: Pool, told: Chosen, focus: Mapping[Candidate, float], words: float, is_needed: bool
) -> Run:
    """The best untold run that opens with one of `focus`. A poor one only if it `is_needed`."""
    seeds = sorted((c for c in focus if is_fit(pool, c)), key=lambda c: -c.worth * focus[c])
    seeds = [c for c in seeds if c not in pool.sidelines] or seeds
    seeds = [c for c in seeds[:SEEDS] if told.repeats(c) < REPEATS]
    offers = [_run_from(pool, seed, told, focus, words) for seed in seeds]
    sure = [o for o in offers if o.is_passage and _wanted(o.run) >= PADDING * pool.surest]
    # A short article is better than a padded one, and a manual has no end of padding.
    if sure or length(told.chosen) >= (1 if pool.sidelines else STUB):
        offers, is_needed = sure, is_needed and bool(sure)
    if is_needed and not any(offer.run for offer in offers):
        # Of very short sources, all that is left may lean on the definition.
        sequels = (c for d in told.lead[:1] for c in seeds if goes_on(d, c, 1))
        offers = [_run_from(pool, c, told, focus, words, is_sequel=True) for c in sequels]
    earlier = runs(told.chosen)

    def value(offer: _Offer) -> float:
        """A theme is told once, by one passage."""
        others = (run for run in earlier if not _is_near(run[-1], offer.run[0]))
        overlap = max((kinship(offer.run, run) for run in others), default=0)
        return offer.gain - OVERLAP * overlap**2 * len(offer.run)

    finalists = nlargest(FINALISTS, (o for o in offers if o.run), key=lambda offer: offer[:2])
    best = max(finalists, key=lambda offer: (offer.is_passage, value(offer)), default=None)
    if not best or not (is_needed or (best.is_passage and value(best) > WORTH_TELLING)):
        return []
    told.chosen += best.run
    return best.run


def goes_on(first: Candidate, then: Candidate, within: int = MOST_SKIPPED) -> bool:
    return first.is_beside(then) and 0 < then.place - first.place <= within


def _is_near(one: Candidate, other: Candidate) -> bool:
    return one.is_beside(other) and abs(one.place - other.place) <= NEAR


def runs(told: Sequence[Candidate]) -> list[Run]:
    """Sentences that stand near each other on a page, in its order, whichever turns found them."""
    found: list[Run] = []
    for c in sorted(told, key=lambda c: (c.evidence.url, c.place)):
        if found and _is_near(found[-1][-1], c):
            found[-1].append(c)
        else:
            found.append([c])
    return found


def length(run: Run) -> int:
    return sum(c.length for c in run if not c.is_code)


def kinship(one: Run, other: Run) -> float:
    """From 0 to 1: the cosine of their centres."""

    def shared(ours: Run, theirs: Run) -> float:
        return max(0, fmean(a.likeness(b) for a in ours for b in theirs))

    return shared(one, other) / (math.sqrt(shared(one, one) * shared(other, other)) or 1)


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
