"""The part of a page's build that may need a model. It reads nothing from the checkout."""

import asyncio
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field
from pathlib import Path

from storm.core.errors import ModelError, StormError
from storm.core.plans import Intake
from storm.core.progress import Progress
from storm.core.records import Persona, Source, Usage, digest
from storm.core.settings import Settings
from storm.core.steps import Steps
from storm.core.tree import Article
from storm.lm.models import Backends, Models
from storm.pages.changes import Changes
from storm.pages.lock import FOUND, Seen, Sources
from storm.pages.material import Material
from storm.pages.remote import found_documents, seen_remotely
from storm.pages.revise import Reviser, Staff
from storm.retrieval.library import Library
from storm.retrieval.shelf import Shelf
from storm.runs.folder import Run
from storm.writing.dossier import Dossier
from storm.writing.removals import without_removed


@dataclass(frozen=True)
class Order:
    """A page to write or, given its `article` and the sources as it saw them, to revise."""

    topic: str
    settings: Settings
    material: Material
    article: Article | None = None
    before: Sources = field(default_factory=dict)


@dataclass
class Delivery:
    """A failure is delivered too, because the tokens that it spent still count."""

    article: Article | None = None
    personas: tuple[Persona, ...] = ()
    found: dict[str, Seen] | None = None  # the pages that a new article's searches read
    usage: Usage = field(default_factory=Usage)
    error: StormError | None = None


class PageProgress(Progress):
    """One page's events, passed on under its name."""

    def __init__(self, name: str, outer: Progress) -> None:
        super().__init__()
        self._name, self._outer = name, outer
        self.usage, self._stage = Usage(), ""
        self.on_tokens: Callable[[], None] = lambda: None

    def stage(self, name: str) -> None:
        self._stage = name
        self._outer.task(self._name, name)

    def note(self, text: str) -> None:
        self._outer.note(text)

    def task(self, name: str, text: str | None) -> None:
        if text is None or "%" in text:  # downloads, which all pages share
            self._outer.task(name, text)
        else:
            self._outer.task(self._name, f"{self._stage}, {name}: {text}")

    def tokens(self, calls: int, prompt: int, completion: int) -> None:
        self.usage = Usage(calls=calls, prompt_tokens=prompt, completion_tokens=completion)
        self.on_tokens()

    def warn(self, text: str) -> None:
        super().warn(text)
        self._outer.warn(f"{self._name}: {text}")

    def ask(self, question: str, choices: tuple[str, ...] = ()) -> str | None:
        return self._outer.ask(f"{self._name}: {question}", choices)


class Composer:
    """Writes pages with one model, and one index of each source that they share."""

    def __init__(self, backends: Backends) -> None:
        self._backends = backends
        self._shelves: dict[str, asyncio.Future[Shelf]] = {}

    async def __call__(self, order: Order, progress: PageProgress) -> Delivery:
        try:
            if order.article is None:
                return await self._write(order, progress)
            return await self._revise(order, order.article, progress)
        except StormError as error:
            return Delivery(usage=progress.usage, error=error)

    async def _shelf(self, source: Source, material: Material) -> Shelf:
        read = material.documents[source.uri]
        key = digest(source.uri, list(read))
        if key not in self._shelves:
            documents = read.values()
            self._shelves[key] = asyncio.ensure_future(
                asyncio.to_thread(Shelf.of_documents, source, documents)
            )
        shelf = copy(await self._shelves[key])
        shelf.source = shelf.source.model_copy(update={"source_id": source.source_id})
        return shelf

    async def _write(self, order: Order, progress: Progress) -> Delivery:
        from storm.job import Job, conduct

        named = order.material.named
        shelves = [await self._shelf(s, order.material) for s in named if not s.error]
        # A skipped source keeps its place in the inventory, and its id.
        shelves += [Shelf.of_documents(source, ()) for source in named if source.error]
        job = Job(order.topic, order.settings, shelves=shelves)
        result = await conduct(job, progress, self._backends)
        run, ids = Run(result.run_dir), {source.source_id for source in named}
        study = run.study()
        searched = (passage for passage, held_by in run.material().items() if held_by not in ids)
        return Delivery(
            article=study.article,
            personas=tuple(log.persona for log in study.conversations),
            found=await asyncio.to_thread(seen_remotely, found_documents(searched, run.steps)),
            usage=result.usage,
        )

    async def _revise(self, order: Order, article: Article, progress: Progress) -> Delivery:
        settings, material = order.settings, order.material
        progress.stage("updating")
        steps = Steps(Path(settings.runs_dir) / "updates")
        models = Models(settings, steps, self._backends, progress)

        async def hire() -> Staff:
            from storm.stages.program import load_program
            from storm.writing.gate import choose_gate

            models.preflight()
            authors = load_program(settings, progress).authors(settings, models, progress)
            return Staff(
                await authors.of("article", order.topic),
                await choose_gate(settings, models, steps, progress),
                dossier,
            )

        async def is_large() -> bool:
            return await models.size("article") == "large"

        ids = {source.uri: source.source_id for source in material.named}
        documents = {
            name: (ids.get(uri, FOUND), document)
            for uri, read in material.documents.items()
            for name, document in read.items()
        }
        changes = await asyncio.to_thread(Changes, article, order.before, material.seen, documents)
        library = Library([order.topic], material.named, (), (), settings, progress)
        library.add((held_by, p) for held_by, each in documents.values() for p in each.passages)
        dossier = Dossier(Intake(request=order.topic, topic=order.topic), library)
        revised = await Reviser(changes, dossier, is_large, hire).revise(article)
        if models.unusable:  # doing without the call would take a sentence off the page
            raise ModelError(
                "The model gave no usable reply for a part of the update. Run the command again, "
                "and if it fails again check that --model names a chat model."
            )
        fewer = without_removed(revised, library.material)
        if fewer is not revised and not await is_large():
            revised = fewer
        return Delivery(
            article=revised.model_copy(update={"sources": _inventory(revised, material)}),
            usage=sum(models.usage.values(), Usage()),
        )


def _inventory(article: Article, material: Material) -> tuple[Source, ...]:
    """The named sources, then the cited pages that searches found."""
    titles = {source.uri: source.title for source in article.sources}
    named = [s.model_copy(update={"title": titles.get(s.uri, s.title)}) for s in material.named]
    cited = {e.url: e.title for e in article.evidence() if e.url in material.seen.get(FOUND, ())}
    kept = [source for source in article.sources if not source.named and source.uri in cited]
    last = max((int(s.source_id.removeprefix("src-")) for s in [*named, *kept]), default=0)
    added = [
        Source(source_id=f"src-{n:03}", source_type="web", title=cited[url], uri=url, named=False)
        for n, url in enumerate((url for url in cited if url not in titles), last + 1)
    ]
    return (*named, *kept, *added)
