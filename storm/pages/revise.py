"""An article brought up to date: only sentences whose quotes changed are touched."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from storm.core.editing import Line, as_section, lines, remark, replaced
from storm.core.records import Evidence
from storm.core.together import together
from storm.core.tree import (
    Article,
    Block,
    Code,
    Diagram,
    Dropped,
    Paragraph,
    Section,
    Sentence,
    Table,
    Timeline,
)
from storm.core.words import terms
from storm.evidence.prose import flaw, quotation
from storm.evidence.sequence import AlreadySaid, orphans
from storm.pages.changes import Changes
from storm.pages.mend import mended
from storm.pages.placement import with_sentences
from storm.writing.small.candidates import Candidate
from storm.writing.small.essentials import defining, problems

if TYPE_CHECKING:
    from storm.writing.author import Author
    from storm.writing.dossier import Dossier
    from storm.writing.gate import Gate


class Staff(NamedTuple):
    author: "Author"
    gate: "Gate"
    dossier: "Dossier"


class Reviser:
    def __init__(self, topic: str, changes: Changes, hire: Callable[[], Awaitable[Staff]]) -> None:
        """`hire` is called only if there is something to write or check, which needs a model."""
        self._topic, self._changes, self._hire = topic, changes, hire
        self._hired: asyncio.Future[Staff] | None = None
        self._dropped: set[Dropped] = set()

    async def _staff(self) -> Staff:
        self._hired = self._hired or asyncio.ensure_future(self._hire())
        return await self._hired

    async def _told(self, heading: str, evidence: Sequence[Evidence]) -> list[Sentence]:
        if not evidence:
            return []
        author, gate, dossier = await self._staff()
        sentences, dropped = await author.retell(dossier, gate, heading or "Lead", evidence)
        self._dropped.update(dropped)
        return sentences

    async def revise(self, article: Article, additions: Sequence[Evidence]) -> Article:
        """`dropped` in the result is what this revision dropped."""
        whole = self._with_blocks_followed(as_section(article))
        revised = replaced(whole, await self._sentences(lines(whole)))
        infobox = next((block for block in revised.blocks if isinstance(block, Table)), None)
        lead = tuple(block for block in revised.blocks if block is not infobox)
        problem = next((s.blocks for s in revised.sections if s.role == "problem"), ())
        lead, problem = await together(
            self._refilled(lead, "Lead", defining),
            self._refilled(problem, article.problem.heading, problems),
        )
        silent = remark("The sources no longer state a problem that this subject solves.")
        article = article.model_copy(
            update={
                "lead": lead,
                "infobox": infobox,
                "problem": article.problem.model_copy(update={"blocks": problem or silent}),
                "sections": tuple(s for s in revised.sections if s.role != "problem"),
            }
        )
        told = {item.finding_id for item in article.evidence()}
        new = [item for item in additions if item.finding_id not in told]
        article = with_sentences(article, await self._told("New material", new))
        dropped = sorted(self._dropped, key=lambda d: (d.section, d.text, d.reason, d.outcome))
        return article.model_copy(update={"dropped": tuple(dropped)})

    async def _refilled(
        self,
        blocks: tuple[Block, ...],
        heading: str,
        choose: Callable[[str, list[Candidate], int], list[Candidate]],
    ) -> tuple[Block, ...]:
        """A part that every page has, written anew if it has lost its last sentence."""
        if blocks:
            return blocks
        pool = await asyncio.to_thread(self._changes.pool, self._topic)
        evidence = [candidate.evidence for candidate in choose(self._topic, pool.candidates, 1)]
        written = await self._told(heading, evidence) or list(map(quotation, evidence))
        return (Paragraph(sentences=tuple(written)),) if written else ()

    def _with_blocks_followed(self, section: Section) -> Section:
        blocks = tuple(filter(None, map(self._followed, section.blocks)))
        below = tuple(map(self._with_blocks_followed, section.sections))
        return section.model_copy(update={"blocks": blocks, "sections": below})

    def _followed(self, block: Block) -> Block | None:
        if isinstance(block, Diagram):
            arrows = tuple(
                arrow.model_copy(update={"citations": now})
                for arrow in block.arrows
                if (now := self._now(arrow.citations))
            )
            return block.model_copy(update={"arrows": arrows}) if arrows else None
        if isinstance(block, Timeline):  # the gate then reads each date with its event
            dates = (mended(r.label, self._reworded(r.value.citations)) for r in block.rows)
            rows = tuple(
                row.model_copy(update={"label": date or row.label})
                for row, date in zip(block.rows, dates, strict=True)
            )
            return block.model_copy(update={"rows": rows})
        if not isinstance(block, Code):
            return block
        if len(now := self._now(block.citations)) < len(block.citations):
            return None
        code = now[0].quote if self._reworded(block.citations) else block.code
        return block.model_copy(update={"code": code, "citations": now})

    def _now(self, citations: Sequence[Evidence]) -> tuple[Evidence, ...]:
        found = (self._changes.fate.get(item, item) for item in citations)
        return tuple(dict.fromkeys(item for item in found if item))

    def _reworded(self, citations: Sequence[Evidence]) -> list[tuple[Evidence, Evidence]]:
        pairs = ((item, self._changes.fate.get(item, item)) for item in citations)
        return [(old, new) for old, new in pairs if new and new.quote != old.quote]

    def _carried_over(self, line: Line) -> Sentence | None:
        """The sentence as it is or mended, if it can do without being written again."""
        sentence = line.sentence
        now, reworded = self._now(sentence.citations), self._reworded(sentence.citations)
        if any(self._changes.fate.get(item, item) is None for item in sentence.citations):
            return None
        text = sentence.text
        if reworded and sentence.outcome == "quoted":
            return quotation(now[0])
        if reworded:
            # A row's value is copied from its quote, so it may outlast a rewording of the rest.
            held = {term for item in now for term in terms(item.quote)}
            is_copied = not line.is_prose and held.issuperset(terms(text))
            text = mended(text, reworded) or (text if is_copied else "")
            if not text or (line.is_prose and text != sentence.text and flaw(text, now)):
                return None
        return sentence.model_copy(update={"text": text, "citations": now})

    async def _kept(self, old: Sequence[Line]) -> dict[int, Sentence]:
        kept = {n: new for n, line in enumerate(old) if (new := self._carried_over(line))}
        doubted = [
            n
            for n in kept
            if self._reworded(old[n].sentence.citations) and kept[n].outcome != "quoted"
        ]
        if doubted:
            _, gate, dossier = await self._staff()
            claims = [
                dossier.claim(old[n]._replace(sentence=kept[n]).statement, kept[n].citations)
                for n in doubted
            ]
            for number, verdict in zip(doubted, await gate.check(claims), strict=True):
                if not verdict.supported:
                    del kept[number]
        return kept

    async def _sentences(self, old: Sequence[Line]) -> dict[int, Sequence[Sentence]]:
        kept = await self._kept(old)

        async def one_block(numbers: list[int]) -> dict[int, Sequence[Sentence]]:
            new: dict[int, Sequence[Sentence]] = {
                n: (kept[n],) if n in kept else () for n in numbers
            }
            if not old[numbers[0]].is_prose:
                return new
            # With the sentence before it gone, "It" would point at something else.
            lost = orphans(
                (old[n].statement, n in kept or bool(self._now(old[n].sentence.citations)))
                for n in numbers
            )
            stale = [
                n for n, is_lost in zip(numbers, lost, strict=True) if is_lost or n not in kept
            ]
            said = AlreadySaid(kept[n].text for n in numbers if n not in stale)
            evidence: dict[int, list[Evidence]] = {}
            for n in stale:
                taken = {item for items in evidence.values() for item in items}
                evidence[n] = [e for e in self._now(old[n].sentence.citations) if e not in taken]
            told = await together(*(self._told(old[n].section.heading, evidence[n]) for n in stale))
            for n, sentences in zip(stale, told, strict=True):
                depth = {"depth": old[n].sentence.depth}
                new[n] = [
                    each.model_copy(update=depth) for each in sentences if each.text not in said
                ]
            return new

        blocks: dict[int, list[int]] = {}
        for number, line in enumerate(old):
            blocks.setdefault(id(line.block), []).append(number)
        revised = {
            n: s for new in await together(*map(one_block, blocks.values())) for n, s in new.items()
        }
        for section in {id(line.section): line.section for line in old}.values():
            own = [n for n, line in enumerate(old) if line.section is section]
            if section.role == "question" and not any(revised[n] for n in own):
                revised[own[0]] = [
                    Sentence(text="The sources no longer say anything on this.", outcome="note")
                ]
        return revised
