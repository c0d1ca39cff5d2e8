"""A workflow file: its phases, checked before any work, and planned phases written as one."""

import os
import shlex
import unicodedata
from collections import Counter
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Annotated, Any, Literal

import orjson
from pydantic import Field, StringConstraints, field_validator

from storm.core.errors import UsageError
from storm.core.records import Persona, Record
from storm.core.settings import in_lower_case, read_toml, validate
from storm.core.slug import slug

MOST_PHASES = 50
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]


def command_words(line: str, windows: bool) -> list[str]:
    """Quotes group words and are dropped. On Windows a backslash belongs to a path."""
    words = shlex.shlex(line, posix=True)
    words.whitespace_split, words.commenters = True, ""
    words.escape = "" if windows else words.escape
    return list(words)


class Phase(Record):
    name: Text
    focus: Text
    questions: Annotated[tuple[Text, ...], Field(max_length=20)] = ()
    sources: tuple[Text, ...] = ()
    domains: tuple[Text, ...] = ()
    needs: tuple[Text, ...] = ()
    review: bool = False
    gate: Literal["critic", "checker"] | None = None
    threshold: Annotated[float, Field(ge=0, le=1)] = 0.8  # of claims, for the checker
    command: tuple[str, ...] = ()
    timeout: Annotated[float, Field(gt=0)] = 600  # seconds, for the command

    _choices = field_validator("gate", mode="before")(in_lower_case)

    @field_validator("questions", "sources", "domains", "needs", mode="before")
    @classmethod
    def _one_value_is_a_list(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    @field_validator("command", mode="before")
    @classmethod
    def _a_line_is_its_words(cls, value: Any) -> Any:
        return command_words(value, windows=os.name == "nt") if isinstance(value, str) else value

    @property
    def persona(self) -> Persona:
        return Persona(name=self.name, perspective=self.focus, rationale="A phase of the workflow.")

    @property
    def is_scoped(self) -> bool:
        return bool(self.sources or self.domains)


class _Workflow(Record):
    format: Literal[1] = 1
    phases: Annotated[list[dict[str, Any]], Field(min_length=1, max_length=MOST_PHASES)]


def _key(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def read_workflow(path: Path) -> list[Phase]:
    tables = validate(_Workflow, read_toml(path), str(path)).phases
    phases = [validate(Phase, table, f"{path}, phase {n}") for n, table in enumerate(tables, 1)]
    slugs = Counter(slug(phase.name) for phase in phases)
    names = {_key(phase.name): phase.name for phase in phases}
    for i, phase in enumerate(phases):
        if slugs[slug(phase.name)] > 1:
            raise UsageError(f"{path}: two phases are named '{phase.name}'. Rename one.")
        if unknown := [need for need in phase.needs if _key(need) not in names]:
            raise UsageError(
                f"{path}: phase '{phase.name}' needs '{unknown[0]}', which is not a phase. "
                f"Name one of: {', '.join(names.values())}."
            )
        needs = tuple(dict.fromkeys(names[_key(need)] for need in phase.needs))
        phases[i] = phase.model_copy(update={"needs": needs})
    try:
        TopologicalSorter({phase.name: phase.needs for phase in phases}).prepare()
    except CycleError as error:
        raise UsageError(
            f"{path}: the phases form a cycle, {' needs '.join(reversed(error.args[1]))}. "
            "Remove one of those needs."
        ) from None
    return phases


def as_text(phases: Sequence[Phase]) -> str:
    lines = ["# Planned by storm. Edit it, then run the same command again.", "format = 1"]
    for phase in phases:
        # Clean strings, lists and booleans are written in TOML as they are in JSON.
        values = phase.model_dump(exclude_defaults=True).items()
        lines += ["", "[[phases]]", *(f"{k} = {orjson.dumps(v).decode()}" for k, v in values)]
    return "\n".join(lines) + "\n"
