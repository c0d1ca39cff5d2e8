"""The sections that an encyclopedia gives a subject of this kind, and the quotes that fit each."""

import math
import tomllib
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from heapq import nlargest
from importlib.resources import files
from statistics import fmean
from typing import Any

from storm.core.words import terms
from storm.writing.small.candidates import Candidate, Embed
from storm.writing.small.themes import neighbours, years

# A fit is a cosine between meanings, and CUE more for each of a section's words in the quote.
CUE = 0.08
NAMED = 0.1  # added for each of a kind's nouns that is in the topic
TEACHERS = 40  # quotes for each heading
TAUGHT = 0.8  # added for a quote whose words only that heading's teachers use
KIND_FITS = 0.37  # on average, over the quotes
KIND_FITS_BY_WORDS = 0.16
QUOTE_FITS = 0.12
QUOTE_FITS_ANY_KIND = 0.35  # where the kind is unknown, its few headings must be earned


@cache
def _table() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("conventions.toml").read_text("utf-8"))


_heading_terms = lru_cache(maxsize=1024)(terms)


class Conventions:
    def __init__(self, topic: str, quotes: Sequence[Candidate], embed: Embed | None) -> None:
        """Those of the kind of subject that the topic and its best quotes suggest."""
        texts = {name: f"{name}: {cues}" for name, cues in _table()["sections"].items()}
        self._cues = {name: set(terms(text)) - set(terms(topic)) for name, text in texts.items()}
        self._meanings = dict(zip(texts, embed([*texts.values()]), strict=True)) if embed else {}

        def suits(kind: Mapping[str, Any]) -> float:
            if not kind["nouns"]:
                return KIND_FITS if embed else KIND_FITS_BY_WORDS
            names = [name.lstrip("*") for name in kind["sections"]]
            fit = fmean([max(self._fit(quote, name) for name in names) for quote in quotes] or [0])
            return fit + NAMED * len(set(terms(kind["nouns"])) & set(terms(topic)))

        kind = max(_table()["kinds"].values(), key=suits)
        nouns = [
            word.capitalize() for word in topic.lower().split() if word in kind["nouns"].split()
        ]
        self._names = {
            nouns[-1] if nouns and name[0] == "*" else name.lstrip("*"): name.lstrip("*")
            for name in kind["sections"]
        }
        self.headings = list(self._names)
        # An event whose title has its year: the sections after the event's own tell what followed.
        own = [i for i, name in enumerate(kind["sections"]) if name[0] == "*"]
        self._years = years(topic) if own else []
        self._later = self.headings[own[0] + 1 :] if own else []
        self._offshoots: str = kind.get("offshoots", "")
        self._least = (QUOTE_FITS if embed else CUE) if kind["nouns"] else QUOTE_FITS_ANY_KIND

    def _fit(self, quote: Candidate, name: str) -> float:
        cues, place = self._cues[name], quote.evidence
        over = place.heading != place.title and not cues.isdisjoint(_heading_terms(place.heading))
        fit = CUE * (min(3, len(cues & quote.vector.keys())) + over)
        if self._meanings and quote.meaning is not None:
            fit += float(self._meanings[name] @ quote.meaning)
        return fit

    def fits(self, quote: Candidate) -> dict[str, float]:
        return {heading: self._fit(quote, name) for heading, name in self._names.items()}

    def home(self, quotes: Sequence[Candidate], among: Sequence[str]) -> str:
        """The section for an offshoot that these quotes define, or "" if there is none."""
        known = [heading for heading in among if heading in self._names]
        best = max(known, key=lambda h: fmean(self.fits(q)[h] for q in quotes), default="")
        return best and (self._offshoots or best)

    def _leanings(
        self, quotes: Sequence[Candidate], read: Sequence[Candidate]
    ) -> dict[Candidate, dict[str, float]]:
        """Each quote's fits, with what its page's title and the sources' own vocabulary add."""
        fits = {quote: self.fits(quote) for quote in (*read, *quotes)}
        # The clearest cases teach a heading this subject's words, such as an agency's name.
        usual = self._usual(fits)
        first = {q: max(usual, key=lambda h: fits[q][h] - usual[h]) for q in read}
        taught = {}
        for heading in self.headings:
            own = [q for q in read if first[q] == heading]
            taught[heading] = nlargest(TEACHERS, own, key=lambda quote: fits[quote][heading])
        counts = {h: Counter(t for q in own for t in q.vector) for h, own in taught.items()}
        total = sum(counts.values(), Counter())
        for quote in quotes:
            title = _heading_terms(quote.evidence.title)
            for heading, name in self._names.items():
                shares = (
                    w * w * counts[heading][t] / (total[t] + 3) for t, w in quote.vector.items()
                )
                fits[quote][heading] += TAUGHT * math.fsum(shares)
                fits[quote][heading] += CUE * min(2, len(self._cues[name].intersection(title)))
        return {quote: fits[quote] for quote in quotes}

    def _in_time(self, quote: Candidate, wanted: list[str]) -> list[str]:
        """What happened in earlier years is background, however much it sounds like the event."""
        if not (self._years and (stated := years(quote.quote))):
            return wanted
        if max(stated) < min(self._years):
            return self.headings[:1]
        if min(stated) > max(self._years):
            return [heading for heading in wanted if heading in self._later]
        return wanted

    def _usual(self, fits: Mapping[Candidate, Mapping[str, float]]) -> dict[str, float]:
        """A heading that is near the whole subject would otherwise take everything."""
        return {h: 0.7 * fmean(fit[h] for fit in fits.values()) for h in self.headings if fits}

    def sort(
        self, quotes: Sequence[Candidate], read: Sequence[Candidate]
    ) -> dict[str, list[Candidate]]:
        """The quotes under each heading that gets several, in order, and the others under ""."""
        fits = self._leanings(quotes, read)
        usual = self._usual(fits)
        choices = {}
        for quote, near in neighbours(quotes, 3).items():
            # A quote is drawn to where the quotes most like it go.
            fit = {h: fmean(fits[q][h] for q in (quote, quote, *near)) for h in usual}
            ranked = sorted((usual[h] - fit[h], h) for h in usual if fit[h] >= self._least)
            choices[quote] = self._in_time(quote, [heading for _, heading in ranked])
        headings = list(usual)
        while True:
            sections: dict[str, list[Candidate]] = {h: [] for h in (*headings, "")}
            for quote, wanted in choices.items():
                sections[next((h for h in wanted if h in headings), "")].append(quote)
            if not (thin := [h for h in headings if len(sections[h]) < 2]):
                return sections
            headings.remove(min(thin, key=lambda h: len(sections[h])))
