"""Named things that belong to the subject and earn a subsection: a sequel, a wing, a battle."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from storm.core.urls import host_of
from storm.core.words import terms
from storm.writing.small.candidates import Candidate
from storm.writing.small.notes import note

_NAME = r"[A-Z][\w’'-]*(?:(?::| [–-]| of| to| and)? [A-Z][\w’'-]*){0,6}"
_DEFINED = re.compile(rf"^(The {_NAME}(?= was)|{_NAME}(?= is)) \w+ (?:an?|the) ")
MOST_QUOTES = 10  # what more of them name is the subject under another name


@dataclass(frozen=True)
class Offshoot:
    name: str
    definitions: list[Candidate]
    quotes: list[Candidate]


def _defined(topic: str, read: Sequence[Candidate]) -> dict[frozenset[str], list[Candidate]]:
    """The quotes that say what each named thing is, by the terms that it adds to the topic's."""
    subject, definitions = set(terms(topic)), defaultdict(list)
    for candidate in read:
        if (name := _name(candidate)) and (own := frozenset(terms(name)) - subject):
            definitions[own].append(candidate)
    return definitions


def _name(definition: Candidate) -> str:
    found = _DEFINED.match(note(definition.evidence))
    name = found[1] if found else ""
    # An acronym stands for the subject itself, and a site defines itself on every page.
    is_site = name.replace(" ", "").lower() in host_of(definition.evidence.url)
    return "" if name.isupper() or is_site else name


def _names(candidate: Candidate, name: str, own: frozenset[str]) -> bool:
    """In full or by its initials. "A house" doesn't name "The Dye House"."""
    initials = "".join(word[0] for word in name.removeprefix("The ").split() if word.istitle())
    if len(initials) > 2 and initials in candidate.quote:
        return True
    return own <= candidate.vector.keys() and name.split()[-1] in candidate.quote


def offshoots(
    topic: str, chosen: Sequence[Candidate], read: Sequence[Candidate]
) -> Iterator[Offshoot]:
    """Each thing that one source defines and one has in its title, with its chosen quotes."""
    titles = {c.evidence.title: set(terms(c.evidence.title)) for c in (*read, *chosen)}
    left = list(chosen)
    for own, definitions in sorted(_defined(topic, read).items(), key=lambda each: -len(each[1])):
        name = Counter(map(_name, definitions)).most_common(1)[0][0]
        # People are defined too, but seldom twice, and never with "The".
        is_thing = len(definitions) > 1 or name.startswith("The ") or set(terms(name)) != own
        naming = [c for c in left if _names(c, name, own)]
        if not (is_thing and naming and any(own <= title for title in titles.values())):
            continue
        # A page about it need not name it in each sentence.
        about = [c for c in left if c in naming or own <= titles[c.evidence.title]]
        quotes = about if len(about) <= MOST_QUOTES else naming
        if 2 <= len(quotes) <= min(MOST_QUOTES, len(chosen) / 4):
            left = [c for c in left if c not in quotes]
            yield Offshoot(name, definitions, quotes)
