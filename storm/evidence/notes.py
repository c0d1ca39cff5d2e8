"""A quote as the writer is shown it: without what an article must not take over from it."""

import re

from storm.evidence.words import terms
from storm.records import Evidence

_DAY = r"(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day"
_PART = r"(?: (?:morning|afternoon|evening|night))?"
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\.?"
# "EDWARDSVILLE, Ill. (AP) —" or "Friedberg, July 19, 2023:"
_DATELINE = re.compile(
    r"^\W*(?:[A-Z][A-Z. ]{3,}|[A-Z]{2,4}\)"
    r"|[A-Z][a-z]+(?=, ))(?:, [A-Z][\w.]*(?: \d+(?:, \d{4})?)?)?"
    r"(?: \([\w. -]+\))?\s*(?:[—–]+|--| - |(?<=\d{4}):)[\s*]*(?=[A-Z\"“])"
)
_WEEKDAY_OF_DATE = re.compile(rf"\b{_DAY}{_PART},? (?={_MONTH} \d|\d+ {_MONTH})")
_LEADING = r"\b(?i:on|as of|since|by|until|late|early|earlier|later) "
# Said from the day that the source was written, and wrong on any other.
_RELATIVE = re.compile(
    rf"(?:{_LEADING})*(?:(?i:last|this|next) )?(?<!Black |Cyber )(?<!Good |each )(?<!every )"
    rf"\b{_DAY}(?![s'’]){_PART}|(?:{_LEADING})*(?<!the |its )"
    rf"\b(?:(?i:last|this|next) (?:night|morning|week(?:end)?|month|year|{_MONTH}(?<!\.)(?! \d))"
    r"|^Today|^Yesterday|today|yesterday|tonight|tomorrow)\b(?!['’])"
)
_POSSESSIVE_DAY = re.compile(rf"\b(?:last )?{_DAY}{_PART}['’]s")
_OPENER = re.compile(
    r"^(?:(?:However|Additionally|Furthermore|Moreover|Meanwhile|Also|Still|Instead|Therefore"
    r"|Thus|Hence|Finally|Similarly|Likewise|Nevertheless|Notably|Overall|Then|So|Now|Lastly"
    r"|Consequently|In addition|In fact|In contrast|As a result|Of course|For example"
    r"|For instance|On the other hand),|But|And|Yet|Note that) "
)
_AFTERTHOUGHT = re.compile(
    r",? (?:after|when|where|following|in the wake of|in response to|that (?:killed|left)) "
    r"|, which "
)


def capitalised(text: str) -> str:
    first = text.split(" ", 1)[0]
    return text[0].upper() + text[1:] if first.isalpha() and first.islower() else text


def standing_alone(text: str) -> str:
    """Without an opening connective, or a day that only the source's date would explain."""
    text = _POSSESSIVE_DAY.sub("the", _WEEKDAY_OF_DATE.sub("", text))
    without = _RELATIVE.sub("", text)
    if without != text:
        text = re.sub(r"^[ ,]+|,? (?=[,.;](?:\s|$))| (?= )", "", without)
    return capitalised(_OPENER.sub("", text))


def note(evidence: Evidence) -> str:
    if evidence.kind == "code":
        return evidence.quote
    return standing_alone(
        _DATELINE.sub("", " ".join(evidence.quote.replace("**", "").lstrip("-– ").split()))
    )


def without_retelling(text: str, known: frozenset[str]) -> str:
    """Without a closing clause that only tells the known story again, as news reports do."""
    for clause in _AFTERTHOUGHT.finditer(text):
        head, tail = text[: clause.start()], terms(text[clause.end() :])
        whole = len(head.split()) >= 8 and not re.search(r'["“(]', head)
        if whole and len(tail) >= 4 and sum(term in known for term in tail) >= 0.7 * len(tail):
            return f"{head}."
    return text


def shorten(text: str, words: int) -> str:
    parts = text.split()
    return " ".join(parts[:words]) + ("…" if len(parts) > words else "")
