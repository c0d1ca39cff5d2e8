"""Notes become sentences. One that the gate doubts gives way to a quotation, or to nothing."""

import re
from collections.abc import Sequence
from typing import Literal

import dspy

from storm.core.records import Evidence, Note
from storm.core.tree import Dropped, Sentence
from storm.core.words import terms
from storm.evidence.alignment import align
from storm.evidence.exact import missing_names
from storm.evidence.prose import flaw, is_copied, quotation, sentences_in
from storm.evidence.sequence import ORPHANED, leans_back
from storm.writing.assignment import Assignment
from storm.writing.dossier import Dossier
from storm.writing.gate import Claim, Gate
from storm.writing.small import heads, passages
from storm.writing.small.pool import Pool
from storm.writing.small.rewording import reworded

QUOTED = 0.1  # of the words, at most
SURELY = 0.6  # a head's chance, above which a finished sentence is refused
_SPEECH = re.compile(r'“[^”]*(?:”|$)|"[^"]*(?:"|$)')
DATED = "it counts time from the day when its source was written"


def _is_cut_short(note: Note) -> bool:
    """A quotation mark that the model forgets to escape ends its JSON string."""
    is_open = note.text[-1:].isalnum() or note.text.endswith(",")
    return is_open and any(e.quote.endswith(".") for e in note.evidence)


def _is_unattributed(note: Note) -> bool:
    """Whether somebody's quoted words have become the article's own."""
    source = note.evidence[-1].quote if note.evidence else ""  # an invention has none
    outside = _SPEECH.sub("", source)
    keeps_speaker = set(terms(outside)) & set(terms(note.text)) or _SPEECH.search(note.text)
    return 2 * len(outside) < len(source) and not keeps_speaker


class Teller:
    """Tells one text's notes, and keeps the record of the sentences that were refused."""

    def __init__(
        self, assignment: Assignment, reword: dspy.Predict, dossier: Dossier, gate: Gate, pool: Pool
    ) -> None:
        self._assignment, self._reword = assignment, reword
        self._dossier, self._gate, self._pool = dossier, gate, pool
        self.dropped: list[Dropped] = []
        self._own_words = self._quoted_words = 0

    async def checked(self, notes: Sequence[Note]) -> dict[Note, tuple[Note, str | None]]:
        """Each note as the article would tell it, with what is wrong with that."""
        assignment = self._assignment
        # A large model takes its notes in the sources' language.
        is_foreign = assignment.language and await assignment.models.size("dialogues") == "large"
        raw = [n for n in notes if is_foreign or n.text == n.evidence[0].quote]
        new = dict(zip(raw, await reworded(assignment, self._reword, raw, "article"), strict=True))
        told = [new.get(note, note) for note in notes]
        for place, note in enumerate(told[1:]):
            # "He" may have become the name that the sentence before has.
            before = notes[place].evidence[-1]
            if before.url == note.evidence[0].url and any(missing_names(self._claim(note))):
                told[place + 1] = Note(text=note.text, evidence=(before, *note.evidence))
        faults = [
            "the model gave no wording for it" if new.get(note) is note else fault
            for note, fault in zip(notes, await self.faults(told), strict=True)
        ]
        self._own_words += sum(
            len(note.text.split()) for note, fault in zip(told, faults, strict=True) if not fault
        )
        return dict(zip(notes, zip(told, faults, strict=True), strict=True))

    def _claim(self, note: Note) -> Claim:
        return self._dossier.claim(note.text, note.evidence)

    async def faults(self, notes: Sequence[Note]) -> list[str | None]:
        faults = {
            note: flaw(note.text, note.evidence)
            or ("it is not a whole statement" if _is_cut_short(note) else None)
            or ("it leaves out who said so" if _is_unattributed(note) else None)
            or (DATED if heads.is_dated(note.text) > SURELY else None)
            or ("it copies its source" if is_copied(note.text, note.evidence) else None)
            for note in notes
        }
        sound = [note for note in faults if not faults[note]]
        verdicts = await self._gate.check([self._claim(note) for note in sound])
        faults |= {n: v.reason for n, v in zip(sound, verdicts, strict=True) if not v.supported}
        return [faults[note] for note in notes]

    def told(
        self,
        section: str,
        notes: Sequence[Note],
        checked: dict[Note, tuple[Note, str | None]],
        is_needed: bool = False,
    ) -> list[Sentence]:
        """What stands of the notes, in their order. What `is_needed` may always be quoted."""
        sentences: list[Sentence] = []
        last: Evidence | None = None  # what the sentence before tells, if there is one
        lost: Evidence | None = None  # or what it should have told
        for original in notes:
            (note, fault), item = checked[original], original.evidence[0]
            candidate = self._pool.candidate(item)
            before = self._pool.candidate(last) if last and last.url == item.url else None
            follows = before is not None and candidate.place - before.place in (0, 1)
            is_left = lost is not None and lost.url == item.url and passages.leans(candidate)
            if not fault and not follows and (is_left or leans_back(note.text)):
                fault = ORPHANED
            sentence = None if fault else Sentence(text=note.text, citations=note.evidence)
            if fault:
                length = len(quotation(item).text.split())
                room = QUOTED * (self._own_words + self._quoted_words + length)
                stands = follows or not (passages.leans(candidate) or leans_back(item.quote))
                stands = stands and fault != DATED and candidate.chances["dated"] < SURELY
                if (is_needed and not sentences) or (
                    stands and self._quoted_words + length <= room
                ):
                    sentence = quotation(item)
                    self._quoted_words += length
                self.drop(section, note.text, fault, quoted=bool(sentence))
            sentences += [sentence] if sentence else []
            last, lost = (item, None) if sentence else (None, item)
        return sentences

    async def tell(self, section: str, notes: Sequence[Note]) -> list[Sentence]:
        return self.told(section, notes, await self.checked(notes), is_needed=True)

    async def passing(self, section: str, text: str, read: Sequence[Evidence]) -> list[Sentence]:
        """The sentences of a model's free text that pass, each with the quotes that it rests on."""
        translated = tuple(read[:3]) if self._assignment.language else ()  # it shares few words
        said = sentences_in(text, self._assignment.settings.language)
        notes = [Note(text=each, evidence=align(each, read) or translated) for each in said]
        kept: list[Sentence] = []
        for note, fault in zip(notes, await self.faults(notes), strict=True):
            if fault := fault or (ORPHANED if leans_back(note.text) and not kept else None):
                self.drop(section, note.text, fault)
            else:
                kept.append(Sentence(text=note.text, citations=note.evidence))
        return kept

    def drop(self, section: str, text: str, reason: str, quoted: bool = False) -> None:
        outcome: Literal["quoted", "dropped"] = "quoted" if quoted else "dropped"
        self.dropped.append(Dropped(section=section, text=text, reason=reason, outcome=outcome))
