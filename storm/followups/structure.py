"""The part of a revision that is bookkeeping: an article's sections taken apart and put back."""

from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher

from storm.core.editing import remark, replaced
from storm.core.tree import Article, Section, Table
from storm.writing.author import NO_PROBLEM
from storm.writing.followups import RevisionPlan


class Parts:
    """Each section without those below it, by its place in `root.walk()`. New ones come last."""

    def __init__(self, root: Section) -> None:
        walked = list(root.walk())
        places = {id(section): place for place, section in enumerate(walked)}
        self.own = [section.model_copy(update={"sections": ()}) for section in walked]
        self._below = [[places[id(below)] for below in section.sections] for section in walked]

    def add(self, section: Section) -> int:
        """At the end of the body, before what storm says of conflicts and gaps."""
        top = self._below[0]
        closing = sum(self.own[place].role in ("contradictions", "gaps") for place in top)
        top.insert(len(top) - closing, len(self.own))
        self.own.append(section)
        self._below.append([])
        return len(self.own) - 1

    def _within(self, place: int) -> list[int]:
        return [place, *(each for below in self._below[place] for each in self._within(below))]

    def _siblings(self, place: int) -> list[int]:
        return next((below for below in self._below if place in below), [])

    def arrange(self, plan: RevisionPlan) -> None:
        """The lead and the problem section, which are 0 and 1, keep their places and headings."""
        for heading in plan.add:
            self.add(Section(heading=heading))
        for place, heading in plan.rename.items():
            if place > 1 and heading:
                self.own[place] = self.own[place].model_copy(update={"heading": heading})
        # From the last, so that two which follow the same section keep their order.
        for place, after in sorted(plan.follows.items(), reverse=True):
            if place > 1 and after not in self._within(place):
                self._siblings(place).remove(place)
                siblings = self._siblings(after := max(after, 1))
                siblings.insert(siblings.index(after) + 1, place)
        for place in set(plan.delete) - {0, 1}:
            self._siblings(place).remove(place)

    def in_order(self) -> list[int]:
        return self._within(0)

    def together(self, places: Sequence[int]) -> Section:
        """These sections alone, as one text to rewrite."""
        if len(places) == 1:
            return self.own[places[0]]
        lead = self.own[0] if 0 in places else Section(heading="")
        return lead.model_copy(update={"sections": tuple(self.own[p] for p in places if p)})

    def take_back(self, places: Sequence[int], revised: Section) -> None:
        """Put what `together` gave, as it was rewritten, in its places."""
        new = [section.model_copy(update={"sections": ()}) for section in revised.walk()]
        if len(places) > 1 and 0 not in places:
            new = new[1:]
        headings = [self.own[place].heading for place in places], [s.heading for s in new]
        for _, i, j, k, m in SequenceMatcher(None, *headings, autojunk=False).get_opcodes():
            found: Mapping[int, Section] = dict(zip(places[i:j], new[k:m], strict=False))
            for place in places[i:j]:
                emptied = self.own[place].model_copy(update={"blocks": ()})
                self.own[place] = found.get(place, emptied)
            for section in new[k + len(found) : m]:
                self.add(section)

    def root(self) -> Section:
        def whole(place: int) -> Section:
            below = tuple(map(whole, self._below[place]))
            return self.own[place].model_copy(update={"sections": below})

        return replaced(whole(0), {})


def with_text(article: Article, root: Section) -> Article:
    """The reverse of `as_section`."""
    infobox = next((b for b in root.blocks[::-1] if isinstance(b, Table)), None)
    silent = article.problem.model_copy(update={"blocks": remark(NO_PROBLEM), "sections": ()})
    problem = next((s for s in root.sections if s.heading == article.problem.heading), silent)
    text = {
        "lead": tuple(block for block in root.blocks if block is not infobox),
        "infobox": infobox,
        "problem": problem,
        "sections": tuple(section for section in root.sections if section is not problem),
    }
    return article.model_copy(update=text)
