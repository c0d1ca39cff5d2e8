"""The checks of models and searches. Each one that is configured gets one small request."""

import asyncio
from contextlib import suppress

from storm.core import extras
from storm.core.consent import require_may_reach
from storm.core.errors import StormError, UnusableReply
from storm.core.names import STAGES, RetrieverName
from storm.core.progress import Progress
from storm.core.settings import Settings
from storm.doctor.check import Check, broken
from storm.lm import kernels, routes, weights
from storm.lm.backends import Backends
from storm.lm.wire import Call
from storm.retrieval import web
from storm.sources import network
from storm.sources.fetch import Fetcher

GREETING = Call("Answer in one word.", ("Say OK.",), None, 16, {})
QUERY = "photosynthesis"
TIMEOUT = 45.0  # seconds for a reply, unless the settings say; a server may be loading the model
# Bytes that the default model and its encoders take in the hub's cache, and in storm's.
FIRST_DOWNLOAD = (3 * 10**9, 0)


def _names(settings: Settings) -> list[str]:
    return list(dict.fromkeys(map(settings.model_for, STAGES)))


def to_download(settings: Settings) -> tuple[int, int]:
    """Known only for the default model: another's size would have to be asked of the hub."""
    for name in _names(settings):
        with suppress(StormError):  # the model's own check tells of it
            route = routes.resolve(name, settings.api_base)
            default = (route.provider, route.model) == ("local", weights.DEFAULT)
            if default and extras.installed("local") and not weights.is_ready(route.model):
                return FIRST_DOWNLOAD
    return 0, 0


async def models(settings: Settings, progress: Progress) -> list[Check]:
    settings = settings.model_copy(update={"timeout": settings.timeout or TIMEOUT})
    async with Backends(settings, progress) as backends:
        return [await _model(name, settings, backends, progress) for name in _names(settings)]


def engine(settings: Settings, progress: Progress) -> list[Check]:
    """Which build the embedded model runs on, if a stage uses it."""
    providers = set()
    for name in _names(settings):
        with suppress(StormError):  # the model's own check tells of it
            providers.add(routes.resolve(name, settings.api_base).provider)
    if "local" not in providers or not extras.installed("local"):
        return []
    try:
        build = kernels.build(progress)
    except StormError as error:
        return [broken("engine", error)]
    message = f"The {'tuned' if build.tuned else 'stock'} build. {build.detail}"
    return [Check(name="engine", state="warning" if build.fixable else "ok", message=message)]


async def _model(model: str, settings: Settings, backends: Backends, progress: Progress) -> Check:
    name = f"model {model}"
    try:
        route = routes.resolve(model, settings.api_base)
        if route.provider == "agent":
            return Check(name=name, state="ok", message="The caller answers; it needs no key.")
        if route.provider == "local":
            return Check(name=name, state="ok", message=_embedded(route.model))
        progress.task(name, "asking")
        client = await backends.client(route, settings)
        await client.reply(GREETING, lambda _: None)
    except UnusableReply as error:
        message = f"It answers, but {error}. If runs fail too, choose another --model."
        return Check(name=name, state="warning", message=message)
    except StormError as error:
        return broken(name, error)
    finally:
        progress.task(name, None)
    key = ", and accepts the key" if route.key else ""
    return Check(name=name, state="ok", message=f"{route.url or 'It'} answers{key}.")


def _embedded(model: str) -> str:
    weights.check(model)
    extras.require("local", "The embedded model")
    if weights.is_ready(model):
        return f"{model} is on this machine, and needs no key."
    return f"{model} needs no key. The first run prepares it, downloading it if need be."


async def searches(settings: Settings, progress: Progress) -> list[Check]:
    names = web.chosen(settings)
    if not names:
        message = "The web is off, because sources or a vault are set. --retriever turns it on."
        return [Check(name="search", state="off", message=message)]
    async with Fetcher(settings) as fetcher:
        checks = await asyncio.gather(*(_search(n, settings, fetcher, progress) for n in names))
    return [*checks, await _pages(settings)] if {"web", "searxng"} & set(names) else checks


async def _search(
    retriever: RetrieverName, settings: Settings, fetcher: Fetcher, progress: Progress
) -> Check:
    name = f"search {retriever}"
    if retriever == "web" and not settings.retrievers:
        message = "DuckDuckGo is the default, and wasn't contacted. To try it, add --retriever web."
        return Check(name=name, state="off", message=message)
    try:
        if retriever == "searxng" and (url := settings.searxng_url):
            origin = "`searxng_url` in storm.toml"
            require_may_reach(url, "your searches", origin, progress, variable="STORM_SEARXNG_URL")
        hits = await web.engine(retriever, settings, fetcher, progress)(QUERY, 1)
    except StormError as error:
        return broken(name, error)
    if hits or settings.include_domains:
        return Check(name=name, state="ok", message="It answers.")
    message = f"It finds nothing for '{QUERY}'. If runs find nothing, choose another --retriever."
    return Check(name=name, state="warning", message=message)


async def _pages(settings: Settings) -> Check:
    """Whether the pages that a search lists could be asked for. None is."""
    try:
        await network.new_client("").aclose()
    except StormError as error:
        return broken("pages", error)
    if not settings.contact:
        return Check(name="pages", state="warning", message=f"{network.CONTACT_REMEDY}.")
    message = f"Sites are told: {network.user_agent(settings.contact)}"
    return Check(name="pages", state="ok", message=message)
