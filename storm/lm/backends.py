"""What the runs of one process share: clients, limiters, the budget and the embedded engine."""

import asyncio
import os
from dataclasses import replace
from typing import TYPE_CHECKING, Self

from storm.core import consent
from storm.core.errors import StormError, UsageError
from storm.core.progress import Progress
from storm.core.settings import Settings
from storm.lm import engine
from storm.lm.limits import Budget, Limiter
from storm.lm.routes import Route

if TYPE_CHECKING:
    from storm.lm.client import Client


class Backends:
    def __init__(self, settings: Settings, progress: Progress) -> None:
        self._settings, self._progress = settings, progress
        self._budget = Budget(settings.max_tokens, settings.max_cost)
        self._limiters: dict[str, Limiter] = {}
        self._clients: dict[Route, Client] = {}
        self._refused: dict[Route, UsageError] = {}
        self._contexts: dict[Route, int | None] = {}
        self._asking = asyncio.Lock()
        self._loading = asyncio.Lock()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for client in self._clients.values():
            await client.wire.close()
        self._clients.clear()

    def require_allowed(self, route: Route, settings: Settings) -> None:
        """A server that only a file names needs consent. One no answers for all calls and pages."""
        if route in self._refused:
            raise self._refused[route]
        if settings.api_base:
            try:
                consent.require_may_reach(
                    settings.api_base,
                    "your sources' text",
                    "`api_base` in storm.toml or a stored run",
                    self._progress,
                    key=route.key_variables[0] if route.key else "",
                    variable="STORM_API_BASE",
                )
            except UsageError as error:
                self._refused[route] = error
                raise

    async def client(self, route: Route, settings: Settings) -> "Client":
        """Made when the first call needs it, with the timeout and price of that call's run."""
        from storm.lm.client import Client

        if route.provider == "local":
            async with self._loading:
                if route not in self._clients:
                    local = await engine.astart(route.model, self._progress)
                    served, limiter = replace(route, url=local.url), self._limiter(route)
                    self._clients[route] = Client(
                        served, local.key, settings, limiter, self._budget
                    )
        elif route not in self._clients:
            self.require_allowed(route, settings)
            limiter = self._limiter(route)
            self._clients[route] = Client(route, route.key, settings, limiter, self._budget)
        return self._clients[route]

    async def context_tokens(self, route: Route, settings: Settings) -> int | None:
        """The context size that an `--api-base` server reports for the model. Never an error."""
        if route.provider != "server":
            return None
        from storm.lm import context

        try:
            self.require_allowed(route, settings)
        except UsageError:  # the first call raises it again
            return None
        async with self._asking:
            if route not in self._contexts:
                self._contexts[route] = await context.reported_by(route)
        return self._contexts[route]

    def halt(self, error: StormError) -> None:
        """Fail every call that has not been sent."""
        self._budget.halted = error

    def _limiter(self, route: Route) -> Limiter:
        slots, rate = self._settings.concurrency, self._settings.requests_per_minute
        if route.provider == "local":
            slots, rate = min(slots, engine.SLOTS), None
        elif route.provider == "ollama":  # it serves one call at a time, unless this is set
            parallel = os.environ.get("OLLAMA_NUM_PARALLEL", "")
            slots = min(slots, max(int(parallel), 1) if parallel.isdecimal() else 1)
        limiter = Limiter(slots, rate, queues=route.provider in ("server", "ollama"))
        return self._limiters.setdefault(route.url or route.provider, limiter)
