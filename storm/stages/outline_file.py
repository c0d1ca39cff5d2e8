"""`outline.md`: the outline as headings to edit, and the outline that an edit means."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import pairwise

from markdown_it import MarkdownIt

from storm.core.errors import UsageError
from storm.core.plans import Outline, PlannedSection
from storm.core.tree import PROBLEM_HEADING

HELP = (
    "<!-- Rename, reorder, add or delete headings, then run the same command again. "
    "The lead, the problem section and the references are always added. -->"
)

Heading = tuple[int, str]  # depth, from 0, and text


def _headings(parts: Sequence[PlannedSection], depth: int = 0) -> list[Heading]:
    return [h for part in parts for h in [(depth, part.heading), *_headings(part.parts, depth + 1)]]


def as_text(topic: str, outline: Outline) -> str:
    return listed(topic, _headings(outline.parts))


def listed(topic: str, headings: Sequence[Heading]) -> str:
    lines = [f"{'#' * (depth + 2)} {text}" for depth, text in headings]
    return "\n\n".join([f"# {topic}", HELP, *lines]) + "\n"


def headings_in(text: str, topic: str) -> list[Heading]:
    tokens = MarkdownIt().parse(text)
    found = [
        (int(opening.tag[1]), inline.content.strip())
        for opening, inline in pairwise(tokens)
        if opening.type == "heading_open"
    ]
    titles = [heading for heading in found if heading[0] == 1]
    if found[:1] == titles[:1] and titles and (len(titles) == 1 or titles[0][1] == topic):
        found = found[1:]
    found = [(level, text) for level, text in found if text and not _is_added_by_code(text)]
    if not found:
        raise UsageError(
            "outline.md has no section. Give each a line such as '## History', or delete the "
            "file to get storm's outline back."
        )
    return found


def _is_added_by_code(heading: str) -> bool:
    return heading.casefold() in ("references", PROBLEM_HEADING.casefold())


def with_required(outline: Outline, required: Sequence[str]) -> list[Heading]:
    headings = _headings(outline.parts)
    there = {text.casefold() for _, text in headings}
    return headings + [(0, text) for text in required if text.casefold() not in there]


def matched(wanted: Sequence[Heading], outline: Outline) -> tuple[list[PlannedSection], list[int]]:
    """A section for each wanted heading, and the places of those that need evidence.

    A heading that was kept or renamed keeps its evidence. A deleted heading's goes with it.
    """
    old = list(outline.walk())
    before, after = [p.heading.casefold() for p in old], [text.casefold() for _, text in wanted]
    unclaimed = dict(enumerate(old))
    parts: dict[int, PlannedSection] = {}
    for j, heading in enumerate(after):
        if (i := next((i for i in unclaimed if before[i] == heading), None)) is not None:
            parts[j] = unclaimed.pop(i)
    for change, i1, i2, j1, j2 in SequenceMatcher(None, before, after).get_opcodes():
        if change == "replace" and i2 - i1 == j2 - j1:
            for i, j in zip(range(i1, i2), range(j1, j2), strict=True):
                if i in unclaimed and j not in parts:
                    parts[j] = unclaimed.pop(i)
    sections = [
        parts.get(j, PlannedSection(heading="")).model_copy(
            update={"heading": heading, "parts": ()}
        )
        for j, (_, heading) in enumerate(wanted)
    ]
    is_leaf = [level >= deeper for (level, _), (deeper, _) in pairwise([*wanted, (0, "")])]
    return sections, [j for j in range(len(wanted)) if j not in parts and is_leaf[j]]
