"""A quote as the writer is shown it: without what an article must not take over from it."""

import re
from functools import lru_cache

from storm.core.records import Evidence
from storm.core.words import terms

WEEKDAY = r"(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day"
_PART = r"(?: (?:morning|afternoon|evening|night))?"
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\.?"
# "EDWARDSVILLE, Ill. (AP) —" or "Friedberg, July 19, 2023:"
_DATELINE = re.compile(
    r"^\W*(?:[A-Z][A-Z. ]{3,}|[A-Z]{2,4}\)"
    r"|[A-Z][a-z]+(?=, ))(?:, [A-Z][\w.]*(?: \d+(?:, \d{4})?)?){0,2}"
    r"(?: \([\w. -]+\))?\s*(?:[—–]+|--| - |(?<=\d{4}):)[\s*]*(?=[A-Z\"“])"
)
_WEEKDAY_OF_DATE = re.compile(rf"\b{WEEKDAY}{_PART},? (?={_MONTH} \d|\d+ {_MONTH})")
_LEADING = r"\b(?i:on|as of|since|by|until|late|early|earlier|later) "
# Said from the day that the source was written, and wrong on any other.
_RELATIVE = re.compile(
    rf"(?:{_LEADING})*(?:(?i:last|this|next) )?(?<!Black |Cyber )(?<!Good |each )(?<!every )"
    rf"\b{WEEKDAY}(?![s'’]){_PART}|(?:{_LEADING})*(?<!the |its )"
    rf"\b(?:(?i:last|this|next) (?:night|morning|week(?:end)?|month|year|{_MONTH}(?<!\.)(?! \d))"
    r"|^Today|^Yesterday|today|yesterday|tonight|tomorrow)\b(?!['’])"
)
_POSSESSIVE_DAY = re.compile(rf"\b(?:last )?{WEEKDAY}{_PART}['’]s")
_OPENER = re.compile(
    r"^(?:(?:However|Additionally|Furthermore|Moreover|Meanwhile|Also|Still|Instead|Therefore"
    r"|Thus|Hence|Finally|Similarly|Likewise|Nevertheless|Notably|Overall|Then|So|Now|Lastly"
    r"|Consequently|In addition|In fact|In contrast|As a result|Of course|For example"
    r"|For instance|On the other hand),|But|And|Yet|Note that) "
)
# "(Ward et al., 2015)", "(Fig. 2)", "(D-Mass.)", the "A)" of a list, and the "()" or ",," that
# stripped citations leave
_ASIDE = re.compile(
    r" ?\((?:[^()]*(?:et al\.|& al\.|[a-z] (?:and|&) [A-Z]\w+,? \d{4}|[a-z], \d{4}[a-z]?(?=[;)]))"
    r"[^()]*|(?:see )?(?:Fig(?:ure)?s?|Table)\.? S?\d[^()]*|[DR]-[A-Z][\w.]+|(?<= \())\)"
    r"|^[A-Za-z]\) |,+(?=[,.]$)"
)
_AFTERTHOUGHT = re.compile(
    r"(?<!days)(?<!weeks)(?<!months)(?<!years)(?<!ly),? (?:after|following|in the wake of"
    r"|in response to|that (?:killed|left)) |, (?:which|when|where|killing|leaving) "
)
_INTERJECTION = re.compile(r", (?:who|which|one of|(?:prompted|stemming) \w+) ([^,]+),(?= [a-z])")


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


@lru_cache(maxsize=4096)
def note(evidence: Evidence) -> str:
    if evidence.kind == "code":
        return evidence.quote
    text = " ".join(evidence.quote.replace("**", "").lstrip("-– ").split())
    return standing_alone(_ASIDE.sub("", _DATELINE.sub("", text)))


def without_retelling(text: str, known: frozenset[str]) -> str:
    """Without the clauses that only tell the known story again, as news reports do."""

    def retells(clause: str) -> bool:
        found = terms(clause)
        return len(found) >= 3 and sum(term in known for term in found) >= 0.7 * len(found)

    text = _INTERJECTION.sub(lambda clause: "" if retells(clause[1]) else clause[0], text)
    for clause in _AFTERTHOUGHT.finditer(text):
        head = text[: clause.start()]
        if not terms(head.rpartition(" ")[2]):  # "before and after", "even after"
            continue
        if (
            len(head.split()) >= 9
            and not re.search(r'["“(]', head)
            and retells(text[clause.end() :])
        ):
            return f"{head}."
    return text


def shorten(text: str, words: int) -> str:
    parts = text.split()
    return " ".join(parts[:words]) + ("…" if len(parts) > words else "")
