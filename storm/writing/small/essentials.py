"""The quotes that every article needs: what the subject is, and what problem it answers."""

import math
import re
from collections.abc import Iterable, Sequence
from itertools import islice

from storm.core.words import name_of, terms
from storm.evidence.prose import flaw
from storm.writing.small.candidates import SALIENCE_WEIGHT, Candidate, VariedChoice
from storm.writing.small.notes import note
from storm.writing.small.style import is_tellable

_DEFINES = re.compile(
    r"^(?P<subject>[^,;]{1,70}?) (?:is|are|was|were) (?:an?|the|\w+ (?:that|which)) "
    r"(?![^,;]*\banother\b)"
)
_SETTING = re.compile(r"^(?:At|In|On|Since) [^,]{1,20}(?:, \d{4})?, ")
_QUALIFIER = re.compile(r" (?:\(|(?:of|in|at|on|for) )")
_PAIN = re.compile(
    r"\b(?:problems?|lack(?:s|ed|ing)?|fail(?:s|ed|ure|ures)?|risks?|concerns?|shortcomings?|gaps?"
    r"|difficult\w*|bottlenecks?|unsafe|inadequa\w+|outdated|aging|delays?|overcrowd\w+|too \w+"
    r"|(?:not|n['’]t) (?:enough|able)|cannot|errors?|slow|crash\w*"
    r"|(?:loss|lost)(?! (?:of )?(?:life|lives|their|his|her|loved))"
    r"|violat\w+|stress\w*|pressure)\b",
    re.IGNORECASE,
)
_PURPOSE = re.compile(
    r"\b(?:(?:designed|created|built|intended|meant|developed|founded|established|exists?"
    r"|a way|a means|wanted) (?:to|of|because)"
    r"|aim(?:s|ed) to|purpose|goal was|solves?|exposed"
    r"|to (?:address|solve|prevent|ensure|reduce|avoid|protect|relieve))\b",
    re.IGNORECASE,
)


def _naming(name: set[str], found: Iterable[str]) -> float:
    return len(name.intersection(found)) / max(1, len(name))


def defining(topic: str, candidates: Iterable[Candidate], count: int) -> list[Candidate]:
    """The quotes that best say what the subject is."""
    name, title = name_of(topic), set(terms(topic))
    head = terms(_QUALIFIER.split(topic)[0])[-1:]  # the "bridge" of "Hale Bridge in Orrin"

    def value(candidate: Candidate) -> float:
        named = (0.1 + _naming(name, candidate.vector)) ** 3
        named *= 1 if candidate.vector.keys() >= set(head) else 0.05
        text = _SETTING.sub("", note(candidate.evidence))
        # Where no source defines the subject, the next best is a sentence that opens with it.
        named *= 1 + 8 * _naming(name, terms(text)[: len(name)]) ** 4
        if definition := _DEFINES.match(text):
            subject = set(terms(definition["subject"]))
            exact = len(subject & title) / max(1, len(subject))
            named *= 0.2 + exact**2 * (12 + 12 * _naming(name, subject) ** 2)
        told = math.sqrt(1 + len(candidate.echoes))
        # The more that a quote tells beside the subject's name, the less it is a definition.
        told /= max(1, len(candidate.vector) / 15) ** 2
        return math.pow(candidate.salience, SALIENCE_WEIGHT) * told * named

    prose = [c for c in candidates if c.evidence.kind != "code"]
    ranked = sorted(prose, key=lambda candidate: (not is_tellable(candidate), -value(candidate)))
    return list(islice((c for c in ranked if c is ranked[0] or c.likeness(ranked[0]) > 0.6), count))


def problems(topic: str, candidates: Sequence[Candidate], count: int) -> list[Candidate]:
    """The quotes that speak most of a pain, a gap or a purpose."""
    name, values = name_of(topic), {}
    for candidate in candidates:
        cues = len(_PAIN.findall(candidate.quote)) + 1.5 * len(_PURPOSE.findall(candidate.quote))
        is_prose = candidate.evidence.kind in ("prose", "item") and candidate.quote[0] not in '"“'
        is_prose = is_prose and is_tellable(candidate)
        if cues and is_prose and not flaw(candidate.quote, [candidate.evidence]):
            near = candidate.nearness * (0.2 + _naming(name, candidate.vector)) ** 1.5
            values[candidate] = min(cues, 3) ** 2 * near * candidate.salience
    best = max(values.values(), default=0)
    return list(
        islice(VariedChoice().choose({c: v for c, v in values.items() if v > best / 8}), count)
    )
