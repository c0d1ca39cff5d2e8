"""Exa's search API, which gives each page's text with the result."""

import os
import re
from functools import cached_property

import httpx
from socksio import SOCKSError

from storm.core.errors import SourceError, StormError, UsageError
from storm.core.settings import Settings
from storm.core.urls import domain, host_of
from storm.retrieval.search import Hit
from storm.sources import network
from storm.sources.pacing import Pacer, Refused

KEY = "EXA_API_KEY"
INTERVAL = 0.1  # Exa allows ten searches a second
TIMEOUT = 30.0
PAGE_CHARACTERS = 20_000


class Exa:
    def __init__(self, settings: Settings) -> None:
        self._include = [domain(entry) for entry in settings.include_domains]
        self._exclude = [domain(entry) for entry in settings.exclude_domains]
        self._pacer = Pacer()

    async def __call__(self, query: str, limit: int) -> list[Hit]:
        key = os.environ.get(KEY, "").strip()
        if not re.fullmatch(r"[!-~]+", key):
            raise UsageError(
                f"Searching with Exa needs a valid key. Set {KEY}, or use --retriever web."
            )
        from exa_py import AsyncExa
        from exa_py.errors import ExaTimeoutError

        class Connected(AsyncExa):
            """Its own client would trust certifi's certificates, and not the system's."""

            @cached_property
            def client(self) -> httpx.AsyncClient:
                return network.new_client(
                    host_of(self.base_url),
                    base_url=self.base_url,
                    headers=self.headers,
                    timeout=TIMEOUT,
                )

        await self._pacer.turn(INTERVAL)
        exa = Connected(key, timeout=TIMEOUT)
        try:
            async with exa.client:
                reply = await exa.search(
                    query,
                    num_results=limit,
                    include_domains=self._include or None,
                    # Exa takes only one of the two lists. Code applies both to the results.
                    exclude_domains=None if self._include else self._exclude or None,
                    contents={"text": {"max_characters": PAGE_CHARACTERS}},
                )
        except (ExaTimeoutError, httpx.HTTPError, SOCKSError) as error:
            cause = (
                "its certificate isn't trusted"
                if network.is_distrust(error)
                else type(error).__name__
            )
            raise SourceError(
                f"Exa can't be reached ({cause}). Check the network and any proxy", transient=True
            ) from None
        except (ValueError, KeyError, TypeError) as error:  # how exa-py meets a bad status or body
            raise _failure(str(error).replace(key, "…")) from None
        return [
            Hit(
                result.url or "",
                result.title or "",
                result.published_date,
                whole_lines(result.text),
            )
            for result in reply.results
        ]


def whole_lines(text: str | None) -> str:
    """The text without a last line that the size limit cut, which could be misquoted."""
    if text and len(text) >= PAGE_CHARACTERS:
        return text[: max(text.rfind("\n"), text.rfind(". ")) + 1]
    return text or ""


def _failure(message: str) -> StormError:
    if not (found := re.search(r"status code (\d+)", message)):
        return SourceError("Exa's reply is not a list of results. Try again later", transient=True)
    status = int(found[1])
    if status == 401:  # a 403 may be for this query alone, by Exa's content policy
        return StormError(f"Exa refused the key ({status}). Check {KEY}, or use --retriever web.")
    if status == 402:
        return StormError(f"The account of {KEY} has no credit. Add some, or use --retriever web.")
    return Refused(" ".join(message.split())[:200], status)
