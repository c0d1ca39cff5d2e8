"""Pages on a Dask cluster. A worker is sent all that it needs, and only this process writes."""

import asyncio
import shutil
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from uuid import uuid4

from storm.core import consent, extras
from storm.core.errors import StormError, UsageError
from storm.core.names import STAGES
from storm.core.paths import cache_dir, write_atomic
from storm.core.persona_files import persona_file
from storm.core.progress import Progress
from storm.core.settings import Settings, read_text
from storm.core.urls import without_secrets
from storm.lm.backends import Backends
from storm.pages.compose import Composer, Delivery, Order, PageProgress
from storm.pages.plan import Plan

PATIENCE = 30  # seconds to wait for the scheduler, and for a worker while there is none


def _files(settings: Settings) -> dict[str, str]:
    """The text of each file that the settings name."""
    paths = {name: persona_file(name) for name in settings.personas}
    paths |= {name: Path(name) for name in (settings.program, settings.workflow) if name}
    return {name: read_text(path) for name, path in paths.items()}


def work(order: Order, files: dict[str, str], allow_commands: bool) -> tuple[Delivery, list[str]]:
    """Compose one page on a worker. Gives its warnings too."""
    folder = cache_dir() / "cluster" / uuid4().hex
    copies = {name: str(folder / f"{n}-{Path(name).name}") for n, name in enumerate(files)}
    here = {
        "runs_dir": str(folder / "work"),
        "personas": tuple(copies[name] for name in order.settings.personas),
        "program": copies.get(order.settings.program or ""),
        "workflow": copies.get(order.settings.workflow or ""),
    }
    order = replace(order, settings=order.settings.model_copy(update=here))
    progress = PageProgress(order.topic, Progress())

    async def compose() -> Delivery:
        async with Backends(order.settings, progress) as backends:
            return await Composer(backends)(order, progress)

    try:
        for name, text in files.items():
            write_atomic(Path(copies[name]), text.encode())
        with consent.allow_all(allow_commands):
            return asyncio.run(compose()), progress.warnings
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _shares(settings: Settings, at_once: int, pages: int) -> dict[str, Any]:
    """Workers can't share a limiter, so each page gets its part of every limit."""
    rate, tokens, cost = settings.requests_per_minute, settings.max_tokens, settings.max_cost
    return {
        "concurrency": max(1, settings.concurrency // at_once),
        "requests_per_minute": rate and max(1, rate // at_once),
        "max_tokens": tokens and max(1, tokens // pages),
        "max_cost": cost and cost / pages,
    }


@asynccontextmanager
async def connect(
    address: str, plan: Plan, allow_commands: bool
) -> AsyncIterator[tuple[Callable[[Order, PageProgress], Awaitable[Delivery]], int]]:
    """A way to compose pages on the cluster, and how many it takes at once."""
    extras.require("cluster", "--cluster")
    if any(page.settings.model_for(s).lower() == "agent" for page in plan.stale for s in STAGES):
        raise UsageError(
            "A cluster's workers can't ask you for replies. Drop --cluster or --model agent."
        )
    from distributed import Client, KilledWorker
    from distributed.client import FutureCancelledError

    shown = without_secrets(address)
    # Its annotations describe the blocking client only.
    client: Any = Client(address, asynchronous=True, timeout=PATIENCE, set_as_default=False)
    try:
        await client
    except (OSError, ValueError) as error:
        await client.close()
        raise StormError(
            f"Can't reach a Dask scheduler at {shown}. Start one with `dask scheduler`, and give "
            "the address that it prints, such as tcp://10.0.0.5:8786."
        ) from error

    async def require_workers() -> None:
        try:
            await client.wait_for_workers(1, timeout=PATIENCE)
        except OSError as error:
            raise StormError(f"{shown} has no workers. Run `dask worker {shown}`.") from error

    async def compose(order: Order, progress: PageProgress) -> Delivery:
        order = replace(order, settings=order.settings.model_copy(update=shares))
        progress.stage("on the cluster")
        # If its worker dies, the scheduler gives the page to another, and one result comes back.
        future = client.submit(work, order, _files(order.settings), allow_commands, pure=False)
        result: asyncio.Future[tuple[Delivery, list[str]]] = asyncio.ensure_future(future)
        try:
            while not (await asyncio.wait([result], timeout=PATIENCE))[0]:
                await require_workers()
            delivery, warnings = result.result()
        except (KilledWorker, FutureCancelledError, OSError, ImportError) as error:
            raise StormError(
                f"The cluster lost this page ({type(error).__name__}). Check the scheduler's and "
                "the workers' logs, then run the command again."
            ) from error
        finally:
            result.cancel()
        for warning in warnings:
            progress.warn(warning)
        return delivery

    async with client:
        await require_workers()
        pages = max(1, len(plan.stale))
        at_once = max(1, min(pages, sum((await client.nthreads()).values())))
        shares = _shares(plan.project.settings, at_once, pages)
        yield compose, at_once
