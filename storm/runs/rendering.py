"""A run's formats: which ones its user wants, and making them again without a model."""

from collections.abc import Mapping
from pathlib import Path

from storm.names import Format
from storm.progress import Progress
from storm.render.formats import preflight, template_kind, write_formats
from storm.runs.folder import Run
from storm.settings import Settings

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


def render(run: Run, flags: Mapping[str, object], progress: Progress) -> dict[Format, Path]:
    """Write the stored article in the formats that `flags` name, or else in the run's own."""
    settings = run.settings(("template", "formats", "slides_theme"), flags)
    with run.locked():
        study = run.study()
        settings = with_formats(settings, run, progress)
        preflight(settings)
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
