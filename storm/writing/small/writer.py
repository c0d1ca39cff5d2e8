"""The model proposes sentences, and code aligns, checks, repairs, quotes or drops them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import dspy

from storm.core.records import Evidence
from storm.core.together import together
from storm.core.tree import Dropped, Sentence
from storm.core.urls import host_of, is_web
from storm.evidence.alignment import align
from storm.evidence.prose import (
    flaw,
    is_copied,
    is_spliced,
    quotation,
    sentences_in,
)
from storm.evidence.sequence import ORPHANED, leans_back, orphans
from storm.writing.assignment import Assignment
from storm.writing.gate import Claim, Gate
from storm.writing.small.notes import note

SHORT_QUOTATION = 30  # words
COPIED = "it copies its source"


class WriteSentence(dspy.Signature):
    """Rewrite the note as one concise, neutral encyclopedia sentence. Keep its facts, names and \
terms; add nothing."""

    style: str = dspy.InputField()
    language: str = dspy.InputField()
    note: str = dspy.InputField()
    sentence: str = dspy.OutputField()


# A small model takes its tone from an example, where it ignores a rule.
EXAMPLE = dspy.Example(
    note="Thanks to a generous county grant, you can cross the beloved Hale Bridge for free, an "
    "official told reporters.",
    sentence="Crossing the Hale Bridge is free, thanks to a county grant.",
)


class RepairSentence(dspy.Signature):
    """Restate the note's main fact as one short, neutral, third-person sentence. Add nothing."""

    language: str = dspy.InputField()
    note: str = dspy.InputField()
    sentence: str = dspy.OutputField()


class Prose(dspy.Module):
    def __init__(self) -> None:
        super().__init__()
        self.retell = dspy.Predict(WriteSentence)
        self.retell.demos = [EXAMPLE]
        self.repair = dspy.Predict(RepairSentence)


@dataclass(frozen=True)
class Draft:
    text: str
    evidence: tuple[Evidence, ...]
    fault: str | None = None


def _without_orphans(drafts: Sequence[Draft]) -> list[Draft]:
    lost = orphans(((draft.text, not draft.fault) for draft in drafts), opening=True)
    return [
        replace(d, fault=ORPHANED) if is_lost else d
        for d, is_lost in zip(drafts, lost, strict=True)
    ]


class Writer:
    """Writes one article's sentences, and keeps the record of those that were refused."""

    def __init__(self, prose: Prose, assignment: Assignment, gate: Gate) -> None:
        self._prose, self._assignment, self._gate = prose, assignment, gate
        self._dropped: list[Dropped] = []
        self.calls = self.failed_calls = 0

    @property
    def dropped(self) -> tuple[Dropped, ...]:
        return tuple(sorted(self._dropped, key=lambda d: (d.section, d.text, d.reason, d.outcome)))

    def drop(self, section: str, text: str, reason: str) -> None:
        self._dropped.append(Dropped(section=section, text=text, reason=reason, outcome="dropped"))

    async def write(self, section: str, evidence: Sequence[Evidence]) -> list[Sentence]:
        """Checked sentences that tell the evidence, in its order."""
        # Given several notes, a small model skips some and lends the facts of one to another.
        written = await together(*(self._retold(section, item) for item in evidence))
        return [sentence for sentences in written for sentence in sentences]

    async def _retold(self, section: str, item: Evidence) -> list[Sentence]:
        reply = await self._assignment.try_asking(
            "article",
            self._prose.retell,
            limit=40 + len(note(item)) // (2 if self._assignment.language else 3),
            own_words=self._assignment.own_words(6),
            style=self._assignment.settings.context,
            language=self._assignment.language,
            note=note(item),
        )
        self.calls += 1
        if reply is None or not (self._assignment.language or align(reply.sentence, [item])):
            self.failed_calls += 1
        return await self.publish(section, reply.sentence, [item]) if reply else []

    async def check(
        self, text: str, evidence: Sequence[Evidence], names_source: bool = False
    ) -> list[Draft]:
        """Each sentence of a model's text, with the quotes that it rests on and any fault."""
        language = self._assignment.settings.language
        texts = sentences_in(text, language)
        drafts = []
        for i, sentence in enumerate(texts):
            cited = align(sentence, evidence)
            if not cited and self._assignment.language and evidence:
                # A translation shares few words with its note, but keeps the notes' order.
                cited = (evidence[i],) if len(texts) == len(evidence) else tuple(evidence[:3])
            fault = flaw(sentence, cited) if cited else "no quote says this"
            if not fault and is_spliced(sentence, cited):
                fault = "it joins names or figures that no one quote gives together"
            drafts.append(Draft(sentence, cited, fault))
        return await self.judge(drafts, names_source)

    async def judge(self, drafts: Sequence[Draft], names_source: bool = False) -> list[Draft]:
        """With `names_source`, a sentence may name its source, as in "NASA says" for nasa.gov."""

        def claim(draft: Draft) -> Claim:
            sites = sorted({host_of(item.url) or item.title for item in draft.evidence})
            known = "\n".join([self._assignment.topic, *sites * names_source])
            return Claim(
                text=draft.text, quotes=tuple(e.quote for e in draft.evidence), known=known
            )

        pending = [draft for draft in drafts if not draft.fault]
        claims = list(map(claim, pending))
        verdicts = dict(zip(pending, await self._gate.check(claims), strict=True))
        return [
            draft
            if draft.fault or verdicts[draft].supported
            else Draft(draft.text, draft.evidence, verdicts[draft].reason)
            for draft in drafts
        ]

    async def passing(
        self, section: str, text: str, evidence: Sequence[Evidence], names_source: bool = False
    ) -> list[Sentence]:
        """The sentences of a model's text that pass as they are. The others are dropped."""
        sentences: list[Sentence] = []
        for draft in _without_orphans(await self.check(text, evidence, names_source)):
            if draft.fault:
                self.drop(section, draft.text, draft.fault)
            else:
                sentences.append(Sentence(text=draft.text, citations=draft.evidence))
        return sentences

    async def publish(
        self, section: str, text: str, evidence: Sequence[Evidence]
    ) -> list[Sentence]:
        """What can stand of a model's text. A refused sentence is told again from its quotes."""
        drafts = [
            replace(d, fault=COPIED) if not d.fault and is_copied(d.text, d.evidence) else d
            for d in await self.check(text, evidence)
        ]
        drafts = _without_orphans(drafts)
        told = {item for draft in drafts if not draft.fault for item in draft.evidence}
        touched = {
            e: d
            for d in reversed(drafts)
            if d.fault
            for e in (*align(d.text, evidence), *d.evidence)
        }
        untold = [e for e in evidence if e not in told and e in touched]
        if not told and not untold:
            untold = list(evidence[:1])
        repairs = dict(zip(untold, await together(*map(self._repair, untold)), strict=True))

        sentences: list[Sentence] = []
        for draft in drafts:
            if not draft.fault:
                sentences.append(Sentence(text=draft.text, citations=draft.evidence))
                continue
            instead: list[Sentence] = []
            own = [e for e in untold if touched.get(e) is draft or e in draft.evidence]
            for item in [e for e in own or (() if told else untold) if e in repairs]:
                # Quotations are rationed, so that the article stays the writer's own.
                quotable = draft.fault == COPIED or (
                    len(item.quote.split()) <= SHORT_QUOTATION
                    # A dateline or "on Monday" can't be taken out of a quotation.
                    and note(item).split() == item.quote.split()
                    and not any(s.outcome == "quoted" for s in [*sentences, *instead])
                    # "We decided" is worth quoting from one's own notes, not from the web.
                    and not (is_web(item.url) and flaw(note(item), [item]))
                    and not leans_back(note(item))
                )
                if sentence := repairs.pop(item) or (quotation(item) if quotable else None):
                    instead.append(sentence)
            sentences += instead
            outcome = {s.outcome for s in instead}
            self._dropped.append(
                Dropped(
                    section=section,
                    text=draft.text,
                    reason=draft.fault,
                    outcome="repaired"
                    if "repaired" in outcome
                    else "quoted"
                    if instead
                    else "dropped",
                )
            )
        return sentences

    async def _repair(self, item: Evidence) -> Sentence | None:
        reply = await self._assignment.try_asking(
            "article",
            self._prose.repair,
            limit=40 + len(item.quote) // 4,
            own_words=self._assignment.own_words(4),
            language=self._assignment.language,
            note=note(item),
        )
        for draft in (await self.check(reply.sentence, [item]))[:1] if reply else ():
            if not (draft.fault or leans_back(draft.text) or is_copied(draft.text, [item])):
                return Sentence(text=draft.text, citations=(item,), outcome="repaired")
        return None
