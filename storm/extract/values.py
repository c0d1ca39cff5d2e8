"""A model's proposal made into data. A value stays only if its quote stands in the source."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from storm.core.progress import Progress
from storm.core.records import Passage, Place, Record
from storm.core.words import shorten
from storm.evidence.grounding import whole_quote
from storm.evidence.quantities import figures
from storm.extract.schema import Field

Scalar = bool | int | float | str
_TRUTH = {"yes": True, "true": True, "no": False, "false": False}


class Cited(Record):
    path: str  # a JSON pointer into the data
    value: Scalar
    quote: str
    url: str
    page: int | None
    line: int | None
    place: Place = None
    inferred: bool  # a yes, a no or a choice that the model read out of the quote


def _as_written(value: str, quote: str) -> str | None:
    """The quote's own spelling of the value, where that is no fragment of a word or a figure."""
    pattern = r"\s+".join(map(re.escape, value.split()))
    bounded = rf"(?<![A-Za-z0-9])(?<!\d[.,](?=\d)){pattern}(?![A-Za-z0-9]|(?<=\d)[.,]\d)"
    return found[0] if (found := re.search(bounded, quote, re.IGNORECASE)) else None


def _number(value: str, quote: str, whole: bool) -> int | float | None:
    stated = [figure for figure in figures(value) if re.fullmatch(r"-?\d+(?:\.\d+)?", figure)]
    if len(stated) != 1 or stated[0] not in figures(quote):
        return None
    number = Decimal(stated[0])
    return int(number) if number == int(number) else None if whole else float(number)


def _typed(field: Field, value: str, quote: str) -> tuple[Scalar | None, bool]:
    """The value in the field's type, and whether it is inferred."""
    if field.type == "boolean":
        return _TRUTH.get(value.casefold()), True
    if field.type in ("number", "integer"):
        return _number(value, quote, field.type == "integer"), False
    if choices := field.schema.get("enum"):
        choice = next((c for c in choices if str(c).casefold() == value.casefold()), None)
        return choice, _as_written(value, quote) is None
    return _as_written(value, quote), False


def checked(
    field: Field, proposed: Any, path: str, shown: Sequence[Passage], progress: Progress
) -> tuple[Any, list[Cited]]:
    """What can stand of the proposal for a field, with the evidence for each value in it."""
    evidence: list[Cited] = []
    if field.type == "array":
        items: list[Any] = []
        for item in proposed if isinstance(proposed, list) else ():
            value, cited = checked(field.parts[0], item, f"{path}/{len(items)}", shown, progress)
            if cited and value not in items:
                items.append(value)
                evidence += cited
        return items, evidence
    proposed = proposed if isinstance(proposed, dict) else {}
    if field.parts:
        record = {}
        for part in field.parts:
            inner = pointer(path, part.name)
            value, cited = checked(part, proposed.get(part.name), inner, shown, progress)
            if cited:
                record[part.name] = value
                evidence += cited
        return record, evidence
    said, quote = (proposed.get(key) for key in ("value", "quote"))
    if said is None or not (text := str(said).strip()):
        return None, []
    quoted = [(p, whole) for p in shown if (whole := whole_quote(p, str(quote or "")))]
    for passage, whole in quoted:
        value, inferred = _typed(field, text, whole)
        if value is not None:
            place = passage.model_dump(include={"url", "page", "line", "place"})
            return value, [Cited(path=path, value=value, quote=whole, inferred=inferred, **place)]
    cause = "its quote doesn't state it" if quoted else "its quote is not in the source"
    progress.warn(f"Left out '{shorten(text, 10)}' for {path}: {cause}.")
    return None, []


def merged(one: Any, other: Any) -> Any:
    """Two proposals for a field, from two parts of its passages. The first value found stays."""
    if isinstance(one, list) and isinstance(other, list):
        return [*one, *other]
    if not (isinstance(one, dict) and isinstance(other, dict)):
        return one or other
    if isinstance(one.get("quote"), str):
        return one if one["quote"] else other
    return {key: merged(one.get(key), other.get(key)) for key in {**one, **other}}


def pointer(path: str, name: str) -> str:
    return f"{path}/{name.replace('~', '~0').replace('/', '~1')}"
