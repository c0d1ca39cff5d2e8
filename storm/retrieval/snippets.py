"""What may be quoted from a search engine's excerpt of a page: its whole sentences."""

import re

from storm.core.hygiene import clean
from storm.core.words import split_sentences

_CUT = re.compile(r"\.{3,}|…| · ")
# Engines put the page's date first.
_DATE = re.compile(r"^(?:\w+\.? \d{1,2}, \d{4}|\d{1,2} \w+\.? \d{4}|\d+ \w+ ago) [-–—·] ")
_FINISHED = re.compile(r"[.!?。！？।؟][\"'”’»)\]]*$")


def whole_sentences(snippet: str) -> list[str]:
    """Each run of sentences that no cut has touched."""
    parts = _CUT.split(_DATE.sub("", " ".join(clean(snippet).split())))
    runs = []
    for number, part in enumerate(parts):
        sentences = split_sentences(part)
        # "… Smith took the money." may have begun "Nothing shows that".
        if number or part[:1].islower():
            del sentences[:1]
        if sentences and not _FINISHED.search(sentences[-1]):
            sentences.pop()
        if sentences:
            runs.append(part[part.index(sentences[0]) : part.rindex(sentences[-1])] + sentences[-1])
    return runs
