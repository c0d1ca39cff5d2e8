"""When a page was published: by its metadata, else its address, else the line under its headline.

A wrong date is worse than none, because "on Tuesday" is worked out from it. So no date is taken
from prose, a footer, a masthead or a list of other stories, nor the day of a later update.
"""

import datetime
import re
from collections.abc import Iterable
from itertools import islice

from storm.core.words import words
from storm.sources.formats.blocks import Reading

# In English, German, French and Spanish. dateparser knows more, but takes longer to load than a
# folder takes to read.
_MONTH_NAMES = (
    "january jan januar janvier enero",
    "february feb februar février febrero",
    "march mar märz mars marzo",
    "april apr avril abril",
    "may mai mayo",
    "june jun juni juin junio",
    "july jul juli juillet julio",
    "august aug août agosto",
    "september sep sept septembre septiembre",
    "october oct oktober okt octobre octubre",
    "november nov novembre noviembre",
    "december dec dezember dez décembre diciembre",
)
_MONTHS = {name: at for at, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})"
_YEAR = r"(?P<year>(?:1[6-9]|20)\d\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er)?"
# 01/02/2024 is not among them: it is one day in Boston and another in London.
_SPELLINGS = [
    re.compile(pattern, re.I)
    for pattern in (
        rf"(?<![\w/.-]){_YEAR}[-/.年] ?(?P<month>\d\d?)[-/.月] ?(?P<day>\d\d?)(?![\d/-])日?",
        rf"(?<![^\W\d]){_MONTH}\.? {_DAY},? {_YEAR}",
        rf"(?<![\d–-]){_DAY}(?:\.? | de | of ){_MONTH}(?:\.?,? | de ){_YEAR}",
        rf"(?<![\w.])(?P<day>\d\d?)\.(?P<month>\d\d?)\.{_YEAR}\b",
    )
]
_IN_ADDRESS = re.compile(
    rf"(?<=[/_-]){_YEAR}(?P<joint>[/-])(?P<month>\d\d?|[a-z]{{3}})(?P=joint)(?P<day>\d\d?)"
    r"(?=[/_.-]|$)"
)
_TIME = re.compile(
    r"T?\d\d?:\d\d[\d:.]*Z?|\b(?:[ap]\.?m\b\.?|at|um|Uhr|on|\d+ min(?:ute)?s?\.? read)", re.I
)
_PUBLISHED = re.compile(
    r"\b(?:published|posted|publication date|for immediate release|veröffentlicht|publié|publicado)"
    r"(?: (?:online|am|le|el|by .*))?\b[\W\d]*(?:(?-i:[A-Z])\w+[\W\d]+){0,2}$",
    re.I,
)
_LATER = re.compile(r"updated|modified|revised|reviewed|accessed|retrieved|aktualisiert|©", re.I)
_BYLINE = re.compile(r"\W*(?:(?:written|story|posted) )?(?:by|von|par|por)\b", re.I)
_PLACE = re.compile(r"[A-Z]{3,}[A-Za-z ,.]{0,40}[,(] ?")
_DASH = re.compile(r"\)? ?(?:[—–]|--? |/\w+/|\(\w+[ )])")
_IMAGE = re.compile(r"!\[[^\[\]]*\]\([^()]*\)")
_MARKUP = re.compile(r"\]\([^()]*\)|[\[*_#>]|^[=-]+$")
_TOP = 500  # lines; a scraped page's menus can take hundreds
_NEAR = 12  # lines from the headline to its date, and from there to the text
_PARAGRAPH = 160  # characters


def _iso(match: re.Match[str]) -> str | None:
    month = _MONTHS.get(match["month"].lower(), match["month"])
    try:
        return datetime.date(int(match["year"]), int(month), int(match["day"])).isoformat()
    except ValueError:
        return None


def _first_date(text: str) -> re.Match[str] | None:
    if not re.search(r"\d{4}", text):
        return None
    found = (match for spelling in _SPELLINGS if (match := spelling.search(text)))
    return min(found, key=lambda match: match.start(), default=None)


def iso_date(text: str) -> str | None:
    """A field that holds a date, as YYYY-MM-DD."""
    match = _first_date(text[:100])
    return _iso(match) if match else None


def _of_address(url: str) -> str | None:
    """Of a web archive's address only the page's own counts, not the day of the capture."""
    page = re.split(r"https?:/+", url)[-1] if url.startswith("http") else ""
    match = _IN_ADDRESS.search(re.split("[?#]", page)[0])
    return _iso(match) if match else None


def _stamp(line: str) -> tuple[str | None, bool]:
    """The date of a line that only says when and by whom, and whether it says that outright."""
    match = _first_date(line[:_PARAGRAPH])
    if not match:
        return None, False
    before, after = line[: match.start()], line[match.end() :]
    if _PLACE.fullmatch(before) and _DASH.match(after):
        return _iso(match), True
    if len(line) > _PARAGRAPH or _LATER.search(before):
        return None, False
    before, after = _TIME.sub(" ", before), _TIME.sub(" ", _LATER.split(after)[0])
    if re.match(r" ?[–~-] ?", after) and _first_date(after[:24]):
        return None, False  # a span of days
    if re.match(r"[ ,]*[a-z]+ [a-z]", after) and not _BYLINE.match(after):
        return None, False
    is_label = len(before.split()) <= 12 and not re.search(r"\b(?:was|were|is|first) ", before)
    if _BYLINE.match(before) or (is_label and _PUBLISHED.search(before)):
        return _iso(match), True
    # Beside the date may stand a weekday, and names that a bar or a dash sets off.
    beside = (re.split(r"[|•·/—–]| - ", before)[-1], re.split(r"[|•·/—–]| - |\b[Bb]y\b", after)[0])
    is_alone = all(len(re.findall(r"[^\W\d]+", side)) <= 1 for side in beside)
    is_another = ":" in before and not re.match(r"\W*(?:date|datum)\W*$", before, re.I)
    return _iso(match) if is_alone and not is_another else None, False


def _of_dateline(source: Iterable[str], title: str) -> str | None:
    plain = (_MARKUP.sub("", _IMAGE.sub("", line[:2000])).strip() for line in source)
    lines = list(islice(filter(None, plain), _TOP))
    name = " ".join(words(title))
    headline, paragraphs = -1, 0
    for at, line in enumerate(lines):
        if len(name) / 3 < len(line) <= len(title) + 5 and " ".join(words(line)) in name:
            headline, paragraphs = at, 0
        if at - headline > 2 * _NEAR or paragraphs > 2:
            continue
        date, is_outright = _stamp(line)
        above = lines[at - 1] if at else ""
        if date and len(above) < _PARAGRAPH and not is_outright:
            is_outright = bool(_BYLINE.match(above)) and not _LATER.search(above)
            date = None if above.endswith(":") or _LATER.search(above) else date
        if date and (is_outright or (not paragraphs and _opens_the_text(lines, at, headline))):
            return date
        paragraphs += len(line) > _PARAGRAPH
    return None


def _opens_the_text(lines: list[str], at: int, headline: int) -> bool:
    """Whether a bare date is the text's own: no masthead's, and not one of a list of dates."""
    # A scraper writes the title on the first line, above the masthead.
    below = lines[at + 1 : at + 1 + (_NEAR if headline > 0 else 3)]
    dates = {_stamp(line)[0] for line in lines[max(at - 3, 0) : at + _NEAR]} - {None}
    is_near = at - headline <= _NEAR and any(len(line) > _PARAGRAPH for line in below)
    return is_near and len(dates) == 1


def published(reading: Reading, url: str, title: str) -> str | None:
    lines = reading.top or (block.text for block in reading.blocks if block.kind == "prose")
    if re.fullmatch(r"https?://[^/]+/?", url):
        lines = ()  # the bylines on a front page are those of its stories
    return iso_date(reading.date) or _of_address(url) or _of_dateline(lines, title)
