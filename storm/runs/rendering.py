"""A run's formats: which ones its user wants, and making them again without a model."""

from collections.abc import Mapping
from pathlib import Path

from storm.core.names import Format
from storm.core.progress import Progress
from storm.core.settings import Settings
from storm.core.tree import Article
from storm.render.formats import preflight, template_kind, write_formats
from storm.render.links import local_path
from storm.runs.folder import Run

CHOICES: dict[str, tuple[Format, ...]] = {
    "markdown": ("md",),
    "slides": ("pptx",),
    "both": ("md", "pptx"),
}


def with_formats(settings: Settings, run: Run, progress: Progress) -> Settings:
    """Where a report has no format set, ask for one. The run remembers the answer."""
    if settings.formats or template_kind(settings.template) != "report":
        return settings
    answer = run.steps.get("render", "formats") or progress.ask(
        "How do you want the report?", tuple(CHOICES)
    )
    if answer not in CHOICES:
        return settings
    settings = settings.model_copy(update={"formats": CHOICES[answer]})
    preflight(settings)
    run.steps.put("render", "formats", answer)
    return settings


def _warn_of_broken_links(article: Article, progress: Progress) -> None:
    """Files are cited by their path from the folder in which the research ran."""
    paths = (local_path(item.url) for item in article.evidence())
    if missing := next((path for path in paths if path and not path.exists()), None):
        progress.warn(
            f"The article cites {missing}, which isn't there, so links to it are broken. Run "
            "`storm render` in the folder in which you ran `storm research`."
        )


def render(run: Run, flags: Mapping[str, object], progress: Progress) -> dict[Format, Path]:
    """Write the stored article in the formats that `flags` name, or else in the run's own."""
    settings = run.settings(("template", "formats", "slides_theme"), flags)
    with run.locked():
        study = run.study()
        settings = with_formats(settings, run, progress)
        preflight(settings)
        _warn_of_broken_links(study.article, progress)
        files = write_formats(study, run.folder, settings.formats, settings, progress)
        if run.states()["article"] == "done":
            run.record.errors.pop("render", None)
            run.mark("render", "done")
        else:
            progress.warn(
                "This article is from before the run's last change. Its `storm research` command "
                "brings it up to date."
            )
    return files
