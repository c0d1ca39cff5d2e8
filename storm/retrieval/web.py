"""Which web searches a run uses."""

import os
from collections.abc import Callable

from storm.core.names import RetrieverName
from storm.core.progress import Progress
from storm.core.settings import Settings
from storm.core.steps import Steps
from storm.retrieval import exa
from storm.retrieval.arxiv import Arxiv
from storm.retrieval.exa_mcp import ExaMcp
from storm.retrieval.keyless import Keyless
from storm.retrieval.protocol import WebRetriever
from storm.retrieval.search import Engine, WebSearch, has_answered
from storm.retrieval.searxng import Searxng
from storm.sources.fetch import Fetcher


def web_retrievers(
    settings: Settings, steps: Steps, fetcher: Fetcher, progress: Progress, rechecking: bool = False
) -> list[WebRetriever]:
    return [
        WebSearch(
            name,
            engine(name, settings, fetcher, progress),
            settings,
            steps,
            fetcher,
            progress,
            rechecking,
        )
        for name in chosen(settings, has_answered("exa", steps))
    ]


def chosen(settings: Settings, exa_has_answered: bool = False) -> tuple[RetrieverName, ...]:
    if settings.retrievers:
        return tuple(dict.fromkeys(settings.retrievers))
    if settings.sources or settings.vault:
        return ()  # queries are drawn from the sources' text, which may be private
    # A run that Exa has answered stays with it, so that replaying it needs no key.
    return ("exa",) if os.environ.get(exa.KEY) or exa_has_answered else ("web",)


def engine(name: RetrieverName, settings: Settings, fetcher: Fetcher, progress: Progress) -> Engine:
    engines: dict[RetrieverName, Callable[[], Engine]] = {
        "exa": lambda: exa.Exa(settings),
        "web": lambda: Keyless(settings),
        "mcp": lambda: ExaMcp(settings, progress),
        "arxiv": lambda: Arxiv(fetcher),
        "searxng": lambda: Searxng(settings, fetcher),
    }
    return engines[name]()
