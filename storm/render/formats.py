"""The table of formats, and writing an article in the ones that were asked for."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Literal, NamedTuple

from storm.core import extras
from storm.core.errors import UsageError
from storm.core.names import Format
from storm.core.paths import write_atomic
from storm.core.progress import Progress
from storm.core.settings import Settings
from storm.core.tree import Study
from storm.render.links import from_folder
from storm.render.markdown import fill_template, render_markdown
from storm.render.references import References
from storm.render.specimen import specimen
from storm.render.template import template_path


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
    """Refuses a template that can't work. A report's says `{% set kind = "report" %}`."""
    article, path = specimen(), template_path(template)
    output = fill_template(path, article, References(article), {})
    kind = getattr(output, "kind", "report" if template.lower() == "report" else "article")
    if kind not in ("article", "report"):
        raise UsageError(f"The template {path} sets kind to '{kind}'. Use article or report.")
    return "report" if kind == "report" else "article"


def _require_extras(formats: Collection[Format]) -> None:
    for name, renderer in RENDERERS.items():
        if name in formats and renderer.extra:
            extras.require(renderer.extra, f"The {name} format")


def preflight(settings: Settings) -> None:
    """Raise now, before any research, whatever would stop the formats from being written."""
    _require_extras(settings.formats)
    template_kind(settings.template)
    if "pptx" in settings.formats and settings.slides_theme:
        from storm.render.theme import open_theme

        open_theme(settings.slides_theme)


def _warn_of_older_files(folder: Path, formats: Collection[Format], progress: Progress) -> None:
    for name in RENDERERS:
        if name not in formats and (path := folder / f"article.{name}").exists():
            progress.warn(f"{path} holds an earlier article. To renew it, add --format {name}.")


def write_formats(
    study: Study,
    folder: Path,
    formats: Collection[Format],
    settings: Settings,
    progress: Progress,
    before_replacing: Callable[[Path], None] = lambda _: None,
) -> dict[Format, Path]:
    """Write `folder`/article.md, and article.EXT for each of `formats`."""
    _require_extras(formats)
    template = settings.template if "template" in settings.model_fields_set else study.article.kind
    article = study.article.model_copy(update={"kind": template_kind(template)})
    link = from_folder(folder)
    paths: dict[Format, Path] = {"md": folder / "article.md"}
    markdown = render_markdown(article, template, link=link).encode()
    if paths["md"].is_file() and paths["md"].read_bytes() != markdown:
        before_replacing(paths["md"])
        _warn_of_older_files(folder, formats, progress)
    write_atomic(paths["md"], markdown)
    job = Job(
        study.model_copy(update={"article": article}), References(article, link), settings, progress
    )
    for name, renderer in RENDERERS.items():
        if name in formats:
            paths[name] = folder / f"article.{name}"
            write_atomic(paths[name], import_module(renderer.module).render(job))
    return paths
