"""`outline.md`: the outline as headings to edit, and the outline that an edit means."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import islice, pairwise

from markdown_it import MarkdownIt

from storm.core.errors import UsageError
from storm.core.plans import Outline, Part
from storm.evidence.candidates import Candidate, Told
from storm.evidence.themes import in_order
from storm.retrieval.pool import Pool
from storm.stages.headings import RESERVED
from storm.stages.outline import THEME

HELP = (
    "<!-- Rename, reorder, add or delete headings, then run the same command again. "
    "The lead, the problem section and the references are always added. -->"
)

Heading = tuple[int, str]  # depth, from 0, and text


def _headings(parts: Sequence[Part], depth: int = 0) -> list[Heading]:
    return [h for part in parts for h in [(depth, part.heading), *_headings(part.parts, depth + 1)]]


def as_text(topic: str, outline: Outline) -> str:
    lines = [f"{'#' * (depth + 2)} {text}" for depth, text in _headings(outline.parts)]
    return "\n\n".join([f"# {topic}", HELP, *lines]) + "\n"


def _read(text: str, topic: str) -> list[Heading]:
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
    return bool(RESERVED.match(heading)) and heading.lower().startswith(("references", "what "))


def following(
    text: str, topic: str, outline: Outline, pool: Pool, logged: Sequence[Candidate]
) -> Outline:
    """The outline with the headings of `text`."""
    return _refitted(_read(text, topic), outline, pool, logged)


def requiring(
    required: Sequence[str], outline: Outline, pool: Pool, logged: Sequence[Candidate]
) -> Outline:
    """The outline with every section that the settings require."""
    headings = _headings(outline.parts)
    there = {text.casefold() for _, text in headings}
    missing = [(0, text) for text in required if text.casefold() not in there]
    return _refitted(headings + missing, outline, pool, logged) if missing else outline


def _refitted(
    wanted: Sequence[Heading], outline: Outline, pool: Pool, logged: Sequence[Candidate]
) -> Outline:
    """Share the outline's evidence among the wanted headings.

    A heading that was kept or renamed keeps its evidence. A new one takes the logged quotes that
    match it best, from other sections if need be. A deleted heading's evidence goes with it.
    """
    old = list(outline.walk())
    before, after = [p.heading.casefold() for p in old], [text.casefold() for _, text in wanted]
    unclaimed = dict(enumerate(old))
    parts: dict[int, Part] = {}
    for j, heading in enumerate(after):
        if (i := next((i for i in unclaimed if before[i] == heading), None)) is not None:
            parts[j] = unclaimed.pop(i)
    for change, i1, i2, j1, j2 in SequenceMatcher(None, before, after).get_opcodes():
        if change == "replace" and i2 - i1 == j2 - j1:
            for i, j in zip(range(i1, i2), range(j1, j2), strict=True):
                if i in unclaimed and j not in parts:
                    parts[j] = unclaimed.pop(i)
    evidence = {j: list(part.evidence) for j, part in parts.items()}
    for j, (level, heading) in enumerate(wanted):
        if j in parts or any(deeper > level for deeper, _ in wanted[j + 1 : j + 2]):
            continue
        # A section keeps its last quote, or an edit elsewhere would empty it.
        last = {items[0] for items in evidence.values() if items}
        relevance = pool.relevance([heading])
        near = {c: relevance[c] ** 3 for c in logged if relevance.get(c, 0) > 0.2}
        free = {c: value for c, value in near.items() if c.evidence not in last} or near
        taken = list(islice(Told().choose(free), THEME))
        new = [candidate.evidence for candidate in in_order(taken)] if taken else []
        evidence = {k: [item for item in items if item not in new] for k, items in evidence.items()}
        evidence[j] = new
    flat = [
        (
            level,
            Part(
                heading=heading,
                role=parts[j].role if j in parts else "body",
                evidence=tuple(evidence.get(j, ())),
            ),
        )
        for j, (level, heading) in enumerate(wanted)
    ]
    return Outline(parts=_nested(flat))


def _nested(flat: Sequence[tuple[int, Part]]) -> tuple[Part, ...]:
    if not flat:
        return ()
    (level, part), *rest = flat
    end = next((i for i, (other, _) in enumerate(rest) if other <= level), len(rest))
    return (part.model_copy(update={"parts": _nested(rest[:end])}), *_nested(rest[end:]))
