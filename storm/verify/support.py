"""Whether whole documents support a sentence.

The writer's gate knows a sentence's quotes. Here they have to be found, and may be incomplete, so
a doubtful entailment model is weighed against how much of the sentence's wording was found.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from storm.core.words import terms, words
from storm.evidence import exact
from storm.evidence.claims import is_english, refused
from storm.evidence.entailment import Score
from storm.evidence.negation import changed_negation
from storm.evidence.quantities import changed_digits, changed_figure
from storm.verify.cited import Statement
from storm.verify.nearest import Excerpt, Page, in_context, nearest
from storm.writing.gate import Claim, Gate, Verdict, premise

# With this share of a sentence's terms, the passages found are the ones that it retells.
RETOLD = 0.7
CONTRADICTED = 0.9
_QUOTATION = re.compile(r'[“"](.+)[”"]')
_ATTRIBUTION = frozenset(
    terms("source page article report states stated notes writes wrote puts reads words account")
)


class Blend(NamedTuple):
    """The entailment model's weight beside the share of terms found, and the mark to reach."""

    weight: float = 0.3
    mark: float = 0.45


class Case(NamedTuple):
    """A sentence with the passages nearest to it. `settled` is a verdict that took no model."""

    claim: Claim
    closest: Excerpt | None
    found: float  # the share of its terms in those passages
    settled: Verdict | None
    doubt: str | None = None  # what code finds wrong, which only a large judge may overrule


def _only_quotes(text: str, pages: Sequence[Page]) -> bool:
    """Whether the sentence is a page's own words, with nothing added but who says them."""
    if not (quotation := _QUOTATION.search(text)):
        return False
    frame = set(terms(text.replace(quotation[0], " "))) - _ATTRIBUTION
    quoted = " ".join(words(quotation[1]))
    return len(quoted) > 20 and any(
        frame <= set(terms(f"{page.document.title} {page.document.url}"))
        and f" {quoted} " in f" {' '.join(words(page.text))} "
        for page in pages
    )


def _fault(claim: Claim, pages: Sequence[Page], found: float) -> str | None:
    quotes = "\n".join((*claim.quotes, claim.known))
    if not exact.in_english(claim, "en"):
        return changed_digits(claim.text, quotes)
    whole = claim.model_copy(update={"quotes": tuple(page.text for page in pages)})
    if name := next(exact.missing_names(whole), None):
        return f"the name {name} is not in the quotes"
    if reason := changed_figure(claim.text, quotes, "") or exact.misquoted(whole):
        return reason
    if found < RETOLD:
        return None
    return (
        changed_negation(claim.text, claim.quotes)
        or exact.added_cause(claim)
        or exact.unhedged(claim)
    )


def prepare(statement: Statement, topic: str, pages: Sequence[Page]) -> Case:
    text = statement.text
    chosen = nearest(text, pages)
    quotes = in_context(chosen, pages)
    known = "\n".join(filter(None, (topic, *(page.frame for page in pages))))
    claim = Claim(text=text, quotes=quotes, known=known)
    # A row's label is its author's word, which no source needs to use.
    wanted = set(terms(text.removeprefix(f"{statement.label}:")))
    found = len(wanted & set(terms(" ".join(quotes)))) / max(len(wanted), 1)
    settled = None
    if _only_quotes(text, pages) or any(text == e.text for p in pages for e in p.excerpts):
        settled = Verdict(supported=True, score=1, reason="the source says just this")
    elif not chosen:
        alike = is_english(text) and all(is_english(page.text[:2000]) for page in pages)
        settled = refused(f"no passage shares a word with it{'' if alike else ' in its language'}")
    doubt = None if settled else _fault(claim, pages, found)
    return Case(claim, chosen[0] if chosen else None, found, settled, doubt)


def weigh(case: Case, score: Score, blend: Blend) -> Verdict:
    if case.doubt:
        return refused(case.doubt)
    if case.found >= RETOLD and score.contradiction > CONTRADICTED:
        return refused("the quotes say otherwise")
    total = round(blend.weight * score.support + (1 - blend.weight) * case.found, 3)
    # If one passage holds every term that the pages have, the model has missed no evidence.
    if total < blend.mark or (len(case.claim.quotes) == 1 and score.support < 0.5):
        return refused("the quotes don't say all of this", total)
    return Verdict(supported=True, score=total, reason="the quotes support it")


async def decide(cases: Sequence[Case], gate: Gate) -> list[Verdict]:
    verdicts = {index: case.settled for index, case in enumerate(cases) if case.settled}
    for index, case in enumerate(cases):
        if case.doubt and not gate.may_overrule:
            verdicts[index] = refused(case.doubt)
        elif not case.settled and gate.entailment and exact.in_english(case.claim, "en"):
            score = await gate.entailment.score(premise(case.claim), case.claim.text)
            verdicts[index] = weigh(case, score, Blend())
    others = [index for index in range(len(cases)) if index not in verdicts]
    verdicts.update(zip(others, await gate.check([cases[i].claim for i in others]), strict=True))
    return [verdicts[index] for index in range(len(cases))]
