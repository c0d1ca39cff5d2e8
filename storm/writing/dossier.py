"""What a run has read and noted: all that an Author and the Gate work from."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from storm.core.plans import Finding, Findings, Intake, PlannedSection, Screening
from storm.core.progress import Progress
from storm.core.records import (
    OVERTAKEN,
    CitedSource,
    Conversation,
    Evidence,
    Note,
    Passage,
    Persona,
    Record,
    Source,
    Turn,
)
from storm.core.settings import Settings
from storm.core.tree import Arrow
from storm.core.urls import host_of
from storm.core.words import shorten, split_sentences
from storm.evidence.claims import Claim, Surroundings
from storm.retrieval.library import Library
from storm.retrieval.repository import Repository, is_mostly_code, is_parsed
from storm.runs.folder import Run
from storm.sources.formats.syntax import NAME

FAREWELL = re.compile(r"thank you so much for your help", re.IGNORECASE)  # ends a dialogue
_DIGITS = re.compile(r"\b\d+")
BEFORE, AFTER = 18, 6  # words around a quote: what it points at mostly stands before it


@dataclass
class Dialogue:
    """One WikiWriter's interview, as it goes on."""

    persona: Persona
    agenda: list[str] = field(default_factory=list)  # questions to put before its own
    turns: list[Turn] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    improvises: bool = True  # until the writer has no more questions of its own

    def log(self) -> Conversation:
        return Conversation(persona=self.persona, turns=tuple(self.turns))


class Stored(Record):
    """`dossier.json`. The rest of a dossier is in the run's other files."""

    format: Literal[1] = 1
    questions: tuple[str, ...] = ()
    screening: Screening = Screening()
    notes: tuple[Note, ...] = ()


def page_of(item: Passage | Evidence) -> str:
    """A page's title and its outlet or path."""
    return f"{shorten(item.title, 12)} ({host_of(item.url) or item.url})"


def cited_sources(evidence: Iterable[Evidence]) -> tuple[CitedSource, ...]:
    """A turn's evidence by page, in the order of first use."""
    pages: dict[str, list[Evidence]] = {}
    for item in dict.fromkeys(evidence):
        pages.setdefault(item.url, []).append(item)
    return tuple(
        CitedSource(
            title=items[0].title,
            url=url,
            description=items[0].heading or items[0].title,
            snippets=tuple(item.quote for item in items),
        )
        for url, items in pages.items()
    )


def as_note(item: Evidence) -> Note:
    """A quote that nobody has put into other words."""
    return Note(text=item.quote, evidence=(item,))


def with_evidence(
    sources: Sequence[Source], known: Sequence[Findings], evidence: Iterable[Evidence]
) -> list[Findings]:
    """For each source that was read, its findings and whatever else later stages took from it."""
    found: dict[str, list[Finding]] = {s.source_id: [] for s in sources if not s.error}
    for source in known:
        found[source.source_id].extend(source.findings)
    for item in evidence:
        if all(item.finding_id != other.finding_id for other in found[item.source_id]):
            found[item.source_id].append(Finding(**item.model_dump()))
    return [Findings(source_id=key, findings=tuple(items)) for key, items in found.items()]


@dataclass
class Dossier:
    asked: Intake
    library: Library
    questions: Sequence[str] = ()  # the sub-questions that a report answers
    screening: Screening = field(default_factory=Screening)
    findings: list[Findings] = field(default_factory=list)  # on those questions
    logs: list[Conversation] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    _passages_saved: int = 0
    _mapped: tuple[int, Repository] | None = None  # with the count of passages that it was made of

    @classmethod
    def load(cls, run: Run, settings: Settings, progress: Progress) -> "Dossier":
        """From a run's folder, with no source opened."""
        topic = run.record.topic
        asked = run.read("intake.json", Intake) or Intake(request=topic, topic=topic)
        sources = run.read("sources.json", list[Source]) or ()
        library = Library([asked.topic], sources, (), (), settings, progress)
        library.add((source_id, passage) for passage, source_id in run.material().items())
        stored = run.read("dossier.json", Stored) or Stored()
        dossier = cls(asked, library, stored.questions, stored.screening, run.findings())
        dossier.take(run.conversations(), stored.notes)
        return dossier

    def save(self, run: Run, cited: Iterable[Evidence] = ()) -> None:
        """Store what has been read, and what has been taken from each source."""
        library, notes = self.library, tuple(self.notes)
        run.write("sources.json", library.sources)
        if len(library.material) != self._passages_saved:
            run.write_material(library.material)
            self._passages_saved = len(library.material)
        run.write_findings(
            with_evidence(library.sources, self.findings, [*self.evidence(), *cited])
        )
        stored = Stored(questions=tuple(self.questions), screening=self.screening, notes=notes)
        run.write("dossier.json", stored)

    @property
    def subject(self) -> str:
        """For prompts: the request, and what it has been found to be about."""
        answers = (f"{d.question} {d.answer}" for d in self.asked.ambiguities if d.answer)
        return " — ".join(filter(None, [self.asked.request, *answers, self.screening.subject]))

    @cached_property
    def is_code(self) -> bool:
        """Whether the text is to be on a codebase. Pages that are found later don't change it."""
        return is_mostly_code(self.library.pages)

    @property
    def repository(self) -> Repository:
        if not self._mapped or self._mapped[0] != len(self.library.material):
            self._mapped = len(self.library.material), Repository(self.library.pages)
        return self._mapped[1]

    def arrow(self, source: str, target: str) -> Arrow | None:
        """An arrow of a diagram, if the code bears it out. It cites the places of both ends."""
        if not (found := self.repository.link(source, target)):
            return None
        link, symbol = found
        ends = [link.passage, self.repository.passages(symbol)[0]]
        cited = (self.library.quoted(end.url, end.text, end.line) for end in ends)
        return Arrow(
            source=source, target=target, label=link.relation, citations=tuple(filter(None, cited))
        )

    def take(self, logs: Sequence[Conversation], notes: Iterable[Note]) -> None:
        """Make these the run's dialogues. A cited quote that has no note stands for itself."""
        quoted = self.library.quoted
        grounded = [
            Note(
                text=note.text,
                evidence=tuple(quoted(e.url, e.quote, e.line) or e for e in note.evidence),
            )
            for note in notes
        ]
        self.logs, self.notes = list(logs), list(dict.fromkeys(grounded))
        self.note(self.cited_in(turn for log in logs for turn in log.turns))

    def exclude(self, urls: Collection[str]) -> None:
        """Do without these pages, and without all that was taken from them."""
        self.library.exclude(urls)
        self.notes = [n for n in self.notes if all(e.url not in urls for e in n.evidence)]
        best = tuple(url for url in self.screening.best if url not in urls)
        self.screening = self.screening.model_copy(update={"best": best})

    def note(self, evidence: Iterable[Evidence]) -> None:
        noted = set(self.evidence())
        self.notes += [as_note(item) for item in dict.fromkeys(evidence) if item not in noted]

    def cited_in(self, turns: Iterable[Turn]) -> list[Evidence]:
        found = (
            self.library.quoted(source.url, snippet)
            for turn in turns
            for source in turn.cited_sources
            for snippet in source.snippets
        )
        return list(dict.fromkeys(filter(None, found)))

    def evidence(self) -> list[Evidence]:
        return list(dict.fromkeys(item for note in self.notes for item in note.evidence))

    def notes_on(self, evidence: Sequence[Evidence], ids: Sequence[str] = ()) -> list[Note]:
        """The notes with these ids, and then notes for the evidence that those leave out."""
        by_id = {note.note_id: note for note in self.notes}
        notes = [by_id[key] for key in ids if key in by_id]
        rest = {*evidence} - {item for note in notes for item in note.evidence}
        notes += [note for note in self.notes if rest.issuperset(note.evidence)]
        noted = {item for note in notes for item in note.evidence}
        return [*notes, *(as_note(item) for item in evidence if item not in noted)]

    def notes_for(self, section: PlannedSection) -> list[Note]:
        return self.notes_on(section.evidence, section.note_ids)

    def claim(
        self, text: str, evidence: Sequence[Evidence], heading: str = "", follows: str = ""
    ) -> Claim:
        """A sentence as the gate reads it: where it stands, and its quotes where they stand."""
        spans = re.findall("`([^`]+)`", text) if self.is_code else []
        names = self.repository.names if spans else ()
        defined = [item.heading for item in evidence if item.heading and is_parsed(item.url)]
        digits = set(_DIGITS.findall(" ".join(item.quote for item in evidence))) if spans else set()
        return Claim(
            # The judge rules on how names are put together, but no figure may come in this way.
            vouched=tuple(span for span in spans if digits.issuperset(_DIGITS.findall(span))),
            unknown=tuple(n for span in spans for n in NAME.findall(span) if n not in names),
            text=text,
            quotes=tuple(item.quote for item in evidence),
            known="\n".join(
                [self.asked.topic, *dict.fromkeys([*map(page_of, evidence), *defined])]
            ),
            surroundings=tuple(self._around(item, evidence) for item in evidence),
            heading=heading,
            follows=follows,
        )

    def _around(self, item: Evidence, cited: Sequence[Evidence]) -> Surroundings:
        page, before, after = self.library.pages.get(item.url, []), "", ""
        for at, passage in sorted(enumerate(page), key=lambda each: each[1].line != item.line):
            if item.quote in passage.text:
                before, _, after = passage.text.partition(item.quote)
                # The end of another definition tells nothing of this one.
                is_apart = not at or (is_parsed(item.url) and page[at - 1].heading != item.heading)
                before = before.strip() or ("" if is_apart else page[at - 1].text)
                break
        before = "".join(split_sentences(before[-600:])[-1:])
        after = "".join(split_sentences(after[:600])[:1])
        own = {other.quote for other in cited}
        # The lines before a piece of code are long, and its heading already says where it stands.
        is_code = item.kind == "code" and is_parsed(item.url)
        words = [] if before in own or is_code else before.split()
        room = 24 if OVERTAKEN in item.heading else 8
        heading = f"[{shorten(item.heading, room)}] " if item.heading not in item.title else ""
        return Surroundings(
            page=page_of(item),
            date=item.date,
            before=heading + "…" * (len(words) > BEFORE) + " ".join(words[-BEFORE:]),
            after="" if after in own else shorten(after, AFTER),
        )
