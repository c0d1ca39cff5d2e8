"""A build that stops for an agent's replies goes on in later calls, and reports as one."""

from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from storm.core.errors import RepliesNeeded
from storm.core.paths import write_atomic
from storm.core.slug import slug
from storm.pages.plan import Plan
from storm.pages.report import PageReport

_DONE = ("built", "updated", "unchanged")


def folder_of(output: str, runs_dir: str) -> Path:
    """Where a page is worked on."""
    return Path(runs_dir, "pages", slug(output))


def _files(plan: Plan) -> dict[str, Path]:
    folders = {page.output: page.settings.runs_dir for page in plan.project.pages}
    usual = plan.project.settings.runs_dir
    return {
        output: folder_of(output, folders.get(output, usual)) / "unreported.json"
        for output in plan.reports
    }


def resume(plan: Plan) -> None:
    """Take up what the earlier calls of this build did and spent."""
    for output, file in _files(plan).items():
        with suppress(OSError, ValidationError):  # at worst the summary lacks it
            earlier, now = PageReport.model_validate_json(file.read_bytes()), plan.reports[output]
            # --force must not start again on a page that it has just finished.
            was_forced = plan.force and earlier.reasons == now.reasons
            is_done = earlier.state in _DONE and (now.state == "fresh" or was_forced)
            spent = {"usage": earlier.usage}
            plan.reports[output] = earlier if is_done else now.model_copy(update=spent)


def suspend_or_close(plan: Plan) -> None:
    """Raises `RepliesNeeded`, with every page's calls, if any page waits."""
    stops = [error for error in plan.errors.values() if isinstance(error, RepliesNeeded)]
    for output, file in _files(plan).items():
        if not stops:
            file.unlink(missing_ok=True)
        elif plan.reports[output].state != "fresh" and file.parent.is_dir():
            write_atomic(file, plan.reports[output].model_dump_json().encode())
    if stops:
        raise RepliesNeeded(call for stop in stops for call in stop.calls)
