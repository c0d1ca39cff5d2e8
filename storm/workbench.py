"""What the pipeline works with in one run: its folder, models, sources and checker."""

import asyncio
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from storm.core import extras
from storm.core.errors import ModelError, SourceError, StormError
from storm.core.names import STAGES, Format, Stage
from storm.core.persona_files import load_persona
from storm.core.plans import Findings, Intake
from storm.core.progress import Progress
from storm.core.records import Evidence, Source, Usage
from storm.core.settings import Settings
from storm.core.tree import Article
from storm.evidence.candidates import Candidate, Embed
from storm.evidence.checker import choose_checker
from storm.evidence.notes import shorten
from storm.handover import collect
from storm.knowledge import keep, open_knowledge
from storm.lm.models import Backends, Models
from storm.render.formats import template_kind, write_formats
from storm.retrieval.library import Library
from storm.retrieval.shelf import Shelf, open_shelf
from storm.retrieval.web import web_retrievers
from storm.runs.folder import Run, State
from storm.sources.fetch import Fetcher
from storm.sources.named import name_sources
from storm.stages import ingest, intake
from storm.stages.brief import Brief
from storm.stages.credits import credited
from storm.stages.program import Program
from storm.workflows import scope
from storm.workflows.file import Phase

T = TypeVar("T")


@dataclass(frozen=True)
class Job:
    """`topic` is None where it is to be worked out from the sources."""

    topic: str | None
    settings: Settings
    until: Stage | None = None
    redo: Stage | None = None
    exclude: Collection[Path] = ()  # files that are never sources
    shelves: Sequence[Shelf] | None = None  # the named sources, where they are open already
    asks_format: bool = False  # whether a report with no format set may ask for one
    phases: Sequence[Phase] = ()  # `conduct` reads them from the workflow


class Reached(Exception):
    """The stage that `--until` names has ended."""


class Workbench:
    def __init__(
        self, job: Job, run: Run, backends: Backends, fetcher: Fetcher, progress: Progress
    ) -> None:
        """Refuses wrong settings, and neither contacts nor loads anything."""
        self.job, self.run, self.settings, self.progress = job, run, job.settings, progress
        self._fetcher = fetcher
        self.models = Models(self.settings, run.steps, backends, progress)
        self.models.preflight()
        self.checker = choose_checker(self.settings, self.models, run.steps, progress)
        self.program = Program(self.settings.program)
        self.chosen_personas = [load_persona(name) for name in self.settings.personas]
        self.is_report = template_kind(self.settings.template) == "report"
        self.files: dict[Format, Path] = {}
        self.notes: list[Path] = []  # written to the vault
        self._sources: tuple[list[Source], list[Shelf]] | None = None
        self._library: Library | None = None
        self._recorded = 0
        self._before: Usage | None = None  # what earlier invocations spent

    def brief(self, topic: str) -> Brief:
        return Brief(topic, self.settings, self.models, self.progress)

    @contextmanager
    def stage(self, name: Stage) -> Iterator[None]:
        self.progress.stage(name)
        if self.run.is_collected(name):
            self.progress.note(f"The {name} stage was collected. --redo {name} hands it to storm.")
        self._mark(name, "running")
        try:
            yield
        except BaseException as error:
            if isinstance(error, StormError):
                self.run.record.errors[name] = str(error)
            with suppress(StormError):  # a full disk must not hide the first error
                self._mark(name, "failed" if isinstance(error, Exception) else "interrupted")
            raise
        self._mark(name, "done")
        if name == self.job.until:
            raise Reached

    def _mark(self, stage: Stage, state: State) -> None:
        record = self.run.record
        self._before = self._before or record.usage
        record.usage = sum(self.models.usage.values(), self._before)
        record.warnings = sorted(self.progress.warnings)
        self.run.mark(stage, state)

    async def given(self, stage: Stage, kind: type[T]) -> T | None:
        """What `storm collect` was given for this stage."""
        if self._library is None:
            return self.run.collected(stage, kind)
        return await collect.collected(self.run, stage, kind, self._library)

    async def request(self) -> str:
        """The topic, which without one from the user is what the sources have in common."""
        if self.job.topic:
            return self.job.topic
        openings = [
            f"- {passage.title}: {shorten(passage.text, 25)}"
            for shelf in (await self._read_sources())[1]
            for document in shelf.documents()[:4]
            for passage in document.passages[:1]
        ]
        return await self.program.intake.topic_of(self.brief(""), openings[:12])

    def clarify(self, asked: Intake) -> Intake:
        """Put the blocking ambiguities to the user, who is asked each only once."""
        key = ["answers", asked]
        answers = self.settings.answers or self.run.steps.get("intake", key) or ()
        asked = intake.clarified(asked, answers, self.progress)
        self.run.steps.put(
            "intake", key, [d.answer for d in asked.ambiguities if d.answer is not None]
        )
        self.run.write("intake.json", asked)
        intake.require_answers(asked, self.settings, str(self.run.folder / "intake.json"))
        return asked

    async def _read_sources(self) -> tuple[list[Source], list[Shelf]]:
        if self.job.shelves is not None:
            return [shelf.source for shelf in self.job.shelves], list(self.job.shelves)
        if self._sources is None:
            settings, sources = self.settings, name_sources(self.settings.sources, self.settings)
            uris = dict(zip(sources, settings.sources, strict=True))
            exclude = [*self.job.exclude, self.run.folder]

            async def opener(source: Source) -> Shelf:
                return await open_shelf(
                    source,
                    uris[source],
                    settings,
                    self.run.steps,
                    self._fetcher,
                    self.progress,
                    exclude,
                )

            self._sources = await ingest.read_all(sources, opener, settings, self.progress)
        return self._sources

    async def library(self, topics: Sequence[str]) -> Library:
        """The sources in retrieval order, surveyed: memory, vault, supplied sources, web."""
        sources, shelves = await self._read_sources()
        own = await open_knowledge(self.settings, self._key, self.progress)
        for number, shelf in enumerate(own, len(sources) + 1):
            shelf.source = shelf.source.model_copy(update={"source_id": f"src-{number:03}"})
        web = web_retrievers(self.settings, self.run.steps, self._fetcher, self.progress)
        listed = [*sources, *(shelf.source for shelf in own)]
        self.run.write("sources.json", listed)
        if sources and not (shelves or own or web):
            raise SourceError(
                f"No source could be read. {' '.join(s.error or '' for s in sources)}"
            )
        embed = await asyncio.to_thread(self._embedder)
        self._library = Library(
            topics, listed, [*own, *shelves], web, embed, self.settings, self.progress
        )
        phases = self.job.phases
        await self._library.survey(with_web=not (phases and all(p.is_scoped for p in phases)))
        for phase in phases:
            scope.source_ids(phase, self._library)  # to refuse it before any phase has run
        return self._library

    async def library_of(self, phase: Phase, whole: Library) -> Library:
        """What one phase of a workflow may read."""
        if not phase.is_scoped:
            return await whole.part(phase.focus, None, None)
        web = []
        if phase.domains and whole.uses_web:
            within = scope.settings_for(phase, self.settings)
            web = web_retrievers(within, self.run.steps, self._fetcher, self.progress)
        return await whole.part(phase.focus, scope.source_ids(phase, whole), web)

    async def findings(self, library: Library, questions: Sequence[str]) -> list[Findings]:
        return await self.given("ingest", list[Findings]) or ingest.findings(
            library.pool, library.sources, questions, self.settings.evidence_scale
        )

    @property
    def _key(self) -> str:
        return str(self.run.folder.resolve())

    def _embedder(self) -> Embed | None:
        wanted = self.settings.embeddings
        if wanted == "off" or (wanted == "auto" and not extras.installed("local")):
            return None
        extras.require("local", "Searching by meaning")
        from storm.retrieval import embeddings

        if not embeddings.is_cached():
            if wanted == "auto" and self.settings.self_hosted:
                return None
            embeddings.download(self.progress)
        return embeddings.embed

    def record(
        self, library: Library, findings: Sequence[Findings], evidence: Sequence[Evidence] = ()
    ) -> None:
        """Store what has been read, and what has been taken from each source."""
        self.run.write("sources.json", library.sources)
        if len(library.material) != self._recorded:
            self.run.write_material(library.material)
            self._recorded = len(library.material)
        self.run.write_findings(ingest.with_evidence(library.sources, findings, evidence))

    def require_evidence(self, library: Library, logged: Sequence[Candidate]) -> None:
        if self.models.unusable and not self.models.usable:
            raise ModelError(
                "The model gave no usable reply: each was a refusal, empty or unparsable. Check "
                "that --model names a chat model, then run the command again."
            )
        if not logged:
            raise StormError(
                f"Nothing was found on '{library.topics[0]}', so there is no article. "
                f"{library.searched()} Reword the topic, or name sources that cover it with -s."
                + " To search the web again, add --redo dialogues."
                * library.uses_web
            )

    def credited(self, article: Article, library: Library) -> Article:
        by_hand = [stage for stage in STAGES if self.run.is_collected(stage)]
        return credited(article, library.sources, self.settings, self.checker.name, by_hand)

    def render(self) -> None:
        study, settings = self.run.study(), self.settings
        self.files = write_formats(
            study, self.run.folder, settings.formats, settings, self.progress
        )
        self.notes = keep(study.article, settings, self._key, self.progress)
