"""The table of formats, and writing an article in the ones that were asked for."""

from collections.abc import Collection
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Literal, NamedTuple

from storm import extras
from storm.names import Format
from storm.paths import write_atomic
from storm.progress import Progress
from storm.render.links import from_folder
from storm.render.markdown import check_template, render_markdown
from storm.render.references import References
from storm.settings import Settings
from storm.tree import Study


@dataclass(frozen=True)
class Job:
    """What a format's module is given: it has one function, `render(job) -> bytes`."""

    study: Study
    references: References
    settings: Settings
    progress: Progress


class Renderer(NamedTuple):
    module: str
    extra: str | None = None


RENDERERS: dict[Format, Renderer] = {
    "html": Renderer("storm.render.html"),
    "pptx": Renderer("storm.render.slides", "slides"),
    "pdf": Renderer("storm.render.pdf", "pdf"),
    "docx": Renderer("storm.render.word"),
}


def template_kind(template: str) -> Literal["article", "report"]:
    """A user's template declares itself a report with `{% set kind = "report" %}`."""
    return check_template(template)


def _require_extras(formats: Collection[Format]) -> None:
    for name, renderer in RENDERERS.items():
        if name in formats and renderer.extra:
            extras.require(renderer.extra, f"The {name} format")


def preflight(settings: Settings) -> None:
    """Raise now, before any research, whatever would stop the formats from being written."""
    _require_extras(settings.formats)
    check_template(settings.template)
    if "pptx" in settings.formats and settings.slides_theme:
        from storm.render.theme import open_theme

        open_theme(settings.slides_theme)


def write_formats(
    study: Study, folder: Path, formats: Collection[Format], settings: Settings, progress: Progress
) -> dict[Format, Path]:
    """Write `folder`/article.md, and article.EXT for each of `formats`."""
    _require_extras(formats)
    template = settings.template if "template" in settings.model_fields_set else study.article.kind
    article = study.article.model_copy(update={"kind": check_template(template)})
    link = from_folder(folder)
    paths: dict[Format, Path] = {"md": folder / "article.md"}
    write_atomic(paths["md"], render_markdown(article, template, link=link).encode())
    job = Job(
        study.model_copy(update={"article": article}), References(article, link), settings, progress
    )
    for name, renderer in RENDERERS.items():
        if name in formats:
            paths[name] = folder / f"article.{name}"
            write_atomic(paths[name], import_module(renderer.module).render(job))
    return paths
