"""What a job would read and roughly cost, with no model call, download or run folder."""

import asyncio
import math
import os
import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import Field

from storm.core.names import STAGES, Effort, ModelSize, Stage
from storm.core.progress import Progress
from storm.core.records import Record
from storm.core.settings import PLANS, Settings
from storm.core.steps import Steps
from storm.job import Job, prepared
from storm.knowledge import vault
from storm.lm import routes
from storm.lm.catalogue import price_of
from storm.lm.models import Backends, Models
from storm.render.formats import preflight
from storm.retrieval.web import chosen
from storm.sources.files import list_files
from storm.sources.named import LOCAL_TYPES, distinct, name_sources
from storm.stages.opening import within_limit
from storm.writing.large.dialogues import READING

LARGE_TOKENS: dict[Effort, int] = {"low": 30_000, "medium": 95_000, "high": 220_000}
LEAST = 0.15  # of those: the instructions cost this much, however short the sources are
COMPLETION = 0.2  # of all tokens
TOKENS_A_CALL: dict[ModelSize, int] = {"large": 3500, "small": 420}
SHARES: dict[ModelSize, dict[Stage, float]] = {
    "large": {
        "ingest": 0.04,
        "personas": 0.01,
        "dialogues": 0.45,
        "synthesis": 0.07,
        "outline": 0.06,
        "article": 0.37,
    },
    "small": {"personas": 0.03, "dialogues": 0.7, "outline": 0.21, "article": 0.06},
}


class Reading(Record):
    """A source. Only a local one has `files` and `bytes`."""

    uri: str
    source_type: str
    files: int | None = None
    bytes: int | None = None


class Spending(Record):
    calls: int = 0
    tokens: int = 0
    cost: float | None = None  # US dollars, where every model's price is known

    @classmethod
    def total(cls, parts: Sequence["Spending"]) -> "Spending":
        costs = [part.cost for part in parts if part.calls]
        return cls(
            calls=sum(part.calls for part in parts),
            tokens=sum(part.tokens for part in parts),
            cost=None if None in costs else round(sum(cost or 0 for cost in costs), 4),
        )


class Estimate(Record):
    """For work from the start: steps that are stored already cost nothing again."""

    sources: tuple[Reading, ...] = ()
    searches: tuple[str, ...] = ()
    models: dict[str, ModelSize] = Field(default_factory=dict)
    spending: Spending = Spending()


class _Work(NamedTuple):
    """A job beside the usual one of its effort, which has 1 for each."""

    turns: float
    filled: float  # how much of what the experts could read is there


def _measured(uri: str, shown: str, source_type: str, exclude: Collection[Path]) -> Reading:
    if source_type not in LOCAL_TYPES:
        return Reading(uri=shown, source_type=source_type)
    paths = list_files(uri, exclude)
    size = sum(path.stat().st_size for path in paths if os.path.isfile(path))  # noqa: PTH113 (Path's raises if access is denied)
    return Reading(uri=shown, source_type=source_type, files=len(paths), bytes=size)


def _readings(settings: Settings, exclude: Collection[Path]) -> list[Reading]:
    uris, sources = distinct(settings.sources), name_sources(settings.sources, settings)
    within_limit(uris, [source.uri for source in sources], settings.max_sources, Progress())
    named = [(uri, s.uri, s.source_type) for uri, s in zip(uris, sources, strict=True)]
    if settings.vault:
        named.append((root := vault.root(settings.vault).as_posix(), root, "vault"))
    if settings.vault or settings.remember:
        named.append(("memory:", "memory:", "memory"))
    return [_measured(*each, exclude) for each in named]


def _work(job: Job, readings: Sequence[Reading]) -> _Work:
    settings, usual = job.settings, PLANS[job.settings.effort]
    writers = (len(job.phases) or settings.plan.perspectives + 1) + len(settings.personas)
    turns = writers * settings.plan.turns
    room = READING[settings.effort] * settings.evidence_scale * turns
    # What is not fetched is taken to be ample. Memory is a few sentences.
    sizes = [room if r.bytes is None else r.bytes for r in readings if r.source_type != "memory"]
    filled = 1 if chosen(settings) else min(1, sum(sizes) / room)
    return _Work(turns / ((usual.perspectives + 1) * usual.turns), filled)


def _spending(settings: Settings, stage: Stage, size: ModelSize, work: _Work) -> Spending:
    tokens = calls = SHARES[size].get(stage, 0)
    if size == "small":
        tokens *= settings.plan.tokens
        calls = tokens / TOKENS_A_CALL[size]
    else:
        ample = LARGE_TOKENS[settings.effort] * work.turns
        tokens *= ample * settings.evidence_scale * (LEAST + (1 - LEAST) * work.filled)
        calls *= ample / TOKENS_A_CALL[size]
    route = routes.resolve(settings.model_for(stage), settings.api_base)
    price = price_of(route, settings.price)
    cost = price and price.of(round(tokens * (1 - COMPLETION)), round(tokens * COMPLETION))
    is_free = route.provider in ("local", "agent", "ollama") and not price
    return Spending(calls=math.ceil(calls), tokens=round(tokens), cost=0 if is_free else cost)


async def estimate(job: Job, stages: Collection[Stage] = STAGES) -> Estimate:
    """Of these stages, up to `job.until`. Only an `--api-base` server is asked, for its context."""
    job, run = prepared(job)
    settings, quiet = job.settings, Progress()
    preflight(settings)
    readings = await asyncio.to_thread(_readings, settings, [*job.exclude, run.folder])
    wanted = [s for s in STAGES[: STAGES.index(job.until or "render") + 1] if s in stages]
    async with Backends(settings, quiet) as backends:
        with tempfile.TemporaryDirectory() as scratch:
            models = Models(settings, Steps(Path(scratch)), backends, quiet)
            sizes = {stage: await models.size(stage) for stage in wanted}
    work = _work(job, readings)
    return Estimate(
        sources=tuple(readings),
        searches=chosen(settings),
        models={settings.model_for(s): size for s, size in sizes.items() if s in SHARES[size]},
        spending=Spending.total([_spending(settings, *each, work) for each in sizes.items()]),
    )
