"""The part of an update that takes more than a mended sentence: the Author revises sections."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING

from storm.core.editing import Line, lines
from storm.core.records import OVERTAKEN, Evidence
from storm.core.tree import Dropped, Section
from storm.core.words import terms
from storm.evidence.quantities import figures
from storm.pages.news import names_in
from storm.sources.formats.releases import RELEASE
from storm.writing.reports import CODE_CONFLICTS

if TYPE_CHECKING:
    from storm.pages.revise import Staff
    from storm.writing.dossier import Dossier

RARE = 2  # passages of code that hold a name, at most, for them to be what the docs describe

INSTRUCTION = """The sources have changed, and the new notes quote them as they are now. Bring the \
text up to date: correct or cut every sentence and sample that they show to be no longer true, \
and add what a reader of this page must now know. Keep the lead and the problem section true to \
the body."""
ON_CODE = f""" Tell a removal or deprecation with its release and with what to write instead. \
Show a new example where a way of use has none. Compare the docs with the code: where they say \
something that it shows to be false, follow the code, and tell both sides, naming the document, \
only under "{CODE_CONFLICTS}"."""


def echoes(said: Sequence[Line], reworded: Sequence[tuple[Evidence, Evidence]]) -> set[int]:
    """The sentences that still give, from another source, a figure that the code has changed."""
    found = set()
    for old, new in reworded:
        gone = {_number(f) for f in figures(old.quote)} - {_number(f) for f in figures(new.quote)}
        about = set(terms(new.heading))
        for number, line in enumerate(said if new.kind == "code" else ()):
            has_figure = not gone.isdisjoint(map(_number, figures(line.statement)))
            if has_figure and not about.isdisjoint(terms(line.statement)):
                found.add(number)
    return found


def _number(figure: str) -> str:
    return re.sub(r"\.0+$", "", figure)


def _described(dossier: "Dossier", news: Sequence[Evidence]) -> Iterator[Evidence]:
    """What to read beside new docs: the code behind their rare names, so that the two can be
    compared, and the last entries on what a release removes, which name its successor."""
    undone = [p for page in dossier.library.pages.values() for p in page if OVERTAKEN in p.heading]
    files = dossier.repository.definitions
    code = [p for url in files for p in dossier.library.pages[url] if p.kind == "code"]
    for name in sorted({n for item in news if item.url not in files for n in names_in(item.quote)}):
        whole = re.compile(rf"\b{re.escape(name)}\b")
        holders = [p for p in code if name in p.text and whole.search(p.text)]
        holders = holders if len(holders) <= RARE and not name.isalpha() else []
        if any(item.heading.startswith(RELEASE) and name in names_in(item.quote) for item in news):
            holders += [p for p in undone if p.heading.endswith(f"`{name}`")][:RARE]
        yield from filter(None, (dossier.library.quoted(p.url, p.text, p.line) for p in holders))


async def overhauled(
    staff: "Staff", root: Section, news: Sequence[Evidence], touched: Collection[str] | None
) -> tuple[Section, list[Dropped]]:
    """`touched` has the headings of the only top sections to revise, and "" for the lead."""
    from storm.writing.dossier import as_note

    author, gate, dossier = staff.author, staff.gate, staff.dossier
    sections = list(root.sections)
    if dossier.is_code:
        news = [*news, *_described(dossier, news)]
        if all(section.role != "contradictions" for section in sections):
            end = sum(section.role != "gaps" for section in sections)
            sections.insert(end, Section(heading=CODE_CONFLICTS, role="contradictions"))
    shown = [
        s for s in sections if touched is None or s.heading in touched or s.role == "contradictions"
    ]
    has_lead = touched is None or "" in touched
    part = Section(heading="", blocks=root.blocks if has_lead else (), sections=tuple(shown))
    in_order = sorted(dict.fromkeys(news), key=lambda item: (item.url, item.line or 0))
    new, dropped = await author.rewrite(
        dossier, gate, part, [*map(as_note, in_order)], INSTRUCTION + ON_CODE * dossier.is_code
    )
    if touched is not None:
        revised = {section.heading: section for section in new.sections}
        kept = [revised.pop(s.heading, None) if s in shown else s for s in sections]
        blocks = new.blocks if has_lead else root.blocks
        below = (*filter(None, kept), *revised.values())
        new = Section(heading="", blocks=blocks, sections=below)
    return new, dropped


def top_headings(root: Section, numbers: Collection[int]) -> set[str]:
    """Of the top sections that hold these `lines`."""
    tops = {id(below): top.heading for top in root.sections for below in top.walk()}
    return {tops.get(id(line.section), "") for n, line in enumerate(lines(root)) if n in numbers}
