"""A quote as the writer is shown it: without its dateline and its pointers to other works."""

import re
from functools import lru_cache

from storm.core.records import Evidence

WEEKDAY = r"(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day"
# "EDWARDSVILLE, Ill. (AP) —" or "Friedberg, July 19, 2023:"
_DATELINE = re.compile(
    r"^\W*(?:[A-Z][A-Z. ]{3,}|[A-Z]{2,4}\)"
    r"|[A-Z][a-z]+(?=, ))(?:, [A-Z][\w.]*(?: \d+(?:, \d{4})?)?){0,2}"
    r"(?: \([\w. -]+\))?\s*(?:[—–]+|--| - |(?<=\d{4}):)[\s*]*(?=[A-Z\"“])"
)
# "(Ward et al., 2015)", "(Fig. 2)", "(D-Mass.)", the "A)" of a list, and the "()" or ",," that
# stripped citations leave
_ASIDE = re.compile(
    r" ?\((?:[^()]*(?:et al\.|& al\.|[a-z] (?:and|&) [A-Z]\w+,? \d{4}|[a-z], \d{4}[a-z]?(?=[;)]))"
    r"[^()]*|(?:see )?(?:Fig(?:ure)?s?|Table)\.? S?\d[^()]*|[DR]-[A-Z][\w.]+|(?<= \())\)"
    r"|^[A-Za-z]\) |,+(?=[,.]$)"
)


def capitalised(text: str) -> str:
    first = text.split(" ", 1)[0]
    return text[0].upper() + text[1:] if first.isalpha() and first.islower() else text


@lru_cache(maxsize=4096)
def note(evidence: Evidence) -> str:
    if evidence.kind == "code":
        return evidence.quote
    text = " ".join(evidence.quote.replace("**", "").lstrip("-– ").split())
    return capitalised(_ASIDE.sub("", _DATELINE.sub("", text)))
