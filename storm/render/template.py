"""Finding and running a Markdown template, which may have come with someone else's repository."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from jinja2 import DictLoader, StrictUndefined, Template, TemplateError, TemplateSyntaxError
from jinja2.environment import TemplateModule
from jinja2.sandbox import ImmutableSandboxedEnvironment

from storm.core.errors import UsageError
from storm.core.paths import shipped
from storm.core.settings import read_text

SHIPPED = ("article", "report")


def template_path(template: str) -> Path:
    """The file that a `template` setting means. A copy in ./templates wins over the shipped one."""
    if template.lower() in SHIPPED:
        copy = Path("templates", f"{template.lower()}.md.j2")
        return copy if copy.is_file() else shipped("templates") / copy.name
    if not Path(template).is_file():
        raise UsageError(
            f"There is no template '{template}'. Use article, report or the path of a Jinja file."
        )
    return Path(template)


def is_shipped(path: Path) -> bool:
    return path in [shipped("templates") / f"{name}.md.j2" for name in SHIPPED]


@lru_cache(maxsize=16)
def _compile(source: str) -> Template:
    environment = ImmutableSandboxedEnvironment(
        loader=DictLoader({}),  # a template is one file, so that its hash tells when it changed
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.from_string(source)


def run_template(path: Path, variables: Mapping[str, object]) -> TemplateModule:
    """The template's output, as `str(...)`, with the variables that it set as attributes."""
    try:
        return _compile(read_text(path)).make_module(dict(variables))
    except TemplateSyntaxError as error:
        raise UsageError(
            f"{path}, line {error.lineno}, is not valid Jinja: {error.message} Correct that line."
        ) from error
    except (TemplateError, ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise UsageError(
            f"The template {path} failed ({type(error).__name__}: {error}). It can include no "
            f"other file, and can use these variables: {', '.join(variables)}."
        ) from error
