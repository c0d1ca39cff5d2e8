"""Notes as the model sees them, by number, and what its numbers and words lead back to."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from storm.core.errors import UnusableReply
from storm.core.hygiene import clean, strip_markers
from storm.core.records import Evidence, Note, Record
from storm.core.urls import host_of
from storm.core.words import terms
from storm.evidence.claims import is_english
from storm.retrieval.repository import is_parsed
from storm.sources.formats.syntax import is_whole

T = TypeVar("T")
MOST_QUOTES = 4


class Noted(Record):
    """A model's words, with the numbers of the notes that they rest on."""

    text: str
    notes: list[int]


def plain(text: str) -> str:
    """A model's words on one line, without citation markers of its own."""
    return " ".join(strip_markers(clean(text)).split())


def picked(items: Sequence[T], numbers: Iterable[int]) -> list[T]:
    """By their numbers from 1, each once. A number that names nothing is passed over."""
    return [items[number - 1] for number in dict.fromkeys(numbers) if 0 < number <= len(items)]


def evidence_of(notes: Iterable[Note]) -> tuple[Evidence, ...]:
    return tuple(dict.fromkeys(item for note in notes for item in note.evidence))


def is_sample(item: Evidence) -> bool:
    """Whether it is code, and whole."""
    return item.kind == "code" and is_whole(item.quote, item.url, item.heading)


def listed(
    notes: Iterable[tuple[int, Note]], dates: bool = False, sites: bool = False
) -> list[str]:
    lines = []
    for number, note in notes:
        first = note.evidence[0]
        origin = [
            (host_of(first.url) or first.url) * (sites or is_parsed(first.url)),
            (first.date or "") * dates,
        ]
        origin += ["code"] * any(map(is_sample, note.evidence))
        said = ", ".join(filter(None, origin))
        lines.append(f"{number}. {note.text}" + f" ({said})" * bool(said))
    return lines


def fewest(text: str, groups: Sequence[Sequence[Evidence]]) -> tuple[Evidence, ...]:
    """The quotes of the notes or sentences that a text cites, less those that add no word to it.

    Each of those keeps a quote, since it may be cited for something that is told in other words.
    """
    kept = list(dict.fromkeys(item for group in groups for item in group))
    wanted = set(terms(text))
    held = {item: wanted.intersection(terms(item.quote)) for item in kept}
    if 2 * len(set().union(*held.values())) > len(wanted):  # or else it is a translation
        for item in sorted(held, key=lambda item: len(held[item])):
            others = [other for other in kept if other != item]
            is_spare = held[item] <= set().union(*(held[other] for other in others))
            if len(kept) > MOST_QUOTES and is_spare and all({*g} & {*others} for g in groups if g):
                kept = others
    return tuple(kept)


def require_sense(said: Iterable[tuple[str, Sequence[str]]], translated: bool = False) -> None:
    """Refuse a reply most of whose texts have nothing to do with what they cite."""

    def is_related(text: str, cited: Sequence[str]) -> bool:
        source = " ".join(cited)
        if translated or not is_english(source):
            return bool(cited)
        return not set(terms(text)).isdisjoint(terms(source))

    related = [is_related(*pair) for pair in said]
    if 2 * sum(related) < len(related):
        raise UnusableReply("most of it has nothing to do with the numbers that it cites")
