"""A run's folder: its record in `run.json`, its files, and its lock against a second process."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, TypeVar

import orjson
from filelock import FileLock, Timeout
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from storm.core import steering
from storm.core.errors import StormError, UsageError
from storm.core.names import STAGES, Stage
from storm.core.paths import write_atomic
from storm.core.plans import Findings
from storm.core.records import Conversation, Passage, Persona, Turn, Usage, digest
from storm.core.settings import Settings, load, read_text
from storm.core.slug import slug
from storm.core.steps import Steps
from storm.core.tree import Article, Study
from storm.runs.public import public

FORMAT = 1  # of `run.json`
NEWEST = 2  # of any file in a run
T = TypeVar("T")
# A stale stage was done once, but something before it has run or changed since.
State = Literal["pending", "running", "done", "stale", "failed", "interrupted"]
_PENDING: dict[Stage, State] = dict.fromkeys(STAGES, "pending")
# Files that a stage writes for a person to edit. Later stages follow the edit.
EDITABLE: dict[Stage, str] = {"personas": "workflow.toml", "outline": "outline.md"}
_OF_ONE_COMMAND = {"runs_dir", "max_tokens", "max_cost"}
_OF_THE_MODEL = {"models", "model_size", "api_base", "price"}


class RunRecord(BaseModel):
    """`run.json`. `usage` adds up every invocation on this run."""

    format: int = FORMAT
    topic: str
    settings: dict[str, Any] = Field(default_factory=dict)
    stages: dict[Stage, State] = Field(default_factory=_PENDING.copy)
    errors: dict[Stage, str] = Field(default_factory=dict)
    warnings: list[str] = Field(default_factory=list)
    usage: Usage = Usage()
    edits: dict[Stage, str] = Field(default_factory=dict)  # hashes of the edits followed
    rendered: str | None = None  # the hash of `article.md` as storm last wrote it
    redoing: Stage | None = None  # a `--redo` that was cut short, and that the same command resumes
    steered: int = 0  # how much of `steering.json` the dialogues have taken up


class Run:
    def __init__(self, folder: Path, topic: str = "") -> None:
        self.folder = folder
        self.steps = Steps(folder / "steps")
        self.record = self.read("run.json", RunRecord) or RunRecord(topic=topic)

    @property
    def key(self) -> str:
        """By which memory and the vault know what this run wrote."""
        return str(self.folder.resolve())

    @classmethod
    def for_topic(cls, topic: str, runs_dir: str) -> "Run":
        run = cls(Path(runs_dir) / slug(topic), topic)
        if run.record.topic == topic:
            return run
        return cls(Path(runs_dir) / slug(topic, unique=True), topic)

    @classmethod
    def find(cls, name: str, runs_dir: str) -> "Run":
        """An existing run, by its path, its folder's name or its topic."""
        for folder in (Path(name), Path(runs_dir) / name):
            if os.path.isfile(folder / "run.json"):  # noqa: PTH113 (Path's raises on a long topic)
                return cls(folder)
        if ((run := cls.for_topic(name, runs_dir)).folder / "run.json").is_file():
            return run
        known = [folder.name for folder in cls.folders(runs_dir)]
        raise UsageError(
            f"There is no run '{name}' in {runs_dir}. "
            + (f"Name one of: {', '.join(known)}." if known else "Check --runs-dir.")
        )

    @staticmethod
    def folders(runs_dir: str) -> list[Path]:
        return sorted(path.parent for path in Path(runs_dir).glob("*/run.json"))

    @contextmanager
    def locked(self) -> Iterator[None]:
        lock = FileLock(self.folder / ".lock", timeout=0.25)  # `states` holds it for a moment
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise StormError(
                f"Another storm process is working on {self.folder}. Wait for it to end, or use "
                "another --runs-dir."
            ) from None
        except OSError as error:
            raise UsageError(
                f"Can't write to {self.folder}: {error.strerror}. Choose another --runs-dir."
            ) from error
        try:
            for draft in self.folder.rglob(".*.tmp"):  # left by a process that was killed
                draft.unlink()
            self.record = self.read("run.json", RunRecord) or self.record
            yield
        finally:
            lock.release()

    def write(self, name: str, value: object) -> None:
        options = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE
        data = orjson.dumps(value, default=lambda r: r.model_dump(mode="json"), option=options)
        write_atomic(self.folder / name, data)

    def read(self, name: str, kind: type[T]) -> T | None:
        path = self.folder / name
        if not path.is_file():
            return None
        try:
            value = orjson.loads(path.read_bytes())
            if isinstance(value, dict) and value.get("format", 1) not in range(1, NEWEST + 1):
                raise UsageError(f"{path} was written by a newer storm. Upgrade storm to open it.")
            return TypeAdapter(kind).validate_python(value)
        except (orjson.JSONDecodeError, ValidationError) as error:
            raise StormError(
                f"{path} is damaged. Delete it and run `storm research` again: stored steps "
                "rebuild it."
            ) from error

    def save(self) -> None:
        self.write("run.json", self.record)

    def begin(self, settings: Settings, redo: Stage | None = None) -> None:
        if redo:
            self._forget(redo)
        self.record.settings = public(settings)
        self.record.errors, self.record.redoing = {}, redo
        self.outdate(STAGES[0])
        self.save()

    def end(self) -> None:
        """The command had its outcome, so another `--redo` starts afresh."""
        self.record.redoing = None
        self.save()

    def settings(self, names: Iterable[str], flags: Mapping[str, object]) -> Settings:
        """The settings in force, with the run's own for `names` unless a flag changes them."""
        own = dict(self.record.settings)
        if own.get("api_base") == public(load(flags))["api_base"]:
            own["api_base"] = None  # the same address, but the one in force has its secrets
        return load(flags, {name: own[name] for name in names if own.get(name)})

    def own_settings(self, flags: Mapping[str, object]) -> Settings:
        """To go on as the run began. Another model takes nothing over from the run's."""
        names = self.record.settings.keys() & Settings.model_fields.keys() - _OF_ONE_COMMAND
        settings = self.settings(names, flags)
        if settings.model != self.record.settings.get("model"):
            settings = self.settings(names - _OF_THE_MODEL, flags)
        # What the run did without stays off, even if storm.toml has it by now.
        off = (
            n
            for n in ("sources", "retrievers")
            if not (flags.get(n) or self.record.settings.get(n))
        )
        return settings.model_copy(update=dict.fromkeys(off, ()))

    def steering(self) -> steering.Steering:
        return self.read(steering.FILE, steering.Steering) or steering.Steering()

    def mark(self, stage: Stage, state: State) -> None:
        self.record.stages[stage] = state
        if state == "done" and stage in EDITABLE:
            self.record.edits[stage] = digest(self.edited(stage))
        self.save()

    def outdate(self, first: Stage) -> None:
        """From this stage on, nothing counts as done until it has run again."""
        for stage in STAGES[STAGES.index(first) :]:
            was_done = self.record.stages[stage] in ("done", "stale")
            self.record.stages[stage] = "stale" if was_done else "pending"

    def states(self) -> dict[Stage, State]:
        """As recorded, but allowing for a process that was killed and for edits made since."""
        states, edited = dict(self.record.stages), False
        for stage, state in states.items():
            if state == "running" and not self._is_locked():
                states[stage] = "interrupted"
            elif state == "done" and edited:
                states[stage] = "stale"
            if stage in self.record.edits:
                edited |= self.record.edits[stage] != digest(self.edited(stage))
        return states

    def _is_locked(self) -> bool:
        try:
            with FileLock(self.folder / ".lock", timeout=0):
                return False
        except OSError:  # held, or else not ours to ask
            return True

    def _forget(self, stage: Stage) -> None:
        """Forget a stage's steps. What a person gave for it is kept beside it, as `.bak`."""
        _set_aside(self.folder / "collected" / f"{stage}.json")
        self.set_edit_aside(stage)
        if self.record.redoing != stage:
            self.steps.forget(stage)

    def is_collected(self, stage: Stage) -> bool:
        return (self.folder / "collected" / f"{stage}.json").exists()

    def collected(self, stage: Stage, kind: type[T]) -> T | None:
        """The output that `storm collect` was given for this stage."""
        return self.read(f"collected/{stage}.json", kind)

    def keep_collected(self, stage: Stage, output: object, pages: list[Passage]) -> None:
        """`pages` are the passages that it quotes from search results."""
        _set_aside(self.folder / "collected" / f"{stage}.json")
        self.write(f"collected/{stage}.pages.json", pages)
        self.write(f"collected/{stage}.json", output)

    def edited(self, stage: Stage) -> str | None:
        """The text of the stage's editable file, if it isn't as storm wrote it."""
        path = self.folder / EDITABLE[stage]
        text = read_text(path) if path.exists() else None
        return None if text is None or self.steps.get(stage, ["ours", text]) else text

    def write_editable(self, stage: Stage, text: str) -> None:
        self.steps.put(stage, ["ours", text], True)
        write_atomic(self.folder / EDITABLE[stage], text.encode())

    def set_edit_aside(self, stage: Stage) -> None:
        """Remove the stage's editable file, keeping an edited one as `.bak`."""
        if stage in EDITABLE:
            if self.edited(stage) is not None:
                _set_aside(self.folder / EDITABLE[stage])
            (self.folder / EDITABLE[stage]).unlink(missing_ok=True)

    def write_findings(self, findings: Iterable[Findings]) -> None:
        files = {f"ingestion/{each.source_id}.json": each for each in findings}
        for name, each in files.items():
            self.write(name, each)
        self.keep_only("ingestion", files)

    def findings(self) -> list[Findings]:
        names = sorted(path.name for path in self.folder.glob("ingestion/*.json"))
        return [each for name in names if (each := self.read(f"ingestion/{name}", Findings))]

    def personas(self) -> list[Persona]:
        return self.read("personas.json", list[Persona]) or []

    def write_conversation(self, conversation: Conversation) -> None:
        self.write(_log_name(conversation.persona), conversation.turns)

    def keep_only(self, folder: str, names: Iterable[str]) -> None:
        """Remove what earlier settings left in a folder of ours."""
        wanted = {self.folder / name for name in names}
        for path in set((self.folder / folder).glob("*.json")) - wanted:
            path.unlink()

    def write_conversations(self, conversations: Iterable[Conversation]) -> None:
        logs = list(conversations)
        self.write("personas.json", [log.persona for log in logs])
        for log in logs:
            self.write_conversation(log)
        self.keep_only("conversations", (_log_name(log.persona) for log in logs))

    def conversations(self) -> list[Conversation]:
        return [
            Conversation(persona=persona, turns=tuple(turns))
            for persona in self.personas()
            if (turns := self.read(_log_name(persona), list[Turn])) is not None
        ]

    def write_material(self, material: Mapping[Passage, str]) -> None:
        """All that the run has read, each document once, under its hash."""
        documents: dict[tuple[str, str], list[Passage]] = {}
        for passage, source_id in material.items():
            documents.setdefault((source_id, passage.url), []).append(passage)
        index = []
        for (source_id, _), passages in documents.items():
            data = TypeAdapter(list[Passage]).dump_json(passages, exclude_defaults=True)
            index.append((source_id, f"material/{digest(data.decode())[:24]}.json"))
            write_atomic(self.folder / index[-1][1], data)
        self.write("material.json", index)
        self.keep_only("material", (name for _, name in index))

    def material(self) -> dict[Passage, str]:
        return {
            passage: source_id
            for source_id, name in self.read("material.json", list[tuple[str, str]]) or ()
            for passage in self.read(name, list[Passage]) or ()
        }

    def study(self) -> Study:
        if (article := self.read("article.json", Article)) is None:
            raise UsageError(
                f"{self.folder} has no article yet. Run its `storm research` command to the end."
            )
        return Study(article=article, conversations=tuple(self.conversations()))


def _set_aside(path: Path) -> None:
    if path.exists():
        path.replace(path.with_name(f"{path.name}.{digest(read_text(path))[:6]}.bak"))


def _log_name(persona: Persona) -> str:
    return f"conversations/{slug(persona.name)}.json"
