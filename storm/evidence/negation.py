"""Whether a sentence denies what its quotes state, or states what they deny."""

import re
from collections.abc import Iterator, Sequence

from storm.core.words import split_sentences, terms

NOT = re.compile(
    r"\b(?:not(?! only| just| until)|no(?! (?:more|less|fewer|later) than|\.|-)|never|cannot"
    r"|neither|without|nicht|kein\w*|nie|pas|jamais|aucune?|nunca|não|non(?!-)|niet|geen|inte|ikke"
    r"|не|нет)\b|n['’]t\b|ない|ません|没有|不|않",
    re.IGNORECASE,
)
# English has many other ways to deny.
_NEGATIVE = re.compile(
    r"n['’]t\b|\b(?:not|no|never|cannot|neither|nor|without|none|nobody|nothing|zero|free|only"
    r"|instead|rather|except|optional|yet|(?:lack|fail|refus|den[iy]|declin|reject|absen|prevent"
    r"|prohibit|forb[ai]d|exempt|exclu|avoid|ignor|neglect|dismiss|stop|non|imposs|illeg|inadeq"
    r"|insuff|incomp|ineff)\w*|ban(?:s|ned)?|barred|un(?!der|til|i[tovf])\w{4,}|\w{3,}less)\b",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(r"[,;:()—]| (?:and|but|while|because|although|though|so|when|until) ")


def is_negated(text: str) -> bool:
    return bool(NOT.search(text))


def _negated(text: str) -> Iterator[tuple[str, str]]:
    """Each negation, with the first term that it governs."""
    for match in NOT.finditer(text):
        if governed := terms(_CLAUSE_END.split(text[match.end() :])[0]):
            yield ("not" if match[0][1:2] in ("'", "’") else match[0].lower()), governed[0]


def changed_negation(text: str, quotes: Sequence[str]) -> str | None:
    """For English."""
    sentences = [sentence for quote in quotes for sentence in split_sentences(quote)]
    ours = set(terms(text))
    for word, term in _negated(text):
        about = [sentence for sentence in sentences if term in terms(sentence)] or sentences
        if not any(_NEGATIVE.search(sentence) for sentence in about):
            return f"the sentence adds a '{word}' that is not in the quotes"
    if _NEGATIVE.search(text):
        return None
    everywhere = terms(" ".join(sentences))
    denied = [(word, term, s) for s in sentences for word, term in _negated(s)]
    for word, term, sentence in denied:
        always = everywhere.count(term) == sum(term == other for _, other, _ in denied)
        if term in ours and always and len(ours & set(terms(sentence))) > 2:
            return f"the sentence drops a '{word}' that is in the quotes"
    return None
