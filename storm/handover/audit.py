"""The rules that an article has to meet when storm has not written it."""

import re
from collections.abc import Iterator, Sequence

from storm.core.editing import as_section, lines
from storm.core.tree import PROBLEM_HEADING, Article, Block, Code, Sentence, sentences_of
from storm.core.words import shorten
from storm.evidence.prose import attributed, flaw
from storm.writing.dossier import Dossier
from storm.writing.gate import Gate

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


async def faults(article: Article, gaps: Sequence[str], dossier: Dossier, gate: Gate) -> list[str]:
    """Why the article can't be published. `gaps` are those of the run's synthesis."""
    open_questions = {
        sentence.text
        for section in article.walk()
        for sentence in _sentences(section.blocks)
        if section.role == "gaps" and (sentence.text.endswith(("?", "？")) or sentence.text in gaps)
    }
    refused: dict[str, str] = {}
    claims = []
    for line in lines(as_section(article)):
        text, cited = line.statement, line.sentence.citations
        if not cited:
            if not (text in open_questions or _SILENCE.fullmatch(text)):
                refused[text] = "it cites nothing"
        elif text in map(attributed, cited):
            continue
        elif line.is_prose and (reason := flaw(text, cited)):
            refused[text] = reason
        else:
            claims.append(dossier.claim(text, cited, line.section.heading))
    found = list(_structure(article))
    if not (found or refused):  # the checker may cost model calls
        verdicts = zip(claims, await gate.check(claims), strict=True)
        refused = {
            claim.text: verdict.reason for claim, verdict in verdicts if not verdict.supported
        }
    return found + [f"“{shorten(text, 30)}”: {reason}." for text, reason in refused.items()]
