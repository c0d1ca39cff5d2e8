"""Sentences and content words: the units that ranking, alignment and checking compare."""

import re
from functools import lru_cache

import sentencex
import Stemmer

STOP_WORDS = frozenset(
    """a about above according after again against all almost along already also although am among
    an and another any are around as at be became because become been before being below between
    both but by can could did do does doing down during each either even ever every few for from
    further get got had has have having he her here hers him himself his how however i if in
    including into is it its itself just least less like made make many may me might more most
    much must my neither no nor not now of off on once one only onto or other others our out over
    own per said same say says several shall she should since so some still such than that the
    their them themselves then there these they this those though through thus to told too toward
    under until up upon us very via was we well were what when where whether which while who whom
    whose why will with within without would yet you your""".split()  # noqa: SIM905
)
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"[{_UNSPACED}]+|\d+(?:[.,]\d+)*|[^\W\d_{_UNSPACED}][^\W_{_UNSPACED}]*[+#]*")
_ASCII_WORD = re.compile(r"[a-z][a-z0-9]*[+#]*|[0-9]+(?:[.,][0-9]+)*")
_IS_UNSPACED = re.compile(rf"[{_UNSPACED}]")


def words(text: str) -> list[str]:
    """Lower-case words and figures. Scripts that use no spaces come as pairs of characters."""
    found: list[str] = []
    if text.isascii():  # most text, and several times quicker
        return [word.replace(",", "") for word in _ASCII_WORD.findall(text.lower())]
    for word in _WORD.findall(text.casefold()):
        if len(word) > 2 and _IS_UNSPACED.match(word):
            found.extend(word[i : i + 2] for i in range(len(word) - 1))
        else:
            found.append(word.replace(",", ""))
    return found


@lru_cache(maxsize=200_000)
def _stem(word: str) -> str:
    # A stemmer keeps state while it works, so threads can't share one.
    return str(Stemmer.Stemmer("english", 0).stemWord(word))


def terms(text: str) -> list[str]:
    """The stems of the words that carry meaning, in order."""
    return [_stem(word) for word in words(text) if word not in STOP_WORDS and word != "s"]


def particulars(sentence: str) -> frozenset[str]:
    """The terms of its names and figures."""
    return frozenset(terms(" ".join(word for word in sentence.split()[1:] if not word.islower())))


def shorten(text: str, words: int) -> str:
    parts = text.split()
    return " ".join(parts[:words]) + ("…" if len(parts) > words else "")


def name_of(topic: str) -> set[str]:
    """Its terms. The "(film)" of a title tells it from its namesakes, and is none of them."""
    return set(terms(topic.split(" (")[0]))


def split_sentences(text: str, language: str = "en") -> list[str]:
    """Each sentence exactly as it stands in `text`, without the space around it."""
    return [part for raw in sentencex.segment(language[:2], text) if (part := raw.strip())]
