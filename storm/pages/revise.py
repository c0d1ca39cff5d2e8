"""An article brought up to date: only sentences whose quotes changed are touched."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from storm.core.editing import Line, as_section, lines, remark, replaced
from storm.core.records import Evidence
from storm.core.together import together
from storm.core.tree import (
    Arrow,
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
from storm.pages.news import candidates, in_place_of_lost, rewritten_code, second_sources
from storm.pages.overhaul import echoes, overhauled, top_headings
from storm.pages.placement import with_sentences
from storm.retrieval.repository import is_parsed
from storm.sources.formats.syntax import is_whole

if TYPE_CHECKING:
    from storm.writing.author import Author, Purpose
    from storm.writing.dossier import Dossier
    from storm.writing.gate import Gate

MUCH = 1 / 3  # of a section's sentences: with so many lost, the rest no longer read as one text
OFFERED = 40  # quotes, for a lead or a problem section that has lost its last sentence


class Staff(NamedTuple):
    author: "Author"
    gate: "Gate"
    dossier: "Dossier"


class Reviser:
    def __init__(
        self,
        changes: Changes,
        dossier: "Dossier",
        is_large: Callable[[], Awaitable[bool]],
        hire: Callable[[], Awaitable[Staff]],
    ) -> None:
        """`hire` is called only if there is something to write or check, which needs a model."""
        self._changes, self._dossier = changes, dossier
        self._is_large, self._hire = is_large, hire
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

    async def _additions(self, article: Article) -> list[Evidence]:
        with_code = self._dossier.is_code and await self._is_large()
        topic, changes = self._dossier.asked.topic, self._changes
        offered = await asyncio.to_thread(candidates, changes, article, topic, with_code)
        sure = in_place_of_lost(changes) if with_code else []
        if not (offered := [item for item in offered if item not in sure]):
            return sure
        author, _, dossier = await self._staff()
        told = [each for each in article.sentences() if self._now(each.citations)]
        return [*sure, *await author.choose(dossier, "additions", told, offered)]

    async def _overhauled(
        self, whole: Section, kept: dict[int, Sentence], additions: Sequence[Evidence]
    ) -> Section | None:
        """The sections revised by an Author that can do so, if the change calls for it."""
        old = lines(whole)
        stale = {n for n in range(len(old)) if n not in kept}
        now = [line._replace(sentence=kept.get(n, line.sentence)) for n, line in enumerate(old)]
        reworded = self._reworded([item for line in old for item in line.sentence.citations])
        echoing = echoes(now, reworded)
        sizes, lost = (Counter(id(old[n].section) for n in ns) for ns in (range(len(old)), stale))
        is_hurt = any(n > 1 and n >= MUCH * sizes[section] for section, n in lost.items())
        is_due = additions or is_hurt or (self._dossier.is_code and (stale or echoing))
        if not (is_due and await self._is_large()):
            return None
        unsupported = {n: old[n].sentence.model_copy(update={"citations": ()}) for n in stale}
        root = replaced(whole, {n: (each,) for n, each in (kept | unsupported).items()})
        news = [item for n in sorted(stale) for item in self._now(old[n].sentence.citations)]
        news += [pair[1] for pair in dict.fromkeys(reworded) if echoes(now, [pair])]
        bereft = [
            old[n].sentence for n in sorted(stale) if not self._reworded(old[n].sentence.citations)
        ]
        news += second_sources(self._changes, bereft)
        news += rewritten_code(self._changes, [old[n].sentence for n in sorted(stale)])
        touched = None if additions or is_hurt else top_headings(whole, stale | echoing)
        revised, dropped = await overhauled(await self._staff(), root, [*news, *additions], touched)
        gone = {old[n].statement for n in stale}  # these lost their source, and were not refused
        self._dropped.update(each for each in dropped if each.text not in gone)
        return revised

    async def revise(self, article: Article) -> Article:
        """`dropped` in the result is what this revision dropped."""
        whole = self._with_blocks_followed(as_section(article))
        kept, additions = await together(self._kept(lines(whole)), self._additions(article))
        if revised := await self._overhauled(whole, kept, additions):
            additions = []
        else:
            revised = replaced(whole, await self._sentences(lines(whole), kept))
        revised = _without_bare_samples(revised, {line.section.heading for line in lines(whole)})
        infobox = next((block for block in revised.blocks if isinstance(block, Table)), None)
        lead = tuple(block for block in revised.blocks if block is not infobox)
        problem = next((s.blocks for s in revised.sections if s.role == "problem"), ())
        lead, problem = await together(
            self._refilled(lead, "Lead", "lead"),
            self._refilled(problem, article.problem.heading, "problem"),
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
        purpose: "Purpose",
    ) -> tuple[Block, ...]:
        """A part that every page has, written anew if it has lost its last sentence."""
        if blocks:
            return blocks
        wanted = set(terms(self._dossier.asked.topic))
        prose = [item for item in self._changes.quotes() if item.kind != "code"]
        prose.sort(key=lambda item: -len(wanted.intersection(terms(item.quote))))
        author, _, dossier = await self._staff()
        evidence = (await author.choose(dossier, purpose, (), prose[:OFFERED]))[:1]
        written = await self._told(heading, evidence) or list(map(quotation, evidence))
        return (Paragraph(sentences=tuple(written)),) if written else ()

    def _with_blocks_followed(self, section: Section) -> Section:
        blocks = tuple(filter(None, map(self._followed, section.blocks)))
        below = tuple(map(self._with_blocks_followed, section.sections))
        return section.model_copy(update={"blocks": blocks, "sections": below})

    def _followed(self, block: Block) -> Block | None:
        if isinstance(block, Diagram):
            arrows = tuple(filter(None, map(self._arrow, block.arrows)))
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
        if not self._reworded(block.citations):
            return block.model_copy(update={"citations": now})
        # What has lost half of its lines, or its end, is no longer the sample that was chosen.
        if 2 * len(now[0].quote) < len(block.code) or not is_whole(
            now[0].quote, now[0].url, now[0].heading
        ):
            return None
        return block.model_copy(update={"code": now[0].quote, "citations": now})

    def _arrow(self, arrow: Arrow) -> Arrow | None:
        now = self._now(arrow.citations)
        is_touched = len(now) < len(arrow.citations) or self._reworded(arrow.citations)
        if is_touched and all(is_parsed(item.url) for item in arrow.citations):
            return self._dossier.arrow(arrow.source, arrow.target)
        return arrow.model_copy(update={"citations": now}) if now else None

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
        if self._dossier.is_code and now and sentence.outcome != "quoted":
            # Lines of code change for many reasons that are not the sentence's: the gate will tell.
            text = mended(sentence.text, reworded) or sentence.text
            return sentence.model_copy(update={"text": text, "citations": now})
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
            if {e.quote for e in old[n].sentence.citations} != {e.quote for e in kept[n].citations}
            and kept[n].outcome != "quoted"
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

    async def _sentences(
        self, old: Sequence[Line], kept: dict[int, Sentence]
    ) -> dict[int, Sequence[Sentence]]:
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


def _without_bare_samples(section: Section, had_text: set[str]) -> Section:
    """A sample that has lost all the words around it explains nothing."""
    below = (_without_bare_samples(each, had_text) for each in section.sections)
    is_bare = section.heading in had_text and all(isinstance(b, Code) for b in section.blocks)
    kept = tuple(each for each in below if each.blocks or each.sections)
    return section.model_copy(
        update={"blocks": () if is_bare else section.blocks, "sections": kept}
    )
