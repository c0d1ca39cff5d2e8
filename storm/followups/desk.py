"""A finished run, locked and opened for one follow-up."""

from collections import Counter
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass

from storm.core.consent import require_may_reach
from storm.core.errors import SourceError, StormError, UsageError
from storm.core.hygiene import clean
from storm.core.progress import Progress
from storm.core.records import Document, Note, Passage, Persona, Source, Usage
from storm.core.settings import Settings
from storm.core.words import words
from storm.lm.models import Backends, Models
from storm.retrieval.index import Index
from storm.retrieval.library import SURVEYED
from storm.retrieval.protocol import WebRetriever
from storm.retrieval.shelf import Shelf, open_shelf
from storm.retrieval.web import web_retrievers
from storm.runs.folder import Run
from storm.runs.history import History
from storm.runs.questions import PAGES, LaterPages, later_pages
from storm.sources.fetch import Fetcher
from storm.stages.journal import Journal
from storm.stages.program import Program, load_program
from storm.writing.author import Author
from storm.writing.authors import Authors
from storm.writing.dossier import Dialogue, Dossier
from storm.writing.gate import Gate, choose_gate

LONGEST = 2000  # characters of a question or an instruction
READER = Persona(name="Reader", perspective="Asks about the finished article.", rationale="")


def tidy(text: str, what: str) -> str:
    text = " ".join(clean(text).split())
    if not words(text):
        raise UsageError(f"The {what} is empty. Put it in words.")
    if len(text) > LONGEST:
        raise UsageError(f"The {what} is longer than {LONGEST:,} characters. Shorten it.")
    return text


def nearest(texts: Sequence[str], queries: Sequence[str], limit: int) -> list[int]:
    """The places of the texts that each query finds."""
    index = Index()
    passages = (Passage(text=text, url="", title="", line=at) for at, text in enumerate(texts))
    with index.writing():
        index.put("", Document(url="", title="", passages=tuple(passages)))
    return list(dict.fromkeys(hit.line or 0 for q in queries for hit in index.search(q, limit)))


@dataclass
class Desk:
    run: Run
    request: str
    history: History
    dossier: Dossier
    program: Program
    authors: Authors
    author: Author
    gate: Gate

    @property
    def usage(self) -> Usage:
        return sum(self.authors.models.usage.values(), Usage())

    async def research(self, questions: Sequence[str]) -> list[Note]:
        """One more turn of dialogue for each question, and the notes that it brings."""
        dialogues = [Dialogue(READER, [question], improvises=False) for question in questions]
        if dialogues:
            author = await self.authors.of("dialogues", self.dossier.asked.topic)
            await author.interview(self.dossier, dialogues, 1)
            self.authors.progress.task(READER.name, None)
        return [note for dialogue in dialogues for note in dialogue.notes]

    def recall(self, queries: Sequence[str], limit: int) -> list[Note]:
        """The run's own notes that each query finds."""
        notes = self.dossier.notes
        return [notes[at] for at in nearest([note.text for note in notes], queries, limit)]

    def keep_pages(self, cited: Collection[str]) -> None:
        """Store what was read only now, so that each citation can be shown in its place."""
        library, first, kept = self.dossier.library, self.run.material(), later_pages(self.run)
        named = {source.source_id for source in library.sources if source.named}
        known = {*first, *(passage for found in kept.values() for _, passage in found)}
        if new := [
            (source_id if source_id in named else None, passage)
            for passage, source_id in library.material.items()
            if passage.url in cited and passage not in known
        ]:
            found = kept | {self.request: (*kept.get(self.request, ()), *new)}
            self.run.write(PAGES, LaterPages(found=found))


@asynccontextmanager
async def desk_at(
    run: Run, request: str, flags: Mapping[str, object], progress: Progress
) -> AsyncIterator[Desk]:
    """Nothing is stored but steps until the work is done, so that a stopped one resumes."""
    settings = run.own_settings(flags)
    async with Backends(settings, progress) as backends, Fetcher(settings) as fetcher:
        with run.locked():
            history = History(run)
            history.article()  # refuses a run that has none
            models = Models(settings, run.steps, backends, progress)
            models.preflight()
            models.on_usage = Journal(run, progress, None).count
            program = load_program(settings, progress)
            authors = program.authors(settings, models, progress)
            dossier = Dossier.load(run, settings, progress)
            library = dossier.library
            library.search_in(
                await _partly_read(run, dossier, settings, fetcher, progress),
                _web(run, library.sources, settings, fetcher, progress),
            )
            # Without its own pages, a request that is repeated finds its stored steps again.
            for other, found in later_pages(run).items():
                library.add(found if other != request else ())
            dossier.exclude([*run.steering().excluded(), *history.current.excluded])
            author = await authors.of("article", dossier.asked.topic)
            gate = await choose_gate(settings, models, run.steps, progress)
            yield Desk(run, request, history, dossier, program, authors, author, gate)


async def _partly_read(
    run: Run, dossier: Dossier, settings: Settings, fetcher: Fetcher, progress: Progress
) -> list[Shelf]:
    """The sources too large for the run to hold. Of the others it has every word."""
    sizes, shelves = Counter(dossier.library.material.values()), []
    for source in dossier.library.sources:
        if sizes[source.source_id] > SURVEYED // 2:
            try:
                shelves.append(
                    await open_shelf(
                        source, source.uri, settings, run.steps, fetcher, progress, [run.folder]
                    )
                )
            except StormError as error:
                progress.warn(f"Only what the run has read of {source.uri} is searched. {error}")
    return shelves


def _web(
    run: Run, sources: Sequence[Source], settings: Settings, fetcher: Fetcher, progress: Progress
) -> list[WebRetriever]:
    """A run that kept off the web, as one with private sources does, stays off it."""
    if not (settings.retrievers or any(s.source_type == "web" and not s.named for s in sources)):
        return []
    if "searxng" in settings.retrievers and (url := settings.searxng_url):
        origin = "`searxng_url` in storm.toml or a stored run"
        require_may_reach(url, "your searches", origin, progress, variable="STORM_SEARXNG_URL")
    return [_Dispensable(each) for each in web_retrievers(settings, run.steps, fetcher, progress)]


class _Dispensable:
    """Without the search's key, a follow-up warns and makes do with what the run has read."""

    def __init__(self, search: WebRetriever) -> None:
        self.name, self._search = search.name, search

    @property
    def failure(self) -> SourceError | None:
        return self._search.failure

    async def search(self, query: str, limit: int) -> list[Passage]:
        try:
            return await self._search.search(query, limit)
        except UsageError as error:
            raise SourceError(str(error)) from error
