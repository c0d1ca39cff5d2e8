"""Making a version the run's article, in each format that the run has."""

from collections.abc import Mapping
from typing import get_args

from storm.core.errors import StormError, UsageError
from storm.core.names import Format
from storm.core.progress import Progress
from storm.core.records import Usage
from storm.core.settings import Settings
from storm.followups import diff
from storm.followups.results import Revision
from storm.knowledge import keep
from storm.runs.folder import Run
from storm.runs.history import History
from storm.runs.rendering import know_own_article, write_article


def published(
    run: Run, settings: Settings, progress: Progress, message: str, usage: Usage
) -> Revision:
    """The current version as the run's files, and how it differs from the one that they showed."""
    history = History(run)
    article, before, files = history.article(), history.article(history.leaving), {}
    if history.leaving:
        know_own_article(run)
        run.write("article.json", article)
        formats = [name for name in get_args(Format) if (run.folder / f"article.{name}").exists()]
        settings = settings.model_copy(update={"formats": (*settings.formats, *formats)})
        files = write_article(run, run.study(), settings, progress)
        try:
            keep(article, settings, run.key, progress)
        except StormError as error:  # the revision itself is made, and must be reported
            progress.warn(f"The vault and memory still hold the earlier version. {error}")
        history.settle()
    found = diff.changes(before, article)
    return Revision(
        changed=article != before,
        message=f"{message} {diff.summary(found)}" if found else message,
        diff=diff.as_text(found),
        version=history.current.number,
        article=run.folder / "article.md",
        files=files,
        usage=usage,
        warnings=tuple(progress.warnings),
    )


def restore(
    run: Run, number: int | None, flags: Mapping[str, object], progress: Progress
) -> Revision:
    """Go to a version, or with none to the one that the current one was made from."""
    with run.locked():
        history = History(run)
        if (left := history.leaving) and number is None and left.parent == history.current.number:
            number = left.parent
        if number is None and (number := history.current.parent) is None:
            raise UsageError(
                f"There is nothing to undo: {run.folder} holds the article as `research` wrote it."
            )
        history.go_to(history.version(number))
        message = f"Now at version {number} of {len(history.versions)}."
        return published(run, run.own_settings(flags), progress, message, Usage())
