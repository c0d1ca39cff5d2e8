"""Sentences and content words: the units that ranking, alignment and checking compare."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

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
_THAI = "\u0e00-\u0e4f\u0e80-\u0ecf\u1000-\u103f\u1780-\u17d3"  # and Lao, Burmese and Khmer
_UNSPACED = f"\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af{_THAI}"
# To Python, the vowel signs of Hebrew, Arabic and the scripts of India are no part of a word.
_VOWELS = "\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0900-\u0963\u0971-\u0dff"
_WORD = re.compile(
    rf"[{_UNSPACED}]+|\d+(?:[.,]\d+)*|[^\W\d_{_UNSPACED}](?:[^\W_{_UNSPACED}]+|[{_VOWELS}])*+[+#]*"
)
_ASCII_WORD = re.compile(r"[a-z][a-z0-9]*[+#]*|[0-9]+(?:[.,][0-9]+)*")
_IS_UNSPACED = re.compile(rf"[{_UNSPACED}]")
_ABOUT_A_WORD = re.compile(rf"[{_THAI}]{{1,6}}|[{_UNSPACED}]{{1,4}}")

_ENGLISH = re.compile(r" (?:the|and|of|that|with|from|it|this|has|had|were|are|[hw]e|she|not)\b")
_GERMAN = re.compile(
    r"\b(?:[Dd](?:er|ie|as|e[mn])|[Ii]m|[Ss]ie|und|am|ist|wurde|von|mit|zu[mr]?|auf|für|nicht)\b"
)
_LATIN = ("en", "de", "fr", "es", "it", "pt", "nl", "pl", "cs")
_DANISH = re.compile(r"[æøå]|\bog\b")  # its rules in sentencex are a thousand times slower
_OTHER_SCRIPTS = {"[а-я]": ("ru", "uk", "bg"), "[α-ω]": ("el",), "[ء-ي]": ("ar",), "[ա-ֆ]": ("hy",)}
_WINDOW = 4000  # characters; sentencex takes time as the square of a paragraph's length
_ORDINAL = re.compile(r"(?<![\d.,:])\d{1,3}\.$")
# An ordinal is followed by its noun, and a new sentence mostly opens with one of these.
_GERMAN_OPENING = re.compile(
    r"(?:D(?:er|ie|as|e[mn]|ies\w*|ort|och|a(?:nn|nach|bei|mit|her|von|zu|mals)?)|E[rs]|Sie|Wir|Ich"
    r"|Ein(?:e[mnrs]?)?|I[mn]|A[mn]|Auch|Aber|Als|Auf|Aus|Bei|Bis|Für|Mit|Nach|Seit|Vo[nr]|Zu[mr]?"
    r"|Heute|Später|Man|So|Und|Wenn)\b"
)
# Thai and Hindi mark a short form with a dot, and the end of a sentence otherwise.
_SHORT_FORM = re.compile(rf"(?<![{_THAI}\u0900-\u0963])[{_THAI}\u0900-\u0963]{{1,4}}\.$")
_THAI_PAUSE = re.compile(
    rf"(?s).{{150}}.*?[{_THAI}](?= (?!และ|แต่|หรือ|ซึ่ง|ที่|โดย|เพื่อ|เพราะ|จึง|ว่า|ๆ)[{_THAI}].{{60}})|.+"
)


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


def bare_name(title: str) -> str:
    """The "(film)" of a title tells it from its namesakes, and is no part of its name."""
    return title.split(" (")[0]


def name_of(topic: str) -> set[str]:
    """The terms of its bare name."""
    return set(terms(bare_name(topic)))


def length_in_words(text: str) -> int:
    """Roughly, and on the low side, for scripts that use no spaces."""
    return len(words(text if text.isascii() else _ABOUT_A_WORD.sub(" x ", text)))


def _languages(text: str) -> tuple[str, ...]:
    """Those that `text` may be in."""
    if 20 * len(_ENGLISH.findall(text)) > text.count(" "):
        return ("en",)
    if 8 * len(_GERMAN.findall(text)) > text.count(" "):
        return ("de",)
    others = (names for letters, names in _OTHER_SCRIPTS.items() if re.search(letters * 3, text))
    return next(others, (*_LATIN, "da") if _DANISH.search(text) else _LATIN)


def _ends(text: str, language: str) -> set[int]:
    ends, position = set(), 0
    for raw in sentencex.segment(language, text):
        if part := raw.strip():
            position = text.index(part, position) + len(part)
            ends.add(position)
    return ends


def _goes_on(before: str, after: str, is_german: bool) -> bool:
    """Whether a sentence goes on where sentencex ends it, in a language other than English."""
    if is_german and _ORDINAL.search(before):
        return not _GERMAN_OPENING.match(after)
    is_quoted = before.endswith("」") and after.startswith(("と", "って"))
    return is_quoted or after[:1].islower() or bool(_SHORT_FORM.search(before))


def _sentence_ends(text: str, language: str | None) -> Iterator[int]:
    languages = (language[:2],) if language else _languages(text)
    ends = _ends(text, languages[0])
    for other in languages[1:]:
        ends = ends & _ends(text, other) if len(ends) > 1 else ends
    is_german = "de" in languages and bool(_GERMAN.search(text))
    for end in sorted(ends):
        before, after = text[max(0, end - 8) : end], text[end : end + 20]
        is_certain = languages == ("en",) or "\n" in after[:2]
        if is_certain or not _goes_on(before, after.lstrip(), is_german):
            yield end


def split_sentences(text: str, language: str | None = None) -> list[str]:
    """Each sentence exactly as it stands in `text`, without the space around it.

    Without a language, a sentence ends only where it does in every language that the text may be
    in: two sentences taken for one are still true, and half a sentence is not.
    """
    cuts, start = [0], 0
    while start < len(text):
        window = text[start : start + _WINDOW]
        # Near a window's edge there is too little to judge by, so the next one looks again.
        sure = len(window) if start + _WINDOW >= len(text) else _WINDOW * 3 // 4
        ends = [start + end for end in _sentence_ends(window, language) if end <= sure]
        cuts += ends
        start = ends[-1] if ends and ends[-1] > start + sure // 4 else start + sure
        start = len(text) if sure == len(window) else start
    sentences = [text[a:b] for a, b in pairwise([*cuts, len(text)])]
    if re.search(f"[{_THAI}] ", text):  # only a space ends a sentence, but not every space does
        sentences = [part for sentence in sentences for part in _THAI_PAUSE.findall(sentence)]
    return [part for sentence in sentences if (part := sentence.strip())]
