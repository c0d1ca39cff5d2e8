"""The gate: it passes a sentence or returns it with a reason, and never changes a word."""

import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from storm.core import extras
from storm.core.progress import Progress
from storm.core.settings import Settings
from storm.core.steps import Steps
from storm.core.words import bare_name, split_sentences, words
from storm.evidence.claims import Claim, Verdict, refused
from storm.evidence.entailment import ENTAILMENT, SIMILARITY, Scorer
from storm.evidence.exact import in_english, mismatch, missing_names, ungrounded
from storm.evidence.negation import is_negated
from storm.lm.models import Models

__all__ = ["Claim", "Gate", "Verdict", "choose_gate"]

ENTAILED = 0.8
SIMILAR = 0.65
BATCH = {"large": 50, "small": 8}  # sentences that a judge rules on at once
# The entailment model takes another kind of quotation mark for a change of meaning.
_STRAIGHT = str.maketrans(dict.fromkeys("“”`", '"') | dict.fromkeys("‘’", "'"))

# Gives a verdict on each claim, which comes with what code doubts about it.
Reader = Callable[[Mapping[Claim, str | None]], Awaitable[list[Verdict]]]


@dataclass(frozen=True)
class Gate:
    name: str  # as a run reports it
    language: str
    entailment: Scorer | None  # reads English, where it is in use
    reader: Reader  # reads the rest
    may_overrule: bool  # whether that is a large judge, to whom code's doubts are only hints

    async def check(self, claims: Sequence[Claim]) -> list[Verdict]:
        verdicts: dict[Claim, Verdict] = {}
        to_read: dict[Claim, str | None] = {}
        for claim in dict.fromkeys(claims):
            # Even a source's own words can mislead where they are put, which a judge can see.
            if _is_verbatim(claim) and not (self.may_overrule and claim.surroundings):
                reason = "the quotes say just this"
                verdicts[claim] = Verdict(supported=True, score=1, reason=reason)
            elif fault := ungrounded(claim, self.language):
                verdicts[claim] = refused(fault)
            elif (doubt := mismatch(claim, self.language)) and not self.may_overrule:
                verdicts[claim] = refused(doubt)
            elif self.entailment and in_english(claim, self.language):
                texts = (text.translate(_STRAIGHT) for text in (premise(claim), claim.text))
                score, _ = await self.entailment.score(*texts)
                verdicts[claim] = _verdict(score, ENTAILED, "the quotes entail it")
            else:
                to_read[claim] = doubt
        if to_read:
            verdicts.update(zip(to_read, await self.reader(to_read), strict=True))
        return [verdicts[claim] for claim in claims]


def premise(claim: Claim) -> str:
    """The quotes, after the titles that give the sentence a name, year or topic which they lack.

    Other titles stay out, since a headline is no evidence.
    """
    text = " ".join(q if q[-1:] in '.!?"”' else f"{q}." for q in map(str.strip, claim.quotes))
    # The filler makes the opening word count as a name too.
    wanted = missing_names(Claim(text=f"so {claim.text}", quotes=claim.quotes))
    years = set(re.findall(r"\b[0-9]{4}\b", claim.text)) - set(words(text))
    lacking = set(words(" ".join(wanted))) | years
    titles = []
    for place, title in enumerate(claim.known.splitlines()):
        # Sources seldom call the topic what the article calls it.
        name = bare_name(title).casefold()
        is_topic = not place and name in claim.text.casefold() and name not in text.casefold()
        if (lent := lacking & set(words(title))) or is_topic:
            lacking -= lent
            titles.append(f"{title.strip()}: ")
    return "".join(titles) + text


def _is_verbatim(claim: Claim) -> bool:
    text = claim.text.strip()
    return bool(words(text)) and any(
        text == quote.strip() or text in split_sentences(quote) for quote in claim.quotes
    )


def _verdict(score: float, threshold: float, reason: str) -> Verdict:
    score = round(score, 3)
    if score < threshold:
        return refused("the quotes don't say all of this", score)
    return Verdict(supported=True, score=score, reason=reason)


async def _compare(
    scorer: Scorer, progress: Progress, claims: Mapping[Claim, object]
) -> list[Verdict]:
    progress.warn(
        "Sentences or quotes that aren't English were checked for figures, negation and similar "
        "meaning only, which can miss a changed fact. A hosted --model judges them in full."
    )
    verdicts = []
    for claim in claims:
        sentences = [sentence for quote in claim.quotes for sentence in split_sentences(quote)]
        parts = list(dict.fromkeys([*sentences, " ".join(claim.quotes)]))
        scores = [(await scorer.score(part, claim.text)).support for part in parts]
        score, nearest = max(zip(scores, parts, strict=True))
        if score >= SIMILAR and is_negated(nearest) != is_negated(claim.text):
            verdicts.append(refused("only one of the sentence and its quote has a negation"))
        else:
            verdicts.append(_verdict(score, SIMILAR, "the quotes are close in meaning"))
    return verdicts


def _uses_entailment(settings: Settings, is_large: bool, can_judge: bool) -> bool:
    if settings.checker == "entailment" or not can_judge:
        extras.require("local", "Checking claims without a hosted --model")
        return True
    if settings.checker == "model" or is_large or not extras.installed("local"):
        return False
    return not settings.self_hosted or ENTAILMENT.folder() is not None


async def choose_gate(settings: Settings, models: Models, steps: Steps, progress: Progress) -> Gate:
    """The gate that the settings call for. It loads no model until a claim needs one."""
    size, can_judge = await models.size("article"), models.can_judge()
    entailment = None
    if _uses_entailment(settings, size == "large", can_judge):
        entailment = Scorer(ENTAILMENT, steps, progress)
    reader: Reader
    if can_judge:
        from storm.evidence.judge import Judge

        reader, other = Judge(models, BATCH[size]), f"{settings.model_for('article')} as judge"
    else:
        reader = partial(_compare, Scorer(SIMILARITY, steps, progress), progress)
        other = f"similarity by {SIMILARITY.repository}"
    if not in_english(Claim(text="", quotes=()), settings.language):
        name = f"exact checks of figures and {other}"
    elif entailment:
        name = f"exact checks and {ENTAILMENT.repository} (other languages: {other})"
    else:
        name = f"exact checks and {other}"
    return Gate(name, settings.language, entailment, reader, size == "large" and not entailment)
