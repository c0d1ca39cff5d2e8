"""Every research setting. Flags win over `STORM_*` variables, which win over `storm.toml`."""

import difflib
import os
import re
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, get_origin

from pydantic import BaseModel, Field, ValidationError, field_validator, model_validator

from storm.core.errors import UsageError
from storm.core.names import Effort, Format, ModelSize, OnError, RetrieverName, Stage
from storm.core.paths import decode
from storm.core.records import Record

FORMAT = 1  # of the TOML files that users write
SETTINGS_FILE = Path("storm.toml")
MAX_BYTES = 20 * 2**20
# Tables of storm.toml that belong to `storm build`.
BUILD_TABLES = ("pages", "build")
# Variables that are read where they are used, and never stored.
OTHER_VARIABLES = ("STORM_API_KEY", "STORM_CACHE_DIR", "STORM_DATA_DIR", "STORM_ENGINE")
# Settings that choose a server to send the user's text to.
ADDRESSES = ("api_base", "searxng_url")

Positive = Annotated[int, Field(gt=0)]
Model = TypeVar("Model", bound=BaseModel)


class OwnAddress(str):
    """An address from a flag, an argument or a variable. One from a file needs consent.

    The value bears the mark, so that it follows into a page's settings and to a cluster's worker.
    """

    __slots__ = ()


def in_lower_case(choice: Any) -> Any:
    """One or more fixed choices, however they were typed."""
    if isinstance(choice, list | tuple):
        return [in_lower_case(each) for each in choice]
    return choice.strip().lower() if isinstance(choice, str) else choice


class Plan(NamedTuple):
    perspectives: int
    turns: int
    words: int
    tokens: int  # about the most that a small model spends


PLANS: dict[Effort, Plan] = {
    "low": Plan(2, 2, 500, 8_000),
    "medium": Plan(3, 3, 1800, 13_000),
    "high": Plan(5, 4, 3500, 28_000),
}


class Server(Record):
    """An MCP server: a command to start, or an address. `${NAME}` reads the environment."""

    command: tuple[str, ...] = ()
    url: str | None = None
    env: dict[str, str] = Field(default_factory=dict)
    headers: dict[str, str] = Field(default_factory=dict)
    preset: str | None = None  # a shipped preset's name or a file; by default the server's name
    link: str | None = None  # where a person opens what it reads, if not the preset's default
    timeout: Annotated[float, Field(gt=0)] = 60


class Settings(Record):
    # What to read
    sources: tuple[str, ...] = ()
    retrievers: tuple[RetrieverName, ...] = ()
    include_domains: tuple[str, ...] = ()
    exclude_domains: tuple[str, ...] = ()
    max_sources: Positive = 20
    on_error: OnError | None = None  # unset: ask on a terminal, skip off one
    searxng_url: str | None = None
    contact: str | None = None  # told to the sites that are read
    allow_vpn_addresses: bool = False  # 198.18.0.0/15
    servers: dict[str, Server] = Field(default_factory=dict)
    vault: str | None = None
    remember: bool = False

    # Who writes and checks
    model: str = "local"
    models: dict[Stage, str] = Field(default_factory=dict)
    model_size: ModelSize | None = None  # unset: `Models.size` tells, for each stage
    api_base: str | None = None
    program: str | None = None  # a DSPy program saved after optimising
    checker: Literal["auto", "entailment", "model"] = "auto"
    embeddings: Literal["auto", "on", "off"] = "auto"
    concurrency: Positive = 16
    requests_per_minute: Positive | None = None
    timeout: Annotated[float, Field(gt=0)] | None = None  # seconds for one model call
    max_tokens: Positive | None = None
    max_cost: Annotated[float, Field(gt=0)] | None = None
    price: tuple[float, float] | None = None  # dollars a million prompt and completion tokens

    # How to research
    effort: Effort = "medium"
    max_perspectives: Annotated[int, Field(ge=0, le=20)] | None = None
    max_turns: Annotated[int, Field(ge=1, le=20)] | None = None
    personas: tuple[str, ...] = ()
    evidence_scale: Annotated[int, Field(ge=1, le=20)] = 1
    workflow: str | None = None
    answers: tuple[str, ...] = ()
    on_ambiguity: Literal["assume", "stop"] = "assume"

    # What to write
    template: str = "article"
    formats: tuple[Format, ...] = ()
    language: Annotated[str, Field(pattern=r"^[A-Za-z]{2,3}([-_][A-Za-z0-9]+)*$")] = "en"
    context: str = ""
    sections: tuple[str, ...] = ()
    slides_theme: str | None = None
    runs_dir: str = "runs"

    @model_validator(mode="before")
    @classmethod
    def _one_value_is_a_list(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        return {k: [v] if isinstance(v, str) and _is_list(k) else v for k, v in values.items()}

    _choices = field_validator(
        *("retrievers", "on_error", "checker", "embeddings", "effort", "on_ambiguity", "formats"),
        "model_size",
        mode="before",
    )(in_lower_case)

    @field_validator(*ADDRESSES, mode="wrap")
    @classmethod
    def _keep_the_mark(cls, address: object, check: Callable[[object], object]) -> object:
        return address if isinstance(address, OwnAddress) else check(address)

    @field_validator("contact")
    @classmethod
    def _fits_a_header(cls, contact: str | None) -> str | None:
        contact = (contact or "").strip()
        if contact and not re.fullmatch(r"(?=.*[@:])[ -~]{3,200}", contact):
            raise ValueError("give an email address or a whole web address, in ASCII")
        return contact or None

    @field_validator("program", "workflow", "template", "runs_dir")
    @classmethod
    def _from_home(cls, path: str | None) -> str | None:
        return path and os.path.expanduser(path)  # noqa: PTH111  Path would also respell it.

    @property
    def plan(self) -> Plan:
        plan = PLANS[self.effort]
        perspectives = plan.perspectives if self.max_perspectives is None else self.max_perspectives
        return plan._replace(perspectives=perspectives, turns=self.max_turns or plan.turns)

    @property
    def self_hosted(self) -> bool:
        """Whoever runs their own server expects nothing else to be contacted, even a model hub."""
        return bool(self.api_base) or self.model.startswith("ollama")

    def model_for(self, stage: Stage) -> str:
        return self.models.get(stage, self.model)


def _is_list(name: str) -> bool:
    field = Settings.model_fields.get(name)
    return field is not None and get_origin(field.annotation) is tuple


def read_text(path: Path) -> str:
    """A file that the user wrote for storm: settings, a persona, a template."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Can't read {path}: {error.strerror}. Check the path.") from error
    if len(data) > MAX_BYTES:
        raise UsageError(f"{path} is larger than {MAX_BYTES >> 20} MB. Check that it is the file.")
    if (text := decode(data)) is None:
        raise UsageError(f"{path} is not a text file. Save it as UTF-8.")
    return text


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}. Correct that line.") from error
    except RecursionError:
        raise UsageError(f"{path} nests its lists or tables too deep. Flatten them.") from None


def validate(model: type[Model], values: object, where: str) -> Model:
    """`values` as a `model`, or an error that names the place, the key and the fix."""
    if isinstance(values, dict) and isinstance(values.get("format"), int):  # any file's version
        if values["format"] > FORMAT:
            raise UsageError(f"{where} was written for a newer storm. Upgrade storm to open it.")
        values = {k: v for k, v in values.items() if k != "format" or k in model.model_fields}
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        if problem["type"] != "extra_forbidden":
            raise UsageError(f"{where}: '{key}' is wrong. {problem['msg']}.") from None
        near = difflib.get_close_matches(key.lower(), model.model_fields, n=1)
        fix = f"Did you mean '{near[0]}'?" if near else "Remove it."
        raise UsageError(f"{where}: unknown setting '{key}'. {fix}") from None


def _from_environment() -> dict[str, object]:
    values: dict[str, object] = {}
    for variable, value in os.environ.items():
        if variable.startswith("STORM_") and value and variable not in OTHER_VARIABLES:
            name = variable.removeprefix("STORM_").lower()
            values[name] = [part.strip() for part in value.split(",")] if _is_list(name) else value
            validate(Settings, {name: values[name]}, variable)
    return values


def load(flags: Mapping[str, object], overrides: Mapping[str, object] | None = None) -> Settings:
    """The settings in force. `overrides`, such as a page's, stand just above the file's own."""
    table = read_toml(SETTINGS_FILE) if SETTINGS_FILE.exists() else {}
    in_file = {key: value for key, value in table.items() if key not in BUILD_TABLES}
    validate(Settings, in_file, str(SETTINGS_FILE))
    given = {key: value for key, value in flags.items() if value not in (None, [], ())}
    own = {**_from_environment(), **given}
    own |= {key: OwnAddress(url) for key in ADDRESSES if isinstance(url := own.get(key), str)}
    above = {**(overrides or {}), **own}
    if "model" in above:  # choosing a model above the file chooses it for every stage
        in_file.pop("models", None)
    return validate(Settings, {**in_file, **above}, "Settings")
