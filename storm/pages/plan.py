"""What a build has to do. Working it out writes nothing and imports no model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from storm.core.errors import StormError
from storm.core.records import Usage
from storm.pages import edits
from storm.pages.config import LOCKS, Page, Project
from storm.pages.freshness import Freshness, absence
from storm.pages.lock import Lock, Written, lock_path, read_lock
from storm.pages.publish import render_index
from storm.pages.report import PageReport, Report


@dataclass
class Plan:
    """`reports` starts with each page fresh, stale or failed, and a build replaces the stale."""

    project: Project
    freshness: Freshness
    force: bool
    reports: dict[str, PageReport] = field(default_factory=dict)
    errors: dict[str, StormError] = field(default_factory=dict)

    def is_stale(self, output: str | None) -> bool:
        return output in self.reports and self.reports[output].state == "stale"

    @property
    def stale(self) -> list[Page]:
        return [page for page in self.project.pages if self.is_stale(page.output)]

    def fail(self, report: PageReport, error: StormError) -> None:
        self.errors[report.output] = error
        failed = report.model_copy(update={"state": "failed", "error": str(error)})
        self.reports[report.output] = failed

    def report(self) -> Report:
        pages = tuple(self.reports.values())
        warnings = [f"{page.output}: {text}" for page in pages for text in page.warnings]
        usage = sum((page.usage for page in pages), Usage())
        return Report(pages=pages, warnings=(*warnings, *self.orphans()), usage=usage)

    def orphans(self) -> Iterator[str]:
        for path in sorted({*LOCKS.rglob("*.json")} - {*map(lock_path, self.project.outputs)}):
            yield f"{path.as_posix()} belongs to no page in storm.toml. Delete it and its page."


def _index_reasons(project: Project, output: str) -> list[str]:
    if not (written := read_lock(output, Written)):
        return ["it has not been built"]
    if reasons := absence(output):
        return reasons
    same = written.lines == edits.fingerprints(render_index(project, output))
    return [] if same else ["the list of pages changed"]


def make_plan(project: Project, names: Sequence[str], shard: str | None, force: bool) -> Plan:
    pages, has_index = project.select(names, shard)
    plan = Plan(project, Freshness(project), force)
    for page in pages:
        plan.freshness.validate(page)
    by_output = {page.output: page for page in pages}
    for output in [*by_output, *([project.index] if project.index and has_index else [])]:
        try:
            if force:
                reasons = ["--force was given"]
            elif output in by_output:
                reasons = plan.freshness.reasons(by_output[output], read_lock(output, Lock))
            else:
                reasons = _index_reasons(project, output)
        except StormError as error:
            plan.fail(PageReport(output=output, state="failed"), error)
        else:
            plan.reports[output] = PageReport(
                output=output, state="stale" if reasons else "fresh", reasons=tuple(reasons)
            )
    return plan
