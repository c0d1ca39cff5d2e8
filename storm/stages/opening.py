"""Opening what a run may read: the named sources in parallel, then memory, vault and web."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Sequence
from pathlib import Path

from storm.core.errors import SourceError, UsageError
from storm.core.progress import Progress
from storm.core.records import Source
from storm.core.settings import Settings
from storm.knowledge import open_knowledge
from storm.retrieval.library import Library
from storm.retrieval.shelf import Shelf, open_shelf
from storm.retrieval.web import web_retrievers
from storm.runs.folder import Run
from storm.sources.fetch import Fetcher
from storm.sources.named import name_sources
from storm.workflows import scope
from storm.workflows.file import Phase

Opener = Callable[[Source], Awaitable[Shelf]]

RETRIES = 2  # off a terminal
PAUSE = 1  # second, before any retry but the first


def within_limit(
    uris: Sequence[str], shown: Sequence[str], limit: int, progress: Progress
) -> list[str]:
    """The sources, less those that the user drops to get down to `max_sources`."""
    kept = dict(enumerate(uris, 1))
    while (excess := len(kept) - limit) > 0:
        listing = "\n".join(f"{number:3}. {shown[number - 1]}" for number in kept)
        answer = progress.ask(f"{listing}\nThat is {excess} too many. Numbers of those to drop")
        if not answer:
            raise UsageError(
                f"{len(kept)} sources are more than the limit of {limit}. Drop some, name their "
                "folder as one source, or raise max_sources."
            )
        for number in answer.replace(",", " ").split():
            kept.pop(int(number) if number.isdecimal() else 0, None)
    return list(kept.values())


async def read_all(
    sources: Sequence[Source], opener: Opener, settings: Settings, progress: Progress
) -> tuple[list[Source], list[Shelf]]:
    """Every source, the skipped ones with their error, and the shelves of the others."""

    async def attempt(source: Source) -> Shelf | SourceError:
        progress.task(source.source_id, f"reading {source.uri}")
        try:
            return await opener(source)
        except SourceError as error:
            return error
        finally:
            progress.task(source.source_id, None)

    listed, shelves = [], []
    for source, result in zip(sources, await asyncio.gather(*map(attempt, sources)), strict=True):
        tries = 0
        while isinstance(result, SourceError):
            failure = f"{source.source_id} ({source.uri}): {result}"
            choice = settings.on_error or progress.ask(failure, ("retry", "skip", "abort"))
            if choice == "abort" or (settings.on_error == "retry" and tries == RETRIES):
                raise SourceError(f"{failure} To go on without it, use --on-error skip.")
            if choice != "retry":
                progress.warn(f"Skipped {failure}")
                listed.append(source.model_copy(update={"error": str(result)}))
                break
            await asyncio.sleep(PAUSE if tries else 0)
            tries += 1
            result = await attempt(source)
        else:
            listed.append(result.source)
            shelves.append(result)
    return listed, shelves


class Sources:
    def __init__(
        self,
        settings: Settings,
        run: Run,
        fetcher: Fetcher,
        progress: Progress,
        exclude: Collection[Path] = (),
        shelves: Sequence[Shelf] | None = None,
    ) -> None:
        """`exclude` are files that are never sources. `shelves` are sources already open."""
        self._settings, self._run, self._fetcher, self._progress = settings, run, fetcher, progress
        self._exclude = [*exclude, run.folder]
        self._named = None if shelves is None else ([s.source for s in shelves], list(shelves))

    async def named(self) -> tuple[list[Source], list[Shelf]]:
        settings, steps, progress = self._settings, self._run.steps, self._progress
        if self._named is None:
            sources = name_sources(settings.sources, settings)
            uris = dict(zip(sources, settings.sources, strict=True))

            async def opener(source: Source) -> Shelf:
                return await open_shelf(
                    source, uris[source], settings, steps, self._fetcher, progress, self._exclude
                )

            self._named = await read_all(sources, opener, settings, progress)
        return self._named

    async def library(self, topics: Sequence[str], phases: Sequence[Phase] = ()) -> Library:
        """The sources in retrieval order, surveyed: memory, vault, supplied sources, web."""
        settings, run, progress = self._settings, self._run, self._progress
        sources, shelves = await self.named()
        own = await open_knowledge(settings, run.key, progress)
        for number, shelf in enumerate(own, len(sources) + 1):
            shelf.source = shelf.source.model_copy(update={"source_id": f"src-{number:03}"})
        web = web_retrievers(settings, run.steps, self._fetcher, progress)
        listed = [*sources, *(shelf.source for shelf in own)]
        run.write("sources.json", listed)
        if sources and not (shelves or own or web):
            raise SourceError(
                f"No source could be read. {' '.join(s.error or '' for s in sources)}"
            )
        library = Library(topics, listed, [*own, *shelves], web, settings, progress)
        await library.survey(with_web=not (phases and all(phase.is_scoped for phase in phases)))
        for phase in phases:
            scope.source_ids(phase, library)  # to refuse it before any phase has run
        return library

    async def library_of(self, phase: Phase, whole: Library) -> Library:
        """What one phase of a workflow may read."""
        if not phase.is_scoped:
            return await whole.part(phase.focus, None, None)
        web = []
        if phase.domains and whole.uses_web:
            within = scope.settings_for(phase, self._settings)
            web = web_retrievers(within, self._run.steps, self._fetcher, self._progress)
        return await whole.part(phase.focus, scope.source_ids(phase, whole), web)
