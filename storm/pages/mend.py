"""The smallest rewrite: what was replaced in a quote is replaced in the sentence that tells it."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher

from storm.core.records import Evidence

LONGEST = 4  # words: to carry over more would be to copy the source
_TOKEN = re.compile(r"\w+(?:[.,]\d\w*)*|\S")


def mended(text: str, pairs: Iterable[tuple[Evidence, Evidence]]) -> str | None:
    """`text` after the edits from each old quote to its new one, or None if they don't carry over.

    The result is a draft, for the checker to judge like a model's.
    """
    edits: dict[tuple[int, int], str] = {}
    own = list(_TOKEN.finditer(text))
    spelt = [token[0] for token in own]
    for old, new in pairs:
        before, after = _TOKEN.findall(old.quote), list(_TOKEN.finditer(new.quote))
        matcher = SequenceMatcher(None, before, [token[0] for token in after], autojunk=False)
        for tag, start, end, first, last in matcher.get_opcodes():
            if tag == "equal":
                continue
            if tag != "replace" or max(end - start, last - first) > LONGEST:
                return None
            gone = before[start:end]
            places = [at for at in range(len(own)) if spelt[at : at + len(gone)] == gone]
            if not places and len(gone) == 1 and gone[0].endswith(".0"):  # code's 5.0, told as 5
                places = [at for at, token in enumerate(spelt) if token == gone[0][:-2]]
            if len(places) == 1 and (len(gone) > 1 or before.count(gone[0]) == 1):
                span = own[places[0]].start(), own[places[0] + len(gone) - 1].end()
                edits[span] = new.quote[after[first].start() : after[last - 1].end()]
                if spelt[places[0]] != gone[0]:
                    edits[span] = edits[span].removesuffix(".0")
            elif places or not all(token[0].isdigit() for token in gone):
                # Only a figure can be known to be absent. A word may have been paraphrased.
                return None
    reached = len(text)
    for (start, end), replacement in sorted(edits.items(), reverse=True):
        if end > reached:
            return None
        text, reached = text[:start] + replacement + text[end:], start
    return text
