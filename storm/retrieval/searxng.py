"""The user's own SearXNG instance, through its JSON interface."""

import re

import orjson

from storm.core.errors import SourceError, UsageError
from storm.core.settings import Settings
from storm.core.urls import is_web, without_secrets
from storm.retrieval.search import Hit, within_domains
from storm.sources.documents import one_line
from storm.sources.fetch import Fetcher
from storm.sources.pacing import Pacer

INTERVAL = 1.0  # an instance passes each query on to engines that ban quick callers
# To SearXNG `!wp` picks an engine, `!!g` redirects, `:fr` is a language and `<5` a timeout.
_COMMAND = re.compile(r"(?<!\S)[!:<]+")


class Searxng:
    def __init__(self, settings: Settings, fetcher: Fetcher) -> None:
        if not settings.searxng_url or not is_web(settings.searxng_url):
            raise UsageError(
                "--retriever searxng needs your instance's http or https address. "
                "Set searxng_url in storm.toml, or STORM_SEARXNG_URL."
            )
        self._url = settings.searxng_url.rstrip("/").removesuffix("/search") + "/search"
        self._settings = settings
        self._fetcher = fetcher
        self._pacer = Pacer()

    async def __call__(self, query: str, limit: int) -> list[Hit]:
        await self._pacer.turn(INTERVAL)
        shown = without_secrets(self._url)
        text = within_domains(_COMMAND.sub("", query), self._settings)
        reply = await self._fetcher.api(self._url, {"q": text, "format": "json"})
        if reply.status in (401, 403, 404):
            raise UsageError(
                f"{shown} answered {reply.status}. Check searxng_url, and that `json` is "
                "among search.formats in the instance's settings.yml."
            )
        if reply.status == 429:
            raise SourceError(
                f"{shown} answered 429. Its limiter allows only a few JSON searches an hour: put "
                "this machine under pass_ip in its limiter.toml, or turn server.limiter off",
                transient=True,
            )
        reply.raise_for_status()
        try:
            found = orjson.loads(reply.body)
            hits = [
                Hit(str(r["url"]), str(r.get("title") or ""), snippet=str(r.get("content") or ""))
                for r in found["results"]
                if r.get("url")
            ]
            silent = [": ".join(map(str, pair)) for pair in found.get("unresponsive_engines", ())]
        except (orjson.JSONDecodeError, KeyError, TypeError, AttributeError):
            raise SourceError(f"{shown} does not answer as SearXNG. Check searxng_url") from None
        if silent and not hits:
            causes = one_line("; ".join(silent))
            raise SourceError(f"the instance's engines did not answer ({causes})", transient=True)
        return hits
