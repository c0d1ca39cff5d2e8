"""The user's own SearXNG instance, through its JSON interface."""

import orjson

from storm.errors import SourceError, UsageError
from storm.retrieval.duckduckgo import within_domains
from storm.retrieval.search import Hit
from storm.settings import Settings
from storm.sources.fetch import Fetcher
from storm.sources.pacing import Pacer, Refused
from storm.sources.urls import is_web, without_secrets

INTERVAL = 1.0  # an instance passes each query on to engines that ban quick callers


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
        parameters = {"q": within_domains(query, self._settings), "format": "json"}
        try:
            reply = orjson.loads(await self._fetcher.api(self._url, parameters))
            hits = [Hit(str(result["url"])) for result in reply["results"] if result.get("url")]
        except Refused as error:
            if error.status not in (401, 403, 404):
                raise
            raise UsageError(
                f"{shown} answered {error.status}. Check searxng_url, and that `json` is "
                "among search.formats in the instance's settings.yml."
            ) from None
        except (orjson.JSONDecodeError, KeyError, TypeError, AttributeError):
            raise SourceError(f"{shown} does not answer as SearXNG. Check searxng_url") from None
        if not hits and reply.get("unresponsive_engines"):
            raise SourceError("the instance's engines did not answer it", transient=True)
        return hits
