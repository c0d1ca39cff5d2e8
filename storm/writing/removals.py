"""Docs outlive what a release removes, and a small model can't tell. Its text goes without."""

import re
from collections.abc import Iterable, Sequence

from storm.core.editing import as_section, lines, remark, replaced
from storm.core.records import Evidence, Passage
from storm.core.tree import Article, Code, Dropped, Section
from storm.sources.formats.releases import lately_removed, release_of
from storm.writing.author import NO_PROBLEM

ONLY_REMOVED = "What was found on this rests on a name that has since been removed."


def without_removed(article: Article, passages: Iterable[Passage]) -> Article:
    """Less each sentence and sample that rests on a removed name, but for the news of it."""
    removed = lately_removed(passages)
    dropped: list[Dropped] = []

    def is_outdated(text: str, cited: Sequence[Evidence], heading: str) -> bool:
        said = "\n".join([text, *(item.quote for item in cited)])
        releases = list(filter(None, (release_of(item.heading) for item in cited)))
        for name, version in removed.items():
            as_code = rf"`{re.escape(name)}(?![\w.])|(?<![\w.]){re.escape(name)}="
            if re.search(as_code, said) and all(release < version for release in releases):
                why = f"release {version} removed `{name}`"
                dropped.append(Dropped(section=heading, text=text, reason=why, outcome="dropped"))
                return True
        return False

    def without_samples(section: Section) -> Section:
        blocks = tuple(
            each
            for each in section.blocks
            if not (isinstance(each, Code) and is_outdated(each.code, each.citations, "Sample"))
        )
        below = tuple(map(without_samples, section.sections))
        return section.model_copy(update={"blocks": blocks, "sections": below})

    root = without_samples(as_section(article))
    outdated = [
        number
        for number, line in enumerate(lines(root))
        if is_outdated(line.statement, line.sentence.citations, line.section.heading or "Lead")
    ]
    if not dropped:
        return article
    root = replaced(root, dict.fromkeys(outdated, ()))
    infobox = next((block for block in root.blocks if block.kind == "table"), None)
    silent = article.problem.model_copy(update={"blocks": remark(NO_PROBLEM)})
    left = {each.heading: each for each in root.sections}
    sections = (_rerated(each, left.get(each.heading)) for each in article.sections)
    return article.model_copy(
        update={
            "lead": tuple(block for block in root.blocks if block is not infobox),
            "infobox": infobox,
            "problem": next((each for each in root.sections if each.role == "problem"), silent),
            "sections": tuple(filter(None, sections)),
            "dropped": (*article.dropped, *dropped),
        }
    )


def _rerated(old: Section, new: Section | None) -> Section | None:
    """A report's question stays, without the confidence that a lost sentence may have earned."""
    if new == old or not old.confidence:
        return new
    if new:
        return new.model_copy(update={"confidence": "low"})
    unanswered = {"blocks": remark(ONLY_REMOVED), "sections": (), "confidence": "none"}
    return old.model_copy(update=unanswered)
