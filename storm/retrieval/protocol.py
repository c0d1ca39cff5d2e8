"""What every retriever offers."""

from typing import Protocol

from storm.core.errors import SourceError
from storm.core.records import Passage


class Retriever(Protocol):
    name: str

    async def search(self, query: str, limit: int) -> list[Passage]:
        """Passages for a query as typed, best first, in an order that timing never changes.

        A local index gives its `limit` best passages. A web search gives every passage of its
        `limit` best pages, and the caller ranks them. No hits is an empty list; a failed search
        raises `SourceError`; a missing or wrong key raises `UsageError` or `StormError`.
        """
        ...


class WebRetriever(Retriever, Protocol):
    @property
    def failure(self) -> SourceError | None:
        """That of the latest search, if it failed."""
        ...
