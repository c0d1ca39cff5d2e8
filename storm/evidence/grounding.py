"""Somebody else's JSON under storm's citation rules: real quotes, and no markers of its own."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from storm.core.errors import UsageError
from storm.core.hygiene import clean, strip_markers
from storm.core.records import Evidence, Passage
from storm.core.tree import Sentence
from storm.core.urls import canonical, without_secrets
from storm.core.words import shorten, split_sentences
from storm.evidence.quotes import locate, spans


def whole_quote(passage: Passage, quote: str) -> str | None:
    """The passage's own words around `quote`, or None if it isn't there.

    Half a sentence can say the opposite of the whole, so a quote grows until it stands alone.
    """
    text = passage.text
    wordings = (wording.split() for wording in (quote, strip_markers(clean(quote))))
    patterns = (r"\s+".join(map(re.escape, wording)) for wording in wordings if wording)
    if not (found := next(filter(None, (re.search(p, text) for p in patterns)), None)):
        return None
    if around := [text[a:b] for a, b in spans(passage) if a <= found.start() < found.end() <= b]:
        return min(around, key=len)
    start = end = 0
    for sentence in split_sentences(text):
        if end < found.end():
            opening = text.index(sentence, end)
            start, end = opening if opening <= found.start() else start, opening + len(sentence)
    return text[start:end]


class Grounding:
    def __init__(self, material: Mapping[Passage, str]) -> None:
        self._material = material
        self._pages: dict[str, list[Passage]] = defaultdict(list)
        for passage in material:
            self._pages[canonical(passage.url)].append(passage)
        self.quoted: dict[Passage, str] = {}  # with its source's id

    def evidence(self, url: str, quote: str, path: str) -> Evidence:
        shown = without_secrets(clean(url))
        if canonical(url) not in self._pages:
            raise UsageError(f"{path} cites '{shown}', which this run has not read.")
        page = self._pages[canonical(url)]
        wholes = {passage: whole for passage in page if (whole := whole_quote(passage, quote))}
        # The same words may also stand inside a longer sentence.
        for passage in sorted(wholes, key=lambda passage: wholes[passage] != quote):
            if item := locate({passage: self._material[passage]}, url, wholes[passage]):
                self.quoted[passage] = item.source_id
                return item
        raise UsageError(f"{path}: the quote “{shorten(clean(quote), 20)}” is not in {shown}.")

    def of(self, value: Any, path: str = "$") -> Any:
        """JSON that fits a stage's schema, with all that a quote implies filled in."""
        if isinstance(value, str):
            return " ".join(strip_markers(clean(value)).split())
        if isinstance(value, list):
            return [self.of(item, f"{path}[{i}]") for i, item in enumerate(value)]
        if not isinstance(value, dict):
            return value
        if "quote" in value and "url" in value:
            asked = {key: self.of(value[key]) for key in value.keys() & {"sub_question"}}
            return self.evidence(value["url"], value["quote"], path).model_dump() | asked
        if "snippets" in value and "url" in value:
            return self._cited_source(value["url"], value["snippets"], path)
        grounded: dict[str, Any] = {
            key: clean(item) if key == "code" else self.of(item, f"{path}.{key}")
            for key, item in value.items()
        }
        if "cited_sources" in grounded:
            grounded["snippets"] = [
                s for each in grounded["cited_sources"] for s in each["snippets"]
            ]
        if "text" in grounded and grounded.keys() <= Sentence.model_fields.keys():
            grounded["outcome"] = _outcome(grounded)
        return grounded

    def _cited_source(self, url: str, snippets: list[str], path: str) -> dict[str, object]:
        if not snippets:
            raise UsageError(f"{path} cites a source without a snippet.")
        items = [self.evidence(url, s, f"{path}.snippets[{i}]") for i, s in enumerate(snippets)]
        return {
            "title": items[0].title,
            "url": items[0].url,
            "description": items[0].heading or items[0].title,
            "snippets": [item.quote for item in items],
        }


def _outcome(sentence: dict[str, Any]) -> str:
    """A note is a sentence without citations, whatever it calls itself."""
    claimed: str = sentence.get("outcome", "note")
    return "note" if not sentence.get("citations") else "written" if claimed == "note" else claimed


def by_source(groups: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Grounded findings, each under the source that really holds it."""
    found = defaultdict(list)
    for group in groups:
        for finding in group["findings"]:
            found[finding["source_id"]].append(finding)
    return [{"source_id": key, "findings": found[key]} for key in sorted(found)]
