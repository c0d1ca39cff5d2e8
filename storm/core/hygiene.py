"""Source text made safe to store: no foreign citation markers, no control characters."""

import re

_INVISIBLE = re.compile(
    r"\x1b\[[\d;]*[A-Za-z]|"  # a terminal's colours
    "[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u200b\u202a-\u202e\u2060\u2066-\u2069\ufeff"
    "\ud800-\udfff\ufffe\uffff\U000e0000-\U000e007f]"
)
_SPACES = re.compile("[\x0b\x0c\x85\xa0\u2028\u2029\u202f]")
_NESTED = 20
_NUMBERS = r"\d{1,3}(?: ?[,;–-] ?\d{1,3}){0,30}"
_REMARK = (
    r"\^[\w-]{1,40}|(?:note|nb|fn) ?\d{1,3}|(?:citation|clarification|better source|page) needed"
    r"|(?:when|who|why|which|where|by whom|according to whom)\?|failed verification|edit"
)
_ONE = rf"\[ ?(?:{_NUMBERS}|{_REMARK}) ?\]"
_MARKERS = re.compile(rf"`[^`\n]+`|(?P<space> ?)(?P<run>{_ONE}(?:(?:, ?| )?{_ONE})*)", re.I)
# What stands before a subscript: a one-letter or dotted name, snake_case, or a call.
_NAME = re.compile(
    r"(?:(?<![\w'’.])[a-z]|\w_\w*|[a-z]{2}\.[a-z]\w+|\w\(\)|[a-z]\[\w+\]"
    r"|\b(?:args|argv|arr|array|lst|xs))$"
)
_BEFORE_VALUE = re.compile(r"(?:[=+*<>\[{]|\b(?:returns?|yields?|prints?|equals?|list|array)) ?$")
_BEFORE_VALUES = re.compile(
    r"(?:[:(]|\b(?:is|are|was|were|be|becomes?|gives?|of|to|as|like|values?|range|interval|shape"
    r"|vector|sequence|set|sizes?|ports?|default|input|output|with(?:in)?|between|in|from|at|by|for"
    r"|about|around|over|under|than|only)) ?$",
    re.I,
)
# A unit, or things that are counted.
_AFTER_VALUES = re.compile(
    r" ?[%°€$£]| (?!(?:as|is|was|has|thus|its?|i[nf]|o[nfr]|a[nt]?|and|are"
    r"|b[ey]|but|for|the|to|we)\b)(?:[^\W\d]{1,3}|[a-z]+s)\b"
)
_RAISED_NOTE = re.compile(r"(?<=[^\W\d]{2}[.,;:!?”])[¹²³⁴-⁹][⁰¹²³⁴-⁹˒]*(?= |$)")
_AFTER_VALUE = re.compile(r" ?(?:[-+*/]?=|\+ )|\.[a-z_]+\(")


def clean(text: str) -> str:
    """`text` without control characters, invisible marks and lone surrogates."""
    if text.isprintable():  # most text, and much quicker
        return text
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return _INVISIBLE.sub("", _SPACES.sub(" ", text))


def _is_value(run: str, before: str, after: str) -> bool:
    """Whether bracketed numbers are a subscript or a list. References count up from 1."""
    if re.search(r"[A-Za-z^]", run):
        return False
    numbers = [int(number) for number in re.findall(r"\d+", run)]
    if 0 in numbers or _NAME.search(before) or _AFTER_VALUE.match(after):
        return True
    if re.search(r'(?:^|\s)"[\w.]*$', before) and after.startswith('"'):
        return True  # code in straight quotes, as plain-text manuals write it
    if not before.endswith((" ", "=", "(", "[")):
        return False
    several = len(numbers) > run.count("[")
    if several and (_BEFORE_VALUES.search(before) or _AFTER_VALUES.match(after)):
        return True
    return bool(_BEFORE_VALUE.search(before))


def strip_markers(text: str) -> str:
    """`text` without a source's own `[12]` or `[citation needed]`. Code and values stay."""

    def replace(match: re.Match[str]) -> str:
        if not match["run"]:
            return match[0]
        start, end = match.span("run")
        after = match.string[end : end + 40]
        if _is_value(match["run"], match.string[max(0, start - 40) : start], after):
            return match[0]
        return match["space"] if after[:1].isalnum() else ""

    # Removing one marker can close another around it, as in "[1[2]]".
    for _ in range(_NESTED):
        stripped = _MARKERS.sub(replace, text) if "[" in text else text
        stripped = stripped if text.isascii() else _RAISED_NOTE.sub("", stripped)
        if stripped == text:
            break
        text = stripped.strip(" ")
    return text
