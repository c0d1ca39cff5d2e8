"""Bringing the stale pages up to date, side by side. One page's failure stops no other."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import AsyncExitStack, contextmanager
from pathlib import Path
from typing import Any

from storm.core.errors import StormError, UsageError
from storm.core.paths import remove_folder, write_atomic
from storm.core.progress import Progress
from storm.core.records import Usage
from storm.core.tree import Article, Study
from storm.lm.backends import Backends
from storm.pages import edits, publish
from storm.pages.carried import folder_of
from storm.pages.commits import Commits
from storm.pages.compose import Composer, Delivery, Order, PageProgress
from storm.pages.config import Page
from storm.pages.gather import Reader
from storm.pages.lock import FOUND, Kind, Lock, Written, read_lock, stored, write_lock
from storm.pages.material import Material
from storm.pages.plan import Plan
from storm.pages.report import conflicts, facts
from storm.render.formats import preflight, template_kind, write_formats
from storm.runs.folder import Run

PAGES_AT_ONCE = 8

Compose = Callable[[Order, PageProgress], Awaitable[Delivery]]


async def build(plan: Plan, progress: Progress, cluster: str | None, allow_commands: bool) -> None:
    """Build what `plan` found stale, and record in it what became of each page."""
    for page in plan.stale:
        preflight(page.settings)
    async with AsyncExitStack() as stack:
        compose: Compose
        if cluster:
            from storm.pages.cluster import connect

            compose, width = await stack.enter_async_context(connect(cluster, plan, allow_commands))
        else:
            backends = await stack.enter_async_context(Backends(plan.project.settings, progress))
            compose, width = Composer(backends), PAGES_AT_ONCE
        builder = _Builder(plan, compose, width, progress)
        progress.stage("build")
        await asyncio.gather(*map(builder.page, plan.stale))
    if plan.project.index and plan.is_stale(plan.project.index):
        builder.index(plan.project.index)


@contextmanager
def _working_on(output: str, runs_dir: str) -> Iterator[Path]:
    """The page's working folder, which git ignores, locked against a second process."""
    folder = folder_of(output, runs_dir)
    with Run(folder).locked():
        write_atomic(folder / ".gitignore", b"*\n")
        yield folder


def _context(page: Page, related: Sequence[Page]) -> str:
    """What the Author is told of the reader, and of the page's share of the subject."""
    told = [page.settings.context, f"This page holds: {page.about}" * bool(page.about)]
    if related:
        told.append(f"Left to other pages: {'; '.join(other.topic for other in related)}.")
    return " ".join(filter(None, told))


class _Builder:
    def __init__(self, plan: Plan, compose: Compose, width: int, progress: Progress) -> None:
        self._plan, self._compose, self._progress = plan, compose, progress
        self._reader, self._slots = Reader(plan.freshness.checkout), asyncio.Semaphore(width)
        self._commits = Commits()
        self._at_work: set[PageProgress] = set()

    def _show_tokens(self) -> None:
        done = (report.usage for report in self._plan.reports.values())
        spent = sum([*done, *(each.usage for each in self._at_work)], Usage())
        self._progress.tokens(spent.calls, spent.prompt_tokens, spent.completion_tokens)

    def _record(self, output: str, **values: Any) -> None:
        self._plan.reports[output] = self._plan.reports[output].model_copy(update=values)

    def _last_lock(self, output: str, kind: type[Kind]) -> Kind | None:
        try:
            lock = read_lock(output, kind)
        except UsageError:
            if self._plan.force:
                return None
            raise
        if lock is None and not self._plan.force:
            publish.require_ours(output)
        return lock

    def _write(
        self, output: str, text: str, old: Written | None, new: Written, progress: Progress
    ) -> None:
        """The order lets the next build finish what a kill between the two files left undone."""
        if old is None and not Path(output).exists():
            write_lock(output, new)
        runs_dir, force = self._plan.project.settings.runs_dir, self._plan.force
        base = old.lines if old else ()
        changed = publish.write_page(output, text, base, force, runs_dir, progress)
        if new != old:
            write_lock(output, new)
        state = "built" if force or old is None else "updated" if changed else "unchanged"
        self._record(output, state=state)

    def index(self, output: str) -> None:
        progress = PageProgress(output, self._progress)
        text = publish.render_index(self._plan.project, output)
        try:
            with _working_on(output, self._plan.project.settings.runs_dir):
                old = self._last_lock(output, Written)
                self._write(output, text, old, Written(lines=edits.fingerprints(text)), progress)
        except StormError as error:
            self._plan.fail(self._plan.reports[output], error)
        self._record(output, warnings=tuple(progress.warnings))

    async def page(self, page: Page) -> None:
        progress = PageProgress(page.output, self._progress)
        async with self._slots:
            try:
                progress.stage("reading")
                with _working_on(page.output, page.settings.runs_dir) as folder:
                    await self._page(page, folder, progress)
            except StormError as error:
                self._plan.fail(self._plan.reports[page.output], error)
            self._progress.task(page.output, None)
        self._record(page.output, warnings=tuple(sorted(progress.warnings)))
        self._show_tokens()

    async def _page(self, page: Page, folder: Path, progress: PageProgress) -> None:
        freshness, old = self._plan.freshness, self._last_lock(page.output, Lock)
        reusable = old and not self._plan.force and old.research == freshness.research(page)
        kept = old if reusable else None
        before = kept.tree(page.output) if kept else None
        unfinished = folder / "forced"  # so that --force, once interrupted, resumes
        if self._plan.force and not unfinished.exists():
            remove_folder(folder / "work")
            write_atomic(unfinished, b"")

        if kept and not any(freshness.source_changes(page, kept)):
            material = Material(seen=kept.sources, keyword=kept.keyword, checked=kept.checked)
            delivery = Delivery(article=before)
        else:
            material = await self._reader.gather(page, kept, progress)
            own = {"runs_dir": str(folder / "work"), "formats": ()}
            own["template"] = template_kind(page.settings.template)
            own["context"] = _context(page, self._plan.project.related(page))
            settings = page.settings.model_copy(update=own)
            order = Order(page.topic, settings, material, before, kept.sources if kept else {})
            progress.on_tokens = self._show_tokens
            self._at_work.add(progress)
            delivery = await self._compose(order, progress)
            self._at_work.remove(progress)
        self._record(page.output, usage=self._plan.reports[page.output].usage + delivery.usage)
        if not (article := delivery.article):
            raise delivery.error or StormError("No article came back.")
        unfinished.unlink(missing_ok=True)
        publish.check_gates(page, article, before)
        if before:  # the lock keeps the record of the research, not of each update
            article = article.model_copy(update={"dropped": before.dropped})
        if delivery.found is not None and page.searches:
            material.seen[FOUND] = delivery.found
        await self._reader.follow(page, material, {item.url for item in article.evidence()})

        lock, text = self._rendered(page, article, before, kept, material)
        lock = lock.model_copy(update={"personas": kept.personas if kept else delivery.personas})
        self._write(page.output, text, old, lock, progress)
        previous = old.tree(page.output) if old and not self._plan.force else None
        self._record(
            page.output, facts=tuple(facts(previous, article)), conflicts=conflicts(article)
        )
        if formats := page.settings.formats:
            study = Study(article=article)
            await asyncio.to_thread(write_formats, study, folder, formats, page.settings, progress)

    def _pinned(
        self, page: Page, article: Article, kept: Lock | None, material: Material
    ) -> dict[str, str]:
        """A file's links stay at their commit until the file changes."""
        cited = {item.url for item in article.evidence() if item.last_line}
        now = {name: seen for files in material.seen.values() for name, seen in files.items()}
        same = {
            name: kept.commits[name]
            for files in (kept.sources.values() if kept else ())
            for name, seen in files.items()
            if kept and kept.commits and name in kept.commits.keys() & cited
            if name in now and now[name].hash == seen.hash
        }
        return self._commits.of(page.rules.base_url, cited) | same

    def _rendered(
        self,
        page: Page,
        article: Article,
        before: Article | None,
        kept: Lock | None,
        material: Material,
    ) -> tuple[Lock, str]:
        freshness = self._plan.freshness
        numbers = publish.numbered(before, article, kept.numbers if kept else {})
        links = freshness.links(page, (sentence.text for sentence in article.sentences()))
        commits = self._pinned(page, article, kept, material)
        related = self._plan.project.related(page)
        text = publish.render(page, article, numbers, links, related, commits)
        lock = Lock(
            lines=edits.fingerprints(text),
            research=freshness.research(page),
            layout=freshness.layout(page),
            links=links,
            sources=material.seen,
            keyword=material.keyword,
            checked=material.checked,
            commits=commits or None,
            personas=(),
            numbers=numbers,
            article=stored(article),
        )
        return lock, text
