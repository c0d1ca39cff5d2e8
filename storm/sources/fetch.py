"""Web address to document: each page once, politely, and never a private one unasked."""

import asyncio
import os
from collections import defaultdict
from collections.abc import Awaitable, Callable, Coroutine, Hashable, Mapping
from http.cookiejar import CookieJar
from typing import Any, Generic, Self, TypeVar

import httpx
from protego import Protego

from storm.core.errors import SourceError
from storm.core.records import Document
from storm.core.settings import Settings
from storm.core.urls import allowed, canonical, origin_of, without_secrets
from storm.sources import walls
from storm.sources.documents import parse
from storm.sources.download import Reply, download, web_address
from storm.sources.labels import cited_as
from storm.sources.network import AGENT, CONTACT_REMEDY, THIS_MACHINE
from storm.sources.pacing import Pacer, Refused, retrying

T = TypeVar("T")

MAX_REDIRECTS = 10
MAX_ROBOTS_BYTES = 512_000
PARALLEL = 12
INTERVAL = 0.5  # seconds between requests to one host
LONGEST_INTERVAL = 10.0  # however long a Crawl-delay robots.txt asks for
_REDIRECTS = (301, 302, 303, 307, 308)


class _Once(Generic[T]):
    """Runs each job once for all who ask. A job that failed runs again when next asked for."""

    def __init__(self) -> None:
        self._tasks: dict[Hashable, asyncio.Task[T]] = {}

    async def get(self, key: Hashable, job: Callable[[], Coroutine[Any, Any, T]]) -> T:
        task = self._tasks.get(key)
        if task is None or (task.done() and task.exception()):
            task = self._tasks[key] = asyncio.create_task(job())
        return await asyncio.shield(task)

    async def close(self) -> None:
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)


class Fetcher:
    """An async context manager. `named` says that the user wrote the address, not a stranger."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        servers = {
            "searxng": settings.searxng_url,
            "exa": os.environ.get("EXA_BASE_URL"),
            "mcp": settings.servers["exa"].url if "exa" in settings.servers else None,
        }
        in_use = settings.retrievers or ("exa",)
        # The user named these, so their own pages may be private; other ports there may not.
        self._servers = {origin_of(url) for name in in_use if (url := servers.get(name))}
        self._cookies = CookieJar()
        self._slots = asyncio.Semaphore(PARALLEL)
        self._pacers: defaultdict[str, Pacer] = defaultdict(Pacer)
        self._pages = _Once[Document | None]()
        self._robots = _Once[Protego]()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._pages.close()
        await self._robots.close()

    async def document(self, url: str, named: bool) -> Document:
        """The page, cited under `url` without its secrets, or a `SourceError` that says why not."""
        document = await self.changed(url, None, None, named)
        assert document is not None  # only a conditional request can find a page unchanged
        return document

    async def changed(
        self, url: str, etag: str | None, last_modified: str | None, named: bool
    ) -> Document | None:
        """Like `document`, but None if the server says that the page is as it was."""
        asked = {"If-None-Match": etag, "If-Modified-Since": last_modified}
        conditions = {header: value.encode() for header, value in asked.items() if value}
        shown = without_secrets(url)
        try:
            document = await self._pages.get(
                (canonical(url), named, etag, last_modified),
                lambda: retrying(lambda: self._read(url, conditions, named), attempts=2),
            )
        except SourceError as error:
            reason = str(error).rstrip(".")
            message = f"{reason}." if shown in reason else f"Can't read {shown}: {reason}."
            if isinstance(error, Refused) and error.turned_away:
                remedy = "" if self._settings.contact else f" {CONTACT_REMEDY}."
                raise Refused(message + remedy, error.status) from None
            raise SourceError(message, error.transient) from None
        return cited_as(document, shown) if document else None

    async def api(self, url: str, parameters: Mapping[str, str]) -> Reply:
        """A search service's reply. Its caller keeps to its rate; robots.txt is for crawlers."""
        address = web_address(url).copy_merge_params(parameters)
        return await self._follow(address, {}, origin_of(str(address)))

    async def _read(self, url: str, conditions: dict[str, bytes], named: bool) -> Document | None:
        address = web_address(url)
        origin = origin_of(str(address))
        trusted = origin if named or origin in self._servers else None

        async def admit(hop: httpx.URL) -> None:
            if not named and not allowed(str(hop), self._settings):
                raise SourceError(f"it leads to {hop.host}, which the domain settings leave out")
            await self._be_polite(hop, trusted)

        reply = await self._follow(address, conditions, trusted, admit)
        if reply.status == httpx.codes.NOT_MODIFIED and conditions:
            return None
        if reply.headers.get("cf-mitigated") == "challenge" or walls.has_wall_title(reply.body):
            raise walls.BotWall
        reply.raise_for_status()
        kind = reply.headers.get("content-type", "")
        document = await asyncio.to_thread(parse, reply.body, without_secrets(url), kind)
        if walls.reads_like_a_wall(document):
            raise walls.BotWall
        etag, last_modified = reply.headers.get("etag"), reply.headers.get("last-modified")
        return document.model_copy(update={"etag": etag, "last_modified": last_modified})

    async def _follow(
        self,
        url: httpx.URL,
        headers: dict[str, bytes],
        trusted: str | None,
        admit: Callable[[httpx.URL], Awaitable[None]] | None = None,
    ) -> Reply:
        """The reply at the end of the redirects. Only the `trusted` origin may be private."""
        for _ in range(MAX_REDIRECTS + 1):
            if origin_of(str(url)) != trusted:
                trusted = None  # a stranger may not send the request back inside
            if admit:
                await admit(url)
            async with self._slots:
                reply = await download(
                    url, headers, trusted is not None, self._settings, self._cookies
                )
            if reply.status not in _REDIRECTS or "location" not in reply.headers:
                return reply
            url = web_address(reply.headers["location"], base=url)
        raise SourceError(f"it redirects more than {MAX_REDIRECTS} times")

    async def _be_polite(self, url: httpx.URL, trusted: str | None) -> None:
        origin = origin_of(str(url))
        rules = await self._robots.get((origin, trusted), lambda: self._rules(origin, trusted))
        if not rules.can_fetch(str(url), AGENT):
            raise SourceError("the site's robots.txt forbids it. Save it and name the file")
        usual = 0.0 if url.host in THIS_MACHINE else INTERVAL
        asked = min(rules.crawl_delay(AGENT) or 0.0, LONGEST_INTERVAL)
        await self._pacers[url.host].turn(max(usual, asked))

    async def _rules(self, origin: str, trusted: str | None) -> Protego:
        """As in RFC 9309: a missing file allows everything, and a failing server nothing."""
        try:
            reply = await self._follow(httpx.URL(f"{origin}/robots.txt"), {}, trusted)
            reply.raise_for_status()
        except SourceError as error:
            if error.transient:
                raise
            return Protego.parse("")
        return Protego.parse(reply.body[:MAX_ROBOTS_BYTES].decode("utf-8-sig", "replace"))
