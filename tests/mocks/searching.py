"""One search, as a run makes it. Its steps are stored in the working folder."""

from pathlib import Path

from storm.core.progress import Progress
from storm.core.settings import Settings
from storm.core.steps import Steps
from storm.retrieval.web import web_retrievers
from storm.sources.fetch import Fetcher

FACT = "The write-ahead log is flushed to disk before any page of the table is changed."


async def search(query="write-ahead log", limit=3, rechecking=False, **values):
    settings, progress = Settings(**values), Progress()
    async with Fetcher(settings) as fetcher:
        (retriever,) = web_retrievers(settings, Steps(Path("steps")), fetcher, progress, rechecking)
        return await retriever.search(query, limit), progress.warnings
