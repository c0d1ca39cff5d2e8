"""The claim checker: exact checks first, then a model that can read the claim."""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from storm.core import extras
from storm.core.errors import UsageError
from storm.core.progress import Progress
from storm.core.settings import Settings
from storm.core.steps import Steps
from storm.core.words import split_sentences, words
from storm.evidence.claims import Claim, Verdict, refused
from storm.evidence.entailment import ENTAILMENT, SIMILARITY, Scorer
from storm.evidence.exact import in_english, mismatch, missing_names

if TYPE_CHECKING:
    from storm.lm.models import Models

__all__ = ["Checker", "Claim", "Verdict", "choose_checker"]

ENTAILED = 0.8
SIMILAR = 0.65
_NOT_IN_ANY_LANGUAGE = re.compile(
    r"\b(?:not|no|never|cannot|nicht|kein\w*|nie|pas|jamais|aucune?|nunca|não|non|niet|geen|inte"
    r"|ikke|не|нет)\b|n['’]t\b|ない|ません|没有|不|않",
    re.IGNORECASE,
)

Reader = Callable[[Sequence[Claim]], Awaitable[list[Verdict]]]


@dataclass(frozen=True)
class Checker:
    """`name` is what a run reports. `entailment` is None where a model judges everything."""

    name: str
    language: str
    entailment: Scorer | None
    fallback: Reader

    async def check(self, claims: Sequence[Claim]) -> list[Verdict]:
        verdicts: dict[Claim, Verdict] = {}
        others = []
        for claim in dict.fromkeys(claims):
            if _is_verbatim(claim):
                verdicts[claim] = Verdict(
                    supported=True, score=1, reason="the quotes say just this"
                )
            elif reason := mismatch(claim, self.language):
                verdicts[claim] = refused(reason)
            elif self.entailment and in_english(claim, self.language):
                score, _ = await self.entailment.score(premise(claim), claim.text)
                verdicts[claim] = _verdict(score, ENTAILED, "the quotes entail it")
            else:
                others.append(claim)
        if others:
            verdicts.update(zip(others, await self.fallback(others), strict=True))
        return [verdicts[claim] for claim in claims]


def premise(claim: Claim) -> str:
    """The quotes, after the titles that give the sentence a name or year which they lack.

    Other titles stay out, since a headline is no evidence.
    """
    text = " ".join(q if q[-1:] in '.!?"”' else f"{q}." for q in map(str.strip, claim.quotes))
    # The filler makes the opening word count as a name too.
    wanted = missing_names(Claim(text=f"so {claim.text}", quotes=claim.quotes))
    years = set(re.findall(r"\b[0-9]{4}\b", claim.text)) - set(words(text))
    lacking = set(words(" ".join(wanted))) | years
    titles = []
    for title in claim.known.splitlines():
        if lent := lacking & set(words(title)):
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


async def _compare(scorer: Scorer, progress: Progress, claims: Sequence[Claim]) -> list[Verdict]:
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
        denials = {bool(_NOT_IN_ANY_LANGUAGE.search(text)) for text in (nearest, claim.text)}
        if score >= SIMILAR and len(denials) > 1:
            verdicts.append(refused("only one of the sentence and its quote has a negation"))
        else:
            verdicts.append(_verdict(score, SIMILAR, "the quotes are close in meaning"))
    return verdicts


def _uses_entailment(settings: Settings, embedded: bool) -> bool:
    if embedded and settings.checker == "model":
        raise UsageError(
            "The embedded model is too small to judge its own sentences. Set checker to "
            "'entailment', or name a larger model with --model."
        )
    if embedded or settings.checker == "entailment":
        extras.require("local", "Checking claims without a hosted --model")
        return True
    if settings.checker == "model" or not extras.installed("local"):
        return False
    return not settings.self_hosted or ENTAILMENT.folder() is not None


def choose_checker(
    settings: Settings, models: "Models", steps: Steps, progress: Progress
) -> Checker:
    """The checker that the settings call for. It loads no model until a claim needs one."""
    embedded = models.embedded("article")
    entailment = (
        Scorer(ENTAILMENT, steps, progress) if _uses_entailment(settings, embedded) else None
    )
    fallback: Reader
    if embedded:
        fallback = partial(_compare, Scorer(SIMILARITY, steps, progress), progress)
        other = f"similarity by {SIMILARITY.repository}"
    else:
        from storm.evidence.judge import Judge

        fallback = Judge(models, progress).aforward
        other = f"{settings.model_for('article')} as judge"
    if not in_english(Claim(text="", quotes=()), settings.language):
        name = f"exact checks of figures and {other}"
    elif entailment:
        name = f"exact checks and {ENTAILMENT.repository} (other languages: {other})"
    else:
        name = f"exact checks and {other}"
    return Checker(name, settings.language, entailment, fallback)
