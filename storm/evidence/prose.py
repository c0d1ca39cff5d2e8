"""A model's prose as plain sentences, and what keeps one of them out of an encyclopedia."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from storm.core.hygiene import clean, strip_markers
from storm.core.records import Evidence
from storm.core.tree import Sentence
from storm.core.urls import host_of
from storm.core.words import particulars, split_sentences, terms, words
from storm.evidence.quotes import SPEAKER

# A run of a source's words counts as its wording once this many of them aren't names or figures.
BORROWED = 11

NO_ANSWER = re.compile(
    r"\b(?:sources?|snippets?|notes?|text) (?:\w+ )?(?:do(?:es)? not|don['’]t|doesn['’]t|hold no)\b"
    r"|\bno (?:specific )?(?:information|mention)\b|\bnot (?:mentioned|specified|stated)\b",
    re.IGNORECASE,
)
_BACK_MATTER = re.compile(
    r"^\W*(?:references|sources|citations|bibliography|notes?)\W*(?::.*)?$", re.I | re.M
)
_FENCED = re.compile(r"^```.*?(?:^```|\Z)", re.M | re.S)
_NOT_PROSE = re.compile(
    r"^\s*(?:#{1,6} .*|\*\*[^*.]+\*\*:?|\[\^?\d+\]:? .*|\|.*|[-=*_]{3,})\s*$", re.M
)
# Echoes of the prompt
_LABEL = re.compile(
    r"^(?:Subject:.*|(?:(?:\w+ )?[Pp]roblem|Exposed|Solved|Answer|Sentence): *)", re.M
)
_BULLET = re.compile(r"^\s*(?:[-*•]|\d{1,2}[.)])\s+", re.M)
_LINK = re.compile(r"!?\[([^\]]*)\]\([^)]*\)")
# "Light Rail" in "Metro: Light Rail"
_TITLE = re.compile(r"(?<=[:–] )[A-Z][a-z]+ [A-Z][a-z]+")
_MEANS = re.compile(r"\bby \w+ing\b")
_QUOTED = re.compile(r"\"[^\"]*\"|“[^”]*”|`[^`]*`")
_FIRST_PERSON = re.compile(rf"{SPEAKER}(?=['’]| [a-z])|\b(?:[Ww]e|[Oo]urs?|[Mm]y|[Yy]our?|us)\b")
_ABOUT_THE_PROMPT = re.compile(
    r"\b(?:th(?:e|ese) (?:notes|snippets)|this (?:note|article)|^the subject)\b", re.I
)


def sentences_in(reply: str, language: str = "en") -> list[str]:
    """The sentences of a reply, without the model's own markers, links, headings or references."""
    text = _FENCED.sub("", _BACK_MATTER.split(clean(reply))[0])
    text = _LINK.sub(r"\1", _BULLET.sub("", _NOT_PROSE.sub("", text)))
    text = re.sub(r"\*\*([^*]+)\*\*|(?<![\w*`])\*(\w[^*]*)\*(?![\w*])", r"\1\2", text)
    text = _LABEL.sub("", text)
    lines = (" ".join(strip_markers(line).split()) for line in text.splitlines())
    return [sentence for line in lines for sentence in split_sentences(line, language)]


def flaw(sentence: str, evidence: Sequence[Evidence]) -> str | None:
    """Why the sentence can't be published, however well its quotes support it."""
    quotes = " ".join(item.quote for item in evidence)
    own = _QUOTED.sub("", sentence)
    if len(evidence) > 1 and any(means not in quotes for means in _MEANS.findall(own)):
        return "it makes one source's fact the means of another's"
    if any(name.lower() in own and name.lower() not in quotes for name in _TITLE.findall(quotes)):
        return "it takes a name for ordinary words"
    if _FIRST_PERSON.search(own):
        return "it speaks as 'we' or to 'you'"
    if _ABOUT_THE_PROMPT.search(own) and not _ABOUT_THE_PROMPT.search(quotes):
        return "it is about the notes, not the subject"
    if sentence.endswith((":", "?", "…")) or sentence.count('"') % 2 or len(words(sentence)) < 3:
        return "it is not a whole statement"
    return None


def is_spliced(sentence: str, evidence: Sequence[Evidence]) -> bool:
    """Whether its names and figures come from several quotes, with none that has them all.

    A small model lends one note's date to the next note's event, and entailment models miss it.
    """
    held = [particulars(sentence).intersection(terms(item.quote)) for item in evidence]
    return frozenset().union(*held) not in held


def _borrowed(sentence: str, evidence: Sequence[Evidence]) -> range:
    """The places of the longest run of words that a quote has too, if it is more than names."""
    own = [word.strip(".,;") for word in _QUOTED.sub(_blank, sentence).split()]
    longest = range(0)
    for item in evidence:
        theirs = [word.strip(".,;") for word in item.quote.split()]
        match = SequenceMatcher(None, own, theirs, autojunk=False).find_longest_match()
        run = range(match.a, match.a + match.size)
        if len(run) > len(longest) and sum(own[i].islower() for i in run) >= BORROWED:
            longest = run
    return longest


def _blank(quotation: re.Match[str]) -> str:
    return quotation[0] if quotation[0][0] == "`" else re.sub(r"\S", "\0", quotation[0])


def is_copied(sentence: str, evidence: Sequence[Evidence]) -> bool:
    return len(_borrowed(sentence, evidence)) >= 0.8 * len(sentence.split())


def attributed(evidence: Evidence) -> str:
    """The quote as a quotation, under the name of its site or document."""
    quote = " ".join(evidence.quote.split())
    stop = "" if quote.endswith((".", "!", "。", '."', ".”")) else "."
    site = host_of(evidence.url)
    speaker = site if re.search(r"[.][a-z]+$", site) else evidence.title
    if quote.startswith("According to"):
        return f"A report by {speaker} reads: “{quote}”{stop}"
    return f"According to {speaker}, “{quote}”{stop}"


def quotation(item: Evidence) -> Sentence:
    return Sentence(text=attributed(item), citations=(item,), outcome="quoted")
