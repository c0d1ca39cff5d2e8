"""Cut passages into verbatim quotes."""

import re
import unicodedata
from collections.abc import Iterator, Mapping

from storm.core.records import OVERTAKEN, Evidence, Passage, digest
from storm.core.urls import canonical
from storm.core.words import length_in_words, split_sentences, words

MIN_WORDS = 4
MAX_WORDS = 90
MAX_CODE_LINES = 25

# The pronoun, and not the numeral of "Charles I" or "Phase I"
SPEAKER = r"(?:^|[,;:(\"“] ?|[.!?] |\b(?:[a-z]+|But|And|What|When|While|If|So|As|Now) )I\b(?!-)"
# An opening that points back at the sentence before.
LEANS_BACK = re.compile(
    r"\W*(?:In (?:this|that|either|both) cases?\b)|\W*(?:(?:But|And|However|So|Yet|Still|Also"
    r"|Then|Now|Instead|Later),? )?"
    r"(?:he|she|they|his|her|their|its|this|that|these|those|such|both|neither|otherwise"
    r"|it(?! (?:is|was) \w+ (?:to|that)\b)|the (?:latter|former|same|other))\b"
    r"|.*\b(?:s?he|they) (?:said|says|added|wrote|told|noted|explained)\b",
    re.IGNORECASE,
)
_ENDS = re.compile(r"[.!?。！？।؟۔።။។։][\"'”’»“«」』）)\]]*$")


def _is_statement(sentence: str, passage: Passage) -> bool:
    count = len(words(sentence))
    if count < MIN_WORDS or length_in_words(sentence) > MAX_WORDS:
        return False
    # Letters that have no case, beside an acronym, are not shouting.
    caseless = sum(unicodedata.category(letter) == "Lo" for letter in sentence[:200])
    is_shouted = sentence.isupper() and not caseless
    if sentence.rstrip("\"'”’").endswith(("?", "？", "؟", "...", "…")) or is_shouted:
        return False
    if _ENDS.search(sentence):
        return True
    # Unfinished text is a menu entry or a headline, unless it is written like a sentence.
    tokens = sentence.split()
    if 2 * caseless > len(sentence[:200]):  # Thai has no full stop, so only length can tell
        return length_in_words(sentence) >= (MIN_WORDS if passage.kind == "item" else 5)
    lower = sum(token[0].islower() for token in tokens)
    return (passage.kind == "item" or count >= 8) and 2 * lower >= len(tokens)


def spans(passage: Passage, whole: bool = True) -> Iterator[tuple[int, int]]:
    """The offsets of each quote. A `whole` one includes the sentence that it leans on."""
    text = passage.text
    if OVERTAKEN in passage.heading:
        return
    if passage.kind in ("code", "row"):
        # A reader has already cut a long row into parts that stand alone.
        fits = passage.kind == "row" or length_in_words(text) <= 2 * MAX_WORDS
        if text.count("\n") < MAX_CODE_LINES and len(words(text)) >= 2 and fits:
            yield 0, len(text)
        return
    position, anchor = 0, 0
    for sentence in split_sentences(text):
        start = text.index(sentence, position)
        position = start + len(sentence)
        if not (whole and LEANS_BACK.match(sentence)):
            anchor = start
        if _is_statement(sentence, passage):
            fits = length_in_words(text[anchor:position]) <= MAX_WORDS
            yield (anchor if fits else start), position


def finding_id(url: str, quote: str) -> str:
    return f"f-{digest(canonical(url), quote)[:10]}"


def _evidence(passage: Passage, source_id: str, quote: str) -> Evidence:
    place = passage.model_dump(exclude={"text"})
    return Evidence(
        finding_id=finding_id(passage.url, quote), source_id=source_id, quote=quote, **place
    )


def evidence_in(passage: Passage, source_id: str) -> Iterator[Evidence]:
    return (_evidence(passage, source_id, passage.text[a:b]) for a, b in spans(passage))


def sentences_of(passage: Passage, source_id: str) -> Iterator[Evidence]:
    """Each statement by itself, whether or not it stands alone."""
    return (_evidence(passage, source_id, passage.text[a:b]) for a, b in spans(passage, False))


def locate(material: Mapping[Passage, str], url: str, quote: str) -> Evidence | None:
    """The evidence for a quote that stands in a passage from `url`. Values are source ids."""
    for passage, source_id in material.items():
        if quote.strip() and quote in passage.text and canonical(passage.url) == canonical(url):
            return _evidence(passage, source_id, quote)
    return None
