"""Exa's MCP server. Its tools and their arguments vary by version, so they are discovered."""

import os
import re
from typing import Any

import orjson

from storm.core.errors import SourceError, StormError
from storm.core.extras import require
from storm.core.progress import Progress
from storm.core.settings import Server, Settings
from storm.core.urls import domain
from storm.retrieval.exa import KEY, PAGE_CHARACTERS, whole_lines
from storm.retrieval.search import Hit
from storm.sources.connectors import SEARCH_SERVER
from storm.sources.pacing import Pacer

TOOLS = ("web_search_advanced_exa", "web_search_exa")  # the first gives whole pages
URL = f"https://mcp.exa.ai/mcp?tools={','.join(TOOLS)}"
INTERVAL = 0.5
# Each category under its present name and its earlier ones. One narrows a search to a kind of
# page, so only words that ask for that kind choose it.
CATEGORIES = {
    ("publication", "research paper"): r"(research|scientific|academic) (papers?|literature)"
    r"|papers (on|about)|arxiv|preprints?|peer.reviewed"
    r"|meta.analys[ie]s|(clinical|controlled) trials?",
    ("company",): r"companies|start-?ups|vendors|competitors|company (profile|overview)",
}
_RESULT = re.compile(
    r"(?:\A|\n---\n)\s*Title: (.*)\nURL: (\S+)\n(?:Published: (.*)\n)?(?:Author: .*\n)?"
    r"(?:(?:Highlights|Text):)?"
)


class ExaMcp:
    def __init__(self, settings: Settings, progress: Progress) -> None:
        require("mcp", "--retriever mcp")
        self._settings = settings
        self._progress = progress
        self._pacer = Pacer()

    async def __call__(self, query: str, limit: int) -> list[Hit]:
        from storm.sources.connectors import client

        if server := self._settings.servers.get(SEARCH_SERVER):
            client.require_consent(SEARCH_SERVER, server, self._progress, None)
        else:
            headers = {"x-api-key": f"${{{KEY}}}"} if os.environ.get(KEY) else {}
            server = Server(url=URL, headers=headers)
        await self._pacer.turn(INTERVAL)
        try:
            async with client.connect(SEARCH_SERVER, server, f"Check {KEY}") as session:
                tool = next((name for name in TOOLS if name in session.tools), TOOLS[-1])
                accepted = session.tools.get(tool, {}).get("properties", {})
                result = await session.call(tool, self._arguments(query, limit, accepted))
        except client.SignInNeeded as error:
            raise StormError(f"Can't search: {error}.") from None
        return _hits(client.text_of(result))

    def _arguments(self, query: str, limit: int, accepted: dict[str, Any]) -> dict[str, Any]:
        options: dict[str, Any] = {"numResults": limit, "textMaxCharacters": PAGE_CHARACTERS}
        suited = (
            names for names, cue in CATEGORIES.items() if re.search(rf"(?i)\b({cue})\b", query)
        )
        if self._settings.include_domains:
            options["includeDomains"] = [domain(entry) for entry in self._settings.include_domains]
        elif self._settings.exclude_domains:
            options["excludeDomains"] = [domain(entry) for entry in self._settings.exclude_domains]
        elif names := next(suited, None):
            if "category" in accepted:
                offered = accepted["category"].get("enum", names)
                options["category"] = next((name for name in names if name in offered), None)
            elif "category:" in accepted.get("query", {}).get("description", ""):
                query = f"category:{names[0]} {query}"
        return {"query": query} | {k: v for k, v in options.items() if v and k in accepted}


def _hits(reply: str) -> list[Hit]:
    if reply.startswith("No search results"):
        return []
    before, *fields = _RESULT.split(reply)
    if fields and not before:
        results = (fields[start : start + 4] for start in range(0, len(fields), 4))
        # Highlights are separate excerpts, which must not be read as one sentence.
        return [
            Hit(
                url, title.removeprefix("N/A"), date, re.sub(r"\[\.\.\.\]|\n", "\n\n", text).strip()
            )
            for title, url, date, text in results
        ]
    try:
        return [
            Hit(r["url"], r.get("title") or "", r.get("publishedDate"), whole_lines(r.get("text")))
            for r in orjson.loads(reply)["results"]
        ]
    except (orjson.JSONDecodeError, KeyError, TypeError):
        raise SourceError("the server's reply is not a list of results. Update storm") from None
