"""Which of the sources' new quotes could bear on a page. Only those are put to the Author."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, zip_longest

from storm.core.records import Evidence
from storm.core.tree import Article, Sentence
from storm.core.words import terms
from storm.pages.changes import Changes
from storm.retrieval.repository import is_parsed
from storm.sources.formats.releases import RELEASE
from storm.sources.formats.syntax import NAME

MOST = 40  # that the Author chooses from
MOST_IN_PLACE = 16
# A quote is on the topic if a quarter of its words are among this many of the page's commonest.
STORY_WORDS = 20


def names_in(text: str) -> set[str]:
    """The identifiers that stand in backticks."""
    return set(NAME.findall(" ".join(re.findall("`([^`]+)`", text))))


def in_place_of_lost(changes: Changes) -> list[Evidence]:
    """What a document now says, where most of what the page took from it is gone."""
    cited = Counter(item.url for item in changes.fate)
    lost = Counter(item.url for item, now in changes.fate.items() if not now)
    rewritten = {u for u, n in lost.items() if n > 1 and 2 * n >= cited[u] and not is_parsed(u)}
    return [item for item, _ in changes.unseen() if item.url in rewritten][:MOST_IN_PLACE]


def second_sources(changes: Changes, lost: Sequence[Sentence]) -> list[Evidence]:
    """For each sentence that has lost its source, the new quote that is likeliest to bear on it."""
    unseen = {
        item: ({*NAME.findall(item.quote)}, {*terms(item.quote)}) for item, _ in changes.unseen()
    }
    found = []
    for sentence in lost:
        names, said = names_in(sentence.text), set(terms(sentence.text))
        homes = {item.url for item in sentence.citations}
        shared = {
            item: 2 * len(names & held) + len(said & words) + (item.url in homes)
            for item, (held, words) in unseen.items()
        }
        best = max(shared, key=shared.__getitem__, default=None)
        found += [best] if best and 2 * shared[best] > 2 * len(names) + len(said) + 1 else []
    return list(dict.fromkeys(found))[: MOST_IN_PLACE // 2]


def rewritten_code(changes: Changes, stale: Sequence[Sentence]) -> list[Evidence]:
    """For each sentence, the nearest new lines of the definitions that have changed under it.

    A definition that has grown or was written anew has no one successor to the cited lines.
    """
    unseen = [item for item, _ in changes.unseen() if item.kind == "code"]

    def nearest(sentence: Sentence) -> list[Evidence]:
        fates = ((item, changes.fate.get(item, item)) for item in sentence.citations)
        places = {(old.url, old.heading) for old, now in fates if not now or now.quote != old.quote}
        said = set(terms(sentence.text))
        there = (item for item in unseen if (item.url, item.heading) in places)
        shared = {item: len(said.intersection(terms(item.quote))) for item in there}
        return sorted(filter(shared.get, shared), key=lambda item: -shared[item])[:2]

    in_turn = chain.from_iterable(zip_longest(*map(nearest, stale)))
    return list(dict.fromkeys(filter(None, in_turn)))[:MOST_IN_PLACE]


def candidates(
    changes: Changes, article: Article, subject: str, with_code: bool
) -> Sequence[Evidence]:
    """In the sources' order. `subject` is the page's topic."""
    unseen = [pair for pair in changes.unseen() if with_code or pair[0].kind != "code"]
    cited, wanted = changes.standing(), set(terms(subject))
    told = " ".join(sentence.text for sentence in article.sentences())
    vocabulary = Counter(term for item in cited for term in set(terms(item.quote)))
    story = {term for term, n in vocabulary.most_common(STORY_WORDS) if n >= 2}
    places, named = {(item.url, item.heading) for item in cited}, names_in(told)
    held = {item: set(terms(item.quote)) for item, _ in unseen}
    holders = Counter(term for own in held.values() for term in own)

    def belongs(item: Evidence, is_edit: bool) -> bool:
        own = held[item]
        if with_code and item.heading.startswith(RELEASE):
            return not is_edit
        if with_code and is_parsed(item.url):
            name = item.heading.removesuffix(".__init__").rpartition(".")[2]
            is_named = name in named or not wanted.isdisjoint(terms(name))
            return bool(name) and (is_named or (item.url, item.heading) in places)
        if with_code and not named.isdisjoint(names_in(item.quote)):
            return True
        if is_edit and not with_code:  # it was passed over before, and most such edits mend a typo
            return False
        return (
            2 * len(wanted & own) >= len(wanted)
            or len(story & own) >= max(2, len(own) / 4)
            or (not is_edit and sum(vocabulary[term] for term in own) >= 2)
        )

    known = {*terms(told), *vocabulary}

    def worth(item: Evidence) -> tuple[bool, float]:
        own = held[item]
        shared = sum(math.log(1 + len(held) / holders[term]) for term in sorted(own & known))
        on_topic = len(wanted & {*own, *terms(f"{item.heading} {item.url}")})
        # Code that changes in one place mostly changes in many, and the docs say why.
        weight = (1 + on_topic) * (1 if is_parsed(item.url) else 2)
        return item.heading.startswith(RELEASE), weight * shared / math.sqrt(5 + len(own))

    found = list(
        {item.quote: item for item, is_edit in unseen[::-1] if belongs(item, is_edit)}.values()
    )
    best = set(sorted(found, key=worth, reverse=True)[:MOST])
    return [item for item in found[::-1] if item in best]
