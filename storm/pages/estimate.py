"""What a build would do to each page, and about what that would cost."""

from pathlib import Path
from typing import Literal

from storm.core.errors import StormError
from storm.core.records import Record
from storm.estimate import Estimate, Spending, estimate
from storm.job import Job
from storm.pages.config import Page
from storm.pages.lock import Lock, read_lock
from storm.pages.plan import Plan

# An update is counted as if it touched every sentence, so it mostly costs far less.
Work = Literal["none", "render", "update", "research"]


class PageEstimate(Estimate):
    output: str
    state: str  # fresh, stale or failed
    reasons: tuple[str, ...] = ()
    error: str | None = None
    work: Work = "none"


class BuildEstimate(Record):
    pages: tuple[PageEstimate, ...]
    spending: Spending


def _work(plan: Plan, page: Page) -> Work:
    lock = None if plan.force else read_lock(page.output, Lock)
    if lock is None or lock.research != plan.freshness.research(page):
        return "research"
    return "update" if any(plan.freshness.source_changes(page, lock)) else "render"


async def estimate_build(plan: Plan) -> BuildEstimate:
    """A page that could not be built is recorded in `plan` as failed."""
    works: dict[str, Work] = {}
    estimates: dict[str, Estimate] = {}
    outputs = [Path(output) for output in plan.project.outputs]
    for page in plan.stale:
        job = Job(page.topic, page.settings, exclude=outputs)
        try:
            work = works[page.output] = _work(plan, page)
            if work != "render":
                whole = work == "research"
                estimates[page.output] = await (
                    estimate(job) if whole else estimate(job, ["article"])
                )
        except StormError as error:
            plan.fail(plan.reports[page.output], error)
    pages = tuple(
        PageEstimate(
            **dict(estimates.get(output, Estimate())),
            **report.model_dump(include={"output", "state", "reasons", "error"}),
            work=works.get(output, "render") if report.state == "stale" else "none",
        )
        for output, report in plan.reports.items()
    )
    return BuildEstimate(pages=pages, spending=Spending.total([page.spending for page in pages]))
