"""Small linear models that judge a sentence, or two, as a large model taught them to.

Each head has `plain` weights, and may have others that also read the sentence's embedding.
`benchmarks/heads.py` fits them.
"""

import math
import re
from collections.abc import Mapping
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import orjson

from storm.core.words import words
from storm.evidence.claims import is_english
from storm.evidence.quantities import figures
from storm.evidence.quotes import LEANS_BACK
from storm.writing.small.candidates import Candidate, cosine

WEIGHTS = Path(__file__).with_name("heads-1.json")
Features = Mapping[str, float]


def wording(text: str) -> dict[str, float]:
    """Its words, marks and openings. The weights know only those that many subjects share."""
    tokens = re.findall(r"[^\W\d_]+|\d+|[^\w\s]", text.casefold())
    tokens = [("0000" if len(t) == 4 else "0") if t.isdigit() else t for t in tokens]
    ends = [f"^{t}" for t in tokens[:1]] + [f"{t}$" for t in tokens[-1:]]
    pairs = [f"{one} {other}" for one, other in pairwise(tokens[:13])]
    return dict.fromkeys([*tokens, *ends, *pairs], 1.0)


def of_sentence(candidate: Candidate) -> dict[str, float]:
    text, tokens = candidate.quote, candidate.quote.split()
    shape = {
        "length": math.log(candidate.length + 1) - 3,
        "short": candidate.length < 9,
        "long": candidate.length > 45,
        "capitals": 3 * sum(token[0].isupper() for token in tokens[1:]) / len(tokens),
        "lower": text[0].islower(),
        "unfinished": text.rstrip("\"'”’)")[-1:].isalnum(),
        "half quoted": text.count('"') % 2 or text.count("“") != text.count("”"),
        "leans": bool(LEANS_BACK.match(text)),
        "listed": candidate.evidence.kind != "prose",
    }
    measured = {f"={name}": float(v) for name, v in (shape | candidate.measures).items()}
    above = {f"#{word}": 1.0 for word in words(candidate.evidence.heading)[:4]}
    return measured | above | (wording(text) if is_english(text) else {})


def of_pair(one: Candidate, other: Candidate) -> dict[str, float]:
    """For whether `one` adds nothing to `other`."""
    ours, theirs = figures(one.quote), figures(other.quote)
    found = {
        "=words": 3 * cosine(one.vector, other.vector),
        "=covered": 3 * sum(w * w for term, w in one.vector.items() if term in other.vector),
        "=same figure": float(bool(ours & theirs)),
        "=new figure": float(bool(ours - theirs)),
        "=new names": math.log(1 + len(one.particulars - other.vector.keys())),
        "=longer": math.log((one.length + 1) / (other.length + 1)),
        "=same page": float(one.evidence.url == other.evidence.url),
    }
    if one.meaning is not None and other.meaning is not None:
        found["=meaning"] = 5 * float(one.meaning @ other.meaning)
        found["=meaning apart"] = 5 * float(one.slant @ other.slant)
    return found


@cache
def _heads() -> dict[str, dict[str, Any]]:
    return dict(orjson.loads(WEIGHTS.read_bytes())["heads"])


def _chance(weights: Features, features: Features, more: float = 0) -> float:
    odds = weights[""] + more + sum(weights.get(k, 0) * v for k, v in features.items())
    return 1 / (1 + math.exp(-max(-30, min(30, odds))))


def judge(candidate: Candidate) -> dict[str, float]:
    """The chance that each head's name is true of the sentence."""
    features, chances = of_sentence(candidate), {}
    has_meaning = candidate.meaning is not None and is_english(candidate.quote)
    for name, head in _heads().items():
        if has_meaning and "embedding" in head:
            more = float(candidate.meaning @ head["embedding"])
            chances[name] = _chance(head["full"], features, more)
        elif name not in ("repeats", "addresses", "dated"):
            chances[name] = _chance(head["plain"], features)
    return chances | {"dated": is_dated(candidate.quote)}


def repeats(one: Candidate, other: Candidate) -> float:
    """The chance that `one` tells a reader of `other` next to nothing new."""
    if words(one.quote) == words(other.quote):
        return 1
    if one.likeness(other) < 0.1:
        return 0
    features, head = of_pair(one, other), _heads()["repeats"]
    return _chance(head["full" if "=meaning" in features else "plain"], features)


def addresses_a_model(text: str) -> float:
    return _chance(_heads()["addresses"]["plain"], wording(text))


def is_dated(text: str) -> float:
    """The chance that it counts time from the day of its writing."""
    return _chance(_heads()["dated"]["plain"], wording(text)) if is_english(text) else 0


def wanted(candidate: Candidate) -> float:
    return candidate.chances["usable"] * candidate.chances["subject"]


def worth(candidate: Candidate) -> float:
    """More for what an editor would use, and for a key fact that many sites retell."""
    retold = math.pow(1 + len(candidate.echoes), 0.2)
    return wanted(candidate) ** 2 * (0.3 + candidate.chances["key"]) * retold
