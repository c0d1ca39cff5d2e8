"""The rules that an article has to meet when storm has not written it."""

import re
from collections.abc import Iterator, Sequence

from storm.core.tree import PROBLEM_HEADING, Article, Block, Code, Sentence, Table, sentences_of
from storm.evidence.checker import Checker, Claim
from storm.evidence.notes import shorten
from storm.evidence.prose import attributed, flaw

_SILENCE = re.compile(r"The sources (?:say nothing|state no)[^.,;:\d]*\.")


def _sentences(blocks: Sequence[Block]) -> list[Sentence]:
    return [sentence for block in blocks for sentence in sentences_of(block)]


def _structure(article: Article) -> Iterator[str]:
    problem = article.problem
    if problem.heading != PROBLEM_HEADING or not _sentences(problem.blocks):
        yield f"The problem section needs the heading '{PROBLEM_HEADING}' and a sentence."
    if not any(sentence.citations for sentence in _sentences(article.lead)):
        yield "The lead needs a cited sentence."
    if not all(section.heading for section in article.walk()):
        yield "A section has no heading."
    for block in article.blocks():
        if isinstance(block, Code) and not any(block.code in c.quote for c in block.citations):
            yield f"The code “{shorten(block.code, 10)}” stands in no quote that it cites."


async def faults(article: Article, gaps: Sequence[str], topic: str, checker: Checker) -> list[str]:
    """Why the article can't be published. `gaps` are those of the run's synthesis."""
    open_questions = {
        sentence.text
        for section in article.walk()
        for sentence in _sentences(section.blocks)
        if section.role == "gaps" and (sentence.text.endswith(("?", "？")) or sentence.text in gaps)
    }
    refused: dict[str, str] = {}
    claims = []
    for block in article.blocks():
        labels = [f"{row.label}: " for row in block.rows] if isinstance(block, Table) else None
        for place, sentence in enumerate(sentences_of(block)):
            text, cited = (labels[place] if labels else "") + sentence.text, sentence.citations
            if not cited:
                if not (text in open_questions or _SILENCE.fullmatch(text)):
                    refused[text] = "it cites nothing"
            elif text in map(attributed, cited):
                continue
            elif not labels and (reason := flaw(text, cited)):
                refused[text] = reason
            else:
                claims.append(Claim(text=text, quotes=tuple(c.quote for c in cited), known=topic))
    found = list(_structure(article))
    if not (found or refused):  # the checker may cost model calls
        verdicts = zip(claims, await checker.check(claims), strict=True)
        refused = {
            claim.text: verdict.reason for claim, verdict in verdicts if not verdict.supported
        }
    return found + [f"“{shorten(text, 30)}”: {reason}." for text, reason in refused.items()]
