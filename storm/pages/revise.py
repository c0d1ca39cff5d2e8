"""An article brought up to date: only sentences whose quotes changed are touched."""

import asyncio
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from storm.core.records import Evidence
from storm.core.tree import Article, Block, Code, Row, Section, Sentence, Table
from storm.core.words import terms
from storm.evidence.candidates import Candidate
from storm.evidence.essentials import defining, problems
from storm.evidence.prose import flaw
from storm.evidence.quotes import LEANS_BACK
from storm.pages.changes import Changes
from storm.pages.mend import mended
from storm.pages.placement import with_sentences
from storm.stages.layout import as_blocks, remark

if TYPE_CHECKING:
    from storm.stages.writer import Writer


class Reviser:
    def __init__(self, topic: str, changes: Changes, make_writer: Callable[[], "Writer"]) -> None:
        """`make_writer` is called only if there is something to write, since it needs a model."""
        self._topic, self._changes, self._make_writer = topic, changes, make_writer
        self._wrote = False

    @cached_property
    def _writer(self) -> "Writer":
        self._wrote = True
        return self._make_writer()

    async def revise(self, article: Article, additions: Sequence[Evidence]) -> Article:
        """`dropped` in the result is what this revision dropped."""
        lead, infobox, problem, sections = await asyncio.gather(
            self._blocks("Lead", article.lead),
            self._blocks("Infobox", [article.infobox] if article.infobox else []),
            self._blocks(article.problem.heading, article.problem.blocks),
            self._sections(article.sections),
        )
        if not problem:
            problem = await self._refill(article.problem.heading, problems) or remark(
                "The sources no longer state a problem that this subject solves."
            )
        article = article.model_copy(
            update={
                "lead": lead or await self._refill("Lead", defining),
                "infobox": infobox[0] if infobox else None,
                "problem": article.problem.model_copy(update={"blocks": problem}),
                "sections": sections,
            }
        )
        told = {item.finding_id for item in article.evidence()}
        if new := [item for item in additions if item.finding_id not in told]:
            written = await self._writer.write("New material", new)
            article = with_sentences(article, written)
        return article.model_copy(update={"dropped": self._writer.dropped if self._wrote else ()})

    async def _refill(
        self, heading: str, choose: Callable[[str, list[Candidate], int], list[Candidate]]
    ) -> tuple[Block, ...]:
        """A part that every page has, written anew after it lost its last sentence."""
        pool = await asyncio.to_thread(self._changes.pool, self._topic)
        evidence = [candidate.evidence for candidate in choose(self._topic, pool.candidates, 1)]
        if not evidence:
            return ()
        written = await self._writer.write(heading, evidence)
        return as_blocks(written or [self._writer.quotation(evidence[0])], ())

    async def _sections(self, sections: Sequence[Section]) -> tuple[Section, ...]:
        async def one(section: Section) -> Section:
            blocks, below = await asyncio.gather(
                self._blocks(section.heading, section.blocks), self._sections(section.sections)
            )
            if not blocks and section.blocks and section.role == "question":
                blocks = remark("The sources no longer say anything on this.")
            return section.model_copy(update={"blocks": blocks, "sections": below})

        return tuple(s for s in await asyncio.gather(*map(one, sections)) if s.blocks or s.sections)

    async def _blocks(self, heading: str, blocks: Sequence[Block]) -> tuple[Block, ...]:
        revised = await asyncio.gather(*(self._block(heading, block) for block in blocks))
        return tuple(block for block in revised if block)

    async def _block(self, heading: str, block: Block) -> Block | None:
        if isinstance(block, Code):
            now = self._now(block.citations)
            if len(now) < len(block.citations):
                return None
            code = now[0].quote if self._reworded(block.citations) else block.code
            return Code(code=code, citations=now)
        if isinstance(block, Table):
            rows = tuple(row for row in await asyncio.gather(*map(self._row, block.rows)) if row)
            return Table(rows=rows) if rows else None
        sentences = await self._sentences(heading, block.sentences)
        return block.model_copy(update={"sentences": tuple(sentences)}) if sentences else None

    def _now(self, citations: Sequence[Evidence]) -> tuple[Evidence, ...]:
        found = (self._changes.fate.get(item, item) for item in citations)
        return tuple(dict.fromkeys(item for item in found if item))

    def _reworded(self, citations: Sequence[Evidence]) -> list[tuple[Evidence, Evidence]]:
        pairs = ((item, self._changes.fate.get(item, item)) for item in citations)
        return [(old, new) for old, new in pairs if new and new.quote != old.quote]

    async def _kept(self, sentence: Sentence, label: str = "") -> Sentence | None:
        """The sentence as it is or mended, if it can do without being written again."""
        now, reworded = self._now(sentence.citations), self._reworded(sentence.citations)
        if any(self._changes.fate.get(item, item) is None for item in sentence.citations):
            return None
        text = sentence.text
        if reworded and sentence.outcome == "quoted":
            return self._writer.quotation(now[0])
        if reworded:
            from storm.stages.writer import Draft

            # A row's value is copied from its quote, so it may outlast a rewording of the rest.
            copied = label and {*terms(text)} <= {t for item in now for t in terms(item.quote)}
            text = mended(text, reworded) or (text if copied else "")
            if not text or (not label and flaw(text, now)):
                return None
            if (await self._writer.judge([Draft(label + text, now)]))[0].fault:
                return None
        return sentence.model_copy(update={"text": text, "citations": now})

    async def _row(self, row: Row) -> Row | None:
        value = await self._kept(row.value, f"{row.label}: ")
        return Row(label=row.label, value=value) if value else None

    async def _sentences(self, heading: str, old: Sequence[Sentence]) -> list[Sentence]:
        kept = await asyncio.gather(*map(self._kept, old))
        sentences: list[Sentence] = []
        rewritten: set[Evidence] = set()
        orphaned = False
        for before, sentence in zip(old, kept, strict=True):
            # With the sentence before it gone, "It" would point at something else.
            if sentence and not (orphaned and LEANS_BACK.match(sentence.text)):
                written = [sentence]
            else:
                evidence = [item for item in self._now(before.citations) if item not in rewritten]
                rewritten.update(evidence)
                written = await self._writer.write(heading, evidence) if evidence else []
            orphaned = not written
            sentences += [new for new in written if new is sentence or not _among(new, kept)]
        return sentences


def _among(sentence: Sentence, others: Sequence[Sentence | None]) -> bool:
    return any(other and {*terms(other.text)} == {*terms(sentence.text)} for other in others)
