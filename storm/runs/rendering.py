"""A run's formats: which ones its user wants, and making them again without a model."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from storm.core.errors import StormError
from storm.core.names import Format
from storm.core.paths import write_atomic
from storm.core.progress import Progress
from storm.core.records import digest
from storm.core.settings import Settings
from storm.core.tree import Article, Study
from storm.render.formats import preflight, template_kind, write_formats
from storm.render.links import from_folder, local_path
from storm.render.markdown import render_markdown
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


def know_own_article(run: Run) -> None:
    """A run of format 1 has no hash of `article.md`, so take that of what its tree renders as."""
    if run.record.rendered is None and (run.folder / "article.md").is_file():
        with suppress(StormError):  # then the file counts as edited, and is kept
            article, template = run.study().article, run.record.settings.get("template", "article")
            run.record.rendered = digest(
                render_markdown(article, template, link=from_folder(run.folder))
            )


def write_article(
    run: Run, study: Study, settings: Settings, progress: Progress
) -> dict[Format, Path]:
    """Every format. An `article.md` that was edited by hand is kept beside the new one."""

    def keep_edits(path: Path) -> None:
        data = path.read_bytes()
        if (version := digest(data.decode(errors="replace"))) != run.record.rendered:
            copy = path.with_name(f"{path.name}.{version[:6]}.bak")
            write_atomic(copy, data)
            progress.warn(f"{path} was edited by hand and is written anew. Your version is {copy}.")

    files = write_formats(study, run.folder, settings.formats, settings, progress, keep_edits)
    run.record.rendered = digest(files["md"].read_bytes().decode())
    run.save()
    return files


def render(run: Run, flags: Mapping[str, object], progress: Progress) -> dict[Format, Path]:
    """Write the stored article in the formats that `flags` name, or else in the run's own."""
    settings = run.settings(("template", "formats", "slides_theme"), flags)
    with run.locked():
        study = run.study()
        settings = with_formats(settings, run, progress)
        preflight(settings)
        know_own_article(run)
        _warn_of_broken_links(study.article, progress)
        files = write_article(run, study, settings, progress)
        if run.states()["article"] == "done":
            run.record.errors.pop("render", None)
            run.mark("render", "done")
        else:
            progress.warn(
                "This article is from before the run's last change. Its `storm research` command "
                "brings it up to date."
            )
    return files
