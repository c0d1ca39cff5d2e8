"""Which web searches a run uses."""

import os
from collections.abc import Callable

from storm.core.names import RetrieverName
from storm.core.progress import Progress
from storm.core.settings import Settings
from storm.core.steps import Steps
from storm.retrieval import exa
from storm.retrieval.arxiv import Arxiv
from storm.retrieval.duckduckgo import DuckDuckGo
from storm.retrieval.exa_mcp import ExaMcp
from storm.retrieval.protocol import Retriever
from storm.retrieval.search import Engine, WebSearch, has_answered
from storm.retrieval.searxng import Searxng
from storm.sources.fetch import Fetcher


def web_retrievers(
    settings: Settings, steps: Steps, fetcher: Fetcher, progress: Progress
) -> list[Retriever]:
    engines: dict[RetrieverName, Callable[[], Engine]] = {
        "exa": lambda: exa.Exa(settings),
        "web": lambda: DuckDuckGo(settings),
        "mcp": lambda: ExaMcp(settings, progress),
        "arxiv": lambda: Arxiv(fetcher),
        "searxng": lambda: Searxng(settings, fetcher),
    }
    return [
        WebSearch(name, engines[name](), settings, steps, fetcher, progress)
        for name in dict.fromkeys(settings.retrievers or _by_default(settings, steps))
    ]


def _by_default(settings: Settings, steps: Steps) -> tuple[RetrieverName, ...]:
    if settings.sources or settings.vault:
        return ()  # queries are drawn from the sources' text, which may be private
    # A run that Exa has answered stays with it, so that replaying it needs no key.
    return ("exa",) if os.environ.get(exa.KEY) or has_answered("exa", steps) else ("web",)
