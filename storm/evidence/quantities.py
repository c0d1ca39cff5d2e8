"""Figures, units and dates, each in one spelling so that two texts can be compared."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

MONTHS = (
    "January February March April May June July August September October November December".split()  # noqa: SIM905
)


def _numbered(names: str, start: int, step: int = 1) -> dict[str, int]:
    return {name: start + i * step for i, name in enumerate(names.split())}


_WORDS = {
    **_numbered("zero one two three four five six seven eight nine ten eleven twelve", 0),
    **_numbered("thirteen fourteen fifteen sixteen seventeen eighteen nineteen", 13),
    **_numbered("twenty thirty forty fifty sixty seventy eighty ninety", 20, 10),
    **_numbered("first second third fourth fifth sixth seventh eighth ninth tenth", 1),
    **_numbered("eleventh twelfth thirteenth fourteenth fifteenth sixteenth seventeenth", 11),
    **_numbered("eighteenth nineteenth twentieth", 18),
}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_SCALES |= {"trillion": 10**12, "k": 10**3, "m": 10**6, "mn": 10**6, "b": 10**9, "bn": 10**9}
_SCALES |= {"万": 10**4, "億": 10**8, "亿": 10**8}
# These mostly count nothing ("one of", "at first"): they can support a figure, but state none.
_VAGUE = {"one": "1", "first": "1", "second": "2", "single": "1", "once": "1", "both": "2"}
_VAGUE |= {"twice": "2", "pair": "2", "couple": "2", "duo": "2", "trio": "3", "decade": "10"}

_UNITS = {
    "percentage points": r"percentage points?",
    "percent": r"%|per ?cent|pct",
    "mph": r"mph|miles (?:per|an) hour",
    "km/h": r"km/h|kph|kilomet(?:er|re)s (?:per|an) hour",
    "square feet": r"(?:square|sq\.?) ?(?:feet|foot|ft)",
    "square metres": r"(?:square|sq\.?) ?(?:met(?:er|re)s?|m)|m2",
    "square kilometres": r"(?:square|sq\.?) ?(?:kilomet(?:er|re)s?|km)|km2",
    "square miles": r"(?:square|sq\.?) ?(?:miles?|mi)",
    "miles": r"miles?|(?<= )mi",
    "kilometres": r"kilomet(?:er|re)s?|km",
    "metres": r"met(?:er|re)s?|m",
    "centimetres": r"centimet(?:er|re)s?|cm",
    "millimetres": r"millimet(?:er|re)s?|mm",
    "feet": r"feet|foot|ft",
    "inches": r"inch(?:es)?",
    "yards": r"yards?|yds?",
    "kilograms": r"kilo(?:gram)?s?|kg",
    "grams": r"grams?|g",
    "milligrams": r"milligrams?|mg",
    "pounds": r"pounds?|lbs?|gbp",
    "tons": r"ton(?:ne)?s?",
    "dollars": r"(?:us )?dollars?|usd",
    "euros": r"euros?|eur|€",
    "Celsius": r"(?:°|degrees) ?c(?:elsius)?",
    "Fahrenheit": r"(?:°|degrees) ?f(?:ahrenheit)?",
    "a.m.": r"a\.?m",
    "p.m.": r"p\.?m",
    "milliseconds": r"milliseconds?|ms",
    "seconds": r"seconds?|secs?",
    "minutes": r"minutes?|mins?",
    "hours": r"hours?|hrs?",
    **{f"{unit}s": f"{unit}s?" for unit in ("day", "week", "month", "year", "acre", "hectare")},
    **{f"{p}bytes": f"{p}bytes?|{p[0]}i?b" for p in ("kilo", "mega", "giga", "tera")},
    **{f"{p}watts": f"{p}watts?|{p[0]}w" for p in ("kilo", "mega", "giga")},
}
_UNIT = re.compile(" ?(?:" + "|".join(f"({p})" for p in _UNITS.values()) + r")(?![a-z0-9])")
_CURRENCIES = {"$": "dollars", "€": "euros", "£": "pounds", "¥": "yen"}

_WORD = "|".join(sorted(_WORDS, key=len, reverse=True))
_BIG = "dozen|hundred|thousand|million|billion|trillion"
_TENS = "(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
_SMALL = rf"(?:{_TENS}[ -](?=(?:{_WORD})\b))?(?:{_WORD})"
_NUMBER = re.compile(
    rf"""(?P<currency>[$€£¥])?[ ]?(?:
      (?<![a-z0-9])(?<![0-9][.])(?P<minus>(?<![^\s(])-)?
      (?P<digits>[0-9]{{1,2}}:[0-9]{{2}}|[0-9]+(?:,[0-9]{{3}}(?![0-9]))*(?:\.[0-9]+)*)
      (?:[\s-]?(?P<scale>(?:{_BIG}|bn|mn)\b|[万億亿]|(?<=[0-9])k\b|(?(currency)[mb]\b|(?!))))?
    | \b(?P<words>(?:a(?=[ ](?:{_BIG})\b)|{_SMALL})
      (?:[ -](?:{_BIG})(?:[ ](?:and[ ])?{_SMALL}\b)?)*)\b)""",
    re.VERBOSE,
)
_MONTH = rf"\b(?P<month>{'|'.join(f'{m}|{m.upper()}|{m[:3]}' for m in MONTHS)}|Sept)\b\.?"
_DAY = r"[0-3]?[0-9](?![0-9]|[:,.][0-9])"
_DATE = re.compile(
    rf"(?:(?<![0-9:.,])(?P<before>{_DAY})(?:st|nd|rd|th)?[ -](?:of )?)?{_MONTH}"
    rf"(?: (?P<after>{_DAY})(?:st|nd|rd|th)?)?(?:,?[ -](?:of )?(?P<year>[0-9]{{4}})\b)?"
)
_YEAR = re.compile(r"\b(?:1[0-9]|20)[0-9]{2}\b")
_ISO = re.compile(r"\b([0-9]{4})[-/](0[1-9]|1[0-2])[-/]([0-3][0-9])(?![0-9])")
_SLASHED = re.compile(r"\b([0-3]?[0-9])[/.]([0-3]?[0-9])[/.]([0-9]{4})\b")
_SHORT_RANGE = re.compile(r"\b([12][0-9])([0-9]{2})[-–/]([0-9]{2})\b(?![-/][0-9])")
# A code such as EF-3 or COVID-19 is a name.
CODE = re.compile(r"\b([A-Z]+)-(?=[0-9])")


class Quantity(NamedTuple):
    value: str
    unit: str
    written: str


class Date(NamedTuple):
    month: str
    day: str
    year: str


def _prepared(text: str) -> str:
    text = CODE.sub(r"\1", unicodedata.normalize("NFKC", text).replace("−", "-"))
    text = re.sub(r"\bv(?=[0-9])", "v ", text)
    text = _ISO.sub(lambda m: f"{int(m[3])} {MONTHS[int(m[2]) - 1]} {m[1]} ", text)
    return _SHORT_RANGE.sub(lambda m: f"{m[1]}{m[2]}-{m[1]}{m[3]}" if m[3] > m[2] else m[0], text)


def _spelled(phrase: str) -> int:
    total = part = 0
    for word in re.split("[ -]", phrase):
        if word in _SCALES:
            part = max(part, 1) * _SCALES[word]
            if _SCALES[word] >= 1000:
                total, part = total + part, 0
        else:
            part += _WORDS.get(word, 0)
    return total + part


def quantities(text: str) -> Iterator[Quantity]:
    text = _prepared(text).lower()
    for match in _NUMBER.finditer(text):
        after = _UNIT.match(text[match.end() : match.end() + 30].replace("-", " "))
        unit = list(_UNITS)[after.lastindex - 1] if after and after.lastindex else ""
        digits = (match["digits"] or "").replace(",", "")
        if match["words"]:
            if match["words"] in _VAGUE and (not unit or unit in ("days", "years")):
                continue
            value = str(_spelled(match["words"]))
        elif ":" in digits or digits.count(".") > 1:
            value = digits.removesuffix(":00").lstrip("0") if ":" in digits else digits
        else:
            number = Decimal(digits) * _SCALES.get(match["scale"], 1)
            value = f"{match['minus'] or ''}{number.normalize():f}"
        yield Quantity(value, _CURRENCIES.get(match["currency"], unit), match[0].strip())


def dates(text: str) -> Iterator[Date]:
    text = _prepared(text)
    for match in _DATE.finditer(text):
        month = next(name for name in MONTHS if name[:3] == match["month"][:3].title())
        day = (match["after"] or match["before"] or "").lstrip("0")
        # Alone, "Jan" is a name and an opening "May" is a verb.
        plain = match["month"] == month and (month != "May" or match.start() > 0)
        if day or match["year"] or plain or (match[0].endswith(".") and month != "May"):
            yield Date(month, day, match["year"] or "")


def figures(text: str) -> set[str]:
    """Numbers and months: "six" is 6, "1.1 million" is 1100000, and "Dec." is December."""
    return {quantity.value for quantity in quantities(text)} | {date.month for date in dates(text)}


def _implied(quotes: str) -> set[str]:
    """What a sentence may fairly read out of the quotes beside their own figures."""
    found = {_VAGUE[word] for word in re.findall("[a-z]+", quotes.lower()) if word in _VAGUE}
    for *parts, year in _SLASHED.findall(quotes):
        found |= {year, *(str(int(part)) for part in parts)}
        found |= {MONTHS[int(part) - 1] for part in parts if 0 < int(part) <= 12}
    # In "3 to 5 million" the scale belongs to both.
    for low, scale in re.findall(rf"([0-9.]+)(?: to | and |[-–])\$?[0-9.]+ ({_BIG})", quotes):
        found |= figures(f"{low} {scale}")
    return found


def absent_figure(text: str, context: str, but_dates: bool) -> str | None:
    """The first figure of an English sentence that is nowhere in `context`."""
    given = figures(context) | _implied(context) | set(re.findall("[0-9]+", context))
    given |= figures(re.sub(r"(?<=[0-9]),? (?=[0-9]{3}\b)", "", context))  # "60 000"
    if but_dates:
        given |= {date.day for date in dates(text)} | set(_YEAR.findall(text))
    # "All three justices" counts what has been named, which only a reader can do.
    text = re.sub(
        rf"(?i)\b(?:the|all|these|those) (?:{_WORD})\b(?![ -](?:{_WORD}|{_BIG}))", "", text
    )
    absent = (written for value, _, written in quantities(text) if value not in given)
    return next((f"the figure {written} is not in the quotes" for written in absent), None)


def changed_figure(text: str, quotes: str, known: str) -> str | None:
    """The first figure, unit or date of an English sentence that its quotes don't give."""
    theirs = list(quantities(quotes))
    given = figures(quotes) | _implied(quotes)
    # A title lends only its year ("the 2025 tornado"); its counts may be early ones.
    given |= set(_YEAR.findall(known))
    for value, unit, written in quantities(text):
        if value not in given:
            return f"the figure {written} is not in the quotes"
        units = {quantity.unit for quantity in theirs if quantity.value == value}
        if unit and units and not units & {unit, ""}:
            return f"the quotes give {written} in {min(units)}, not {unit}"
    their_dates = list(dates(quotes))
    for month, day, year in dates(text):
        if month not in given:
            return f"the month {month} is not in the quotes"
        same = [date for date in their_dates if date.month == month]
        days = {date.day for date in same} - {""}
        # A range or list ("December 10-11") gives days that don't stand beside the month.
        listed = rf"[0-9](?:[-–]| and | to ){day}\b|\b{day}(?:[-–]| and | to )[0-9]"
        if day and days and day not in days and not re.search(listed, quotes):
            return f"the date {month} {day} is not in the quotes"
        if year and same and not {date.year for date in same} & {year, ""}:
            return f"the date {month} {year} is not in the quotes"
    return None


def changed_digits(text: str, quotes: str) -> str | None:
    """The same in any language: digits only, whichever marks group them."""
    run = re.compile(r"[0-9]+(?:[.,][0-9]+|[ '’][0-9]{3}(?![0-9]))*")
    text, quotes = _prepared(text), _prepared(quotes)
    stated = figures(quotes) | _implied(quotes)
    runs = run.findall(quotes)
    given = {re.sub("[^0-9]", "", figure).lstrip("0") for figure in (*stated, *runs)}
    given |= {str(number) for number, month in enumerate(MONTHS, 1) if month in stated}
    for match in run.finditer(text):
        scaled = next(quantities(text[match.start() : match.end() + 1]), None)
        dated = _SLASHED.fullmatch(match[0])
        parts = dated.groups() if dated else (re.sub("[^0-9]", "", match[0]),)
        if any(part.lstrip("0") not in given | {""} for part in parts) and not (
            scaled and scaled.written[-1] in _SCALES and scaled.value in stated
        ):
            return f"the figure {match[0]} is not in the quotes"
    return None
