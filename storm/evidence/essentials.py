"""The quotes that every article needs: what the subject is, and what problem it answers."""

import math
import re
from collections.abc import Iterable, Sequence
from itertools import islice

from storm.evidence.candidates import Candidate, Told
from storm.evidence.notes import note
from storm.evidence.prose import flaw
from storm.evidence.words import terms

_DEFINES = re.compile(
    r"^(?P<subject>[^,;]{1,70}?) (?:is|are|was|were) (?:an?|the|\w+ (?:that|which)) "
)
_PAIN = re.compile(
    r"\b(?:problems?|lack(?:s|ed|ing)?|fail(?:s|ed|ure|ures)?|risks?|concerns?|shortcomings?|gaps?"
    r"|difficult\w*|bottlenecks?|unsafe|inadequa\w+|outdated|aging|delays?|overcrowd\w+|too \w+"
    r"|(?:not|n['’]t) (?:require|have|enough|able)\w*|cannot|errors?|loss|lost?|slow|crash\w*"
    r"|violat\w+|stress\w*|pressure)\b",
    re.IGNORECASE,
)
_PURPOSE = re.compile(
    r"\b(?:(?:designed|created|built|intended|meant|developed|founded|established|exists?"
    r"|in order|a way|a means|wanted) (?:to|of|because)"
    r"|aim(?:s|ed) to|purpose|goal was|solves?|exposed"
    r"|to (?:address|solve|prevent|ensure|reduce|avoid|protect|relieve))\b",
    re.IGNORECASE,
)


def _naming(topic: str, text: str) -> float:
    wanted = set(terms(topic))
    return len(wanted & set(terms(text))) / max(1, len(wanted))


def defining(topic: str, candidates: Iterable[Candidate], count: int) -> list[Candidate]:
    """The quotes that best say what the subject is."""

    def value(candidate: Candidate) -> float:
        text = note(candidate.evidence)
        definition = _DEFINES.match(text)
        subject = set(terms(definition["subject"])) if definition else set()
        exact = len(subject & set(terms(topic))) / max(1, len(subject))
        told = math.sqrt(1 + len(candidate.echoes))
        # The more that a quote tells beside the subject's name, the less it is a definition.
        told /= max(1, len(candidate.vector) / 15) ** 2
        return candidate.salience * told * (0.1 + _naming(topic, text)) ** 2 * (1 + 8 * exact**3)

    prose = [c for c in candidates if c.evidence.kind != "code"]
    ranked = sorted(prose, key=lambda candidate: -value(candidate))
    return list(islice((c for c in ranked if c is ranked[0] or c.likeness(ranked[0]) > 0.7), count))


def problems(topic: str, candidates: Sequence[Candidate], count: int) -> list[Candidate]:
    """The quotes that speak most of a pain, a gap or a purpose."""
    values = {}
    for candidate in candidates:
        cues = len(_PAIN.findall(candidate.quote)) + 1.5 * len(_PURPOSE.findall(candidate.quote))
        is_prose = candidate.evidence.kind in ("prose", "item")
        if cues and is_prose and not flaw(candidate.quote, [candidate.evidence]):
            near = (0.2 + _naming(topic, candidate.quote)) ** 1.5
            values[candidate] = min(cues, 3) ** 2 * near * candidate.salience
    return list(islice(Told().choose(values), count))
