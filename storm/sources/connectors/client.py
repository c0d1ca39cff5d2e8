"""A session with one MCP server, whose every failure becomes a reason that holds no secret."""

import logging
import os
import re
import tempfile
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any, TextIO

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, RequestTimeoutError
from mcp.types import CallToolResult, TextContent

from storm.core import consent
from storm.core.errors import SourceError, StormError, UsageError
from storm.core.progress import Progress
from storm.core.records import digest
from storm.core.settings import Server
from storm.core.urls import is_web, without_secrets
from storm.sources.connectors import SEARCH_SERVER
from storm.sources.connectors.preset import Preset
from storm.sources.pacing import Refused

MAX_TOOL_PAGES = 20
WORTH_WAITING = 60  # seconds: for a quota by the minute, but not for one by the hour
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_SIGN_IN = re.compile(
    r"\b40[123]\b|unauthori[sz]ed|forbidden|credentials|authenticat|(invalid|not)_auth|_token\b"
    r"|token_|access.denied|logged in|invalid api key|missing_scope",
    re.IGNORECASE,
)
_PASSING = re.compile(r"\b(429|50[0234])\b|rate.?limit|not ready|timed out", re.IGNORECASE)
# GitHub's and Slack's servers pass a rate limit's wait on in Go's notation, as in 1m30s.
_WAIT = re.compile(r"retry after (?:(\d+)m)?(\d+)s", re.IGNORECASE)

# The SDK logs tracebacks of faults that are reported here in a line.
for _logger in ("mcp", "client"):
    logging.getLogger(_logger).addHandler(logging.NullHandler())


class SignInNeeded(SourceError):
    """The server wants credentials, or better ones."""


def _written(server: Server) -> list[str]:
    return [*server.command, server.url or "", *server.env.values(), *server.headers.values()]


def _variables(server: Server) -> list[str]:
    return _VARIABLE.findall("\n".join(_written(server)))


def require_consent(name: str, server: Server, progress: Progress, own: Preset | None) -> None:
    """A project's `own` preset chooses the tools that are called, so it is agreed to as well."""
    if bool(server.command) == bool(server.url):
        raise UsageError(f"storm.toml: give [servers.{name}] either a `command` or a `url`.")
    origin = f"[servers.{name}] in storm.toml"
    if own:
        tools = sorted({call.tool for read in own.reads for call in read.calls})
        origin += f", with the preset {server.preset} ({digest(own)[:12]}: {', '.join(tools)}),"
    if server.url and name == SEARCH_SERVER and not _variables(server):
        consent.require_may_reach(server.url, "your searches", origin, progress)
    elif server.url:
        consent.require_may_send(_variables(server), server.url, origin, progress)
    else:
        consent.require_allowed(server.command, origin, progress, server.env)


def text_of(result: CallToolResult) -> str:
    return "\n".join(part.text for part in result.content if isinstance(part, TextContent))


class Session:
    def __init__(self, name: str, server: Server, sign_in: str) -> None:
        self.name = name
        self.tools: dict[str, dict[str, Any]] = {}  # the schema of each tool's arguments
        self._server = server
        self._sign_in = sign_in
        self._status, self._retry_after = 0, ""  # of the latest HTTP reply to a message

    async def call(
        self, tool: str, arguments: Mapping[str, Any], harmless: str | None = None
    ) -> CallToolResult:
        """The tool's reply. An error is raised, unless it holds the `harmless` words."""
        if tool not in self.tools:
            raise SourceError(
                f"the {self.name} server has no tool '{tool}'. It may be renamed or switched off; "
                f"the server offers {', '.join(sorted(self.tools)[:40]) or 'none'}. "
                "Use another version of the server, or correct a copy of its preset"
            )
        try:
            result = await self._client.call_tool(tool, dict(arguments))
        except (ConnectionClosedError, RequestTimeoutError):
            raise  # `connect` explains these
        except MCPError as error:  # the session outlives it, so the call can be made again
            raise self._refusal() or self.failure("gave an error", str(error)) from None
        if result.is_error and not (harmless and harmless in text_of(result)):
            raise self.failure(f"answered {tool} with an error", text_of(result))
        return result

    def failure(self, what: str, said: str, transient: bool = False) -> SourceError:
        """The error for what the server `said`, with the way to sign in where that is the cause."""
        secrets = [os.environ.get(variable, "") for variable in _variables(self._server)]
        for value in (*self._server.env.values(), *self._server.headers.values()):
            secrets += value.split()[-1:]
        for secret in sorted(secrets, key=len, reverse=True):
            said = said.replace(secret, "…") if len(secret) >= 6 else said
        words = "".join(c if c.isprintable() else " " for c in said).split()
        said = " ".join(map(without_secrets, words)).rstrip(".")
        brief = said if len(said) <= 400 else f"{said[:200]} … {said[-200:]}"
        message = f"the {self.name} server {what}{': ' if brief else ''}{brief}"
        said = re.sub(r"https?://\S+", "", said)  # the address of issue 429 is no rate limit
        if _PASSING.search(said):  # first, because GitHub limits the rate with a 403
            asked = _WAIT.search(said)
            wait = 60 * int(asked[1] or 0) + int(asked[2]) if asked else 0
            worth = str(wait) if wait <= WORTH_WAITING else ""
            return Refused(f"{message}. Try again later", httpx2.codes.TOO_MANY_REQUESTS, worth)
        if _SIGN_IN.search(said):
            return SignInNeeded(f"{message}. {self._sign_in}")
        fix = f"Check the source's name and [servers.{self.name}] in storm.toml"
        return SourceError(f"{message}. {fix}", transient)

    def _refusal(self) -> SourceError | None:
        if self._status < httpx2.codes.BAD_REQUEST:
            return None
        wait = f", retry after {self._retry_after}s" if self._retry_after.isdecimal() else ""
        return self.failure("refused the request", f"HTTP {self._status}{wait}")

    def _filled(self, text: str) -> str:
        def value(found: re.Match[str]) -> str:
            if not os.environ.get(found[1]):
                raise SignInNeeded(f"the {self.name} server needs {found[1]} set. {self._sign_in}")
            return os.environ[found[1]].strip()

        return _VARIABLE.sub(value, text)

    async def _note_status(self, response: httpx2.Response) -> None:
        if response.request.method == "POST":  # the SDK's errors leave the status out
            self._status = response.status_code
            self._retry_after = response.headers.get("retry-after", "")

    async def _open(self, stack: AsyncExitStack, log: TextIO) -> None:
        server = self._server
        if server.url:
            if not is_web(url := self._filled(server.url)):
                raise UsageError(f"storm.toml: the url of [servers.{self.name}] must be http(s).")
            http = httpx2.AsyncClient(
                headers={name: self._filled(value) for name, value in server.headers.items()},
                timeout=server.timeout,
                event_hooks={"response": [self._note_status]},
            )
            transport = streamable_http_client(
                url, http_client=await stack.enter_async_context(http)
            )
        else:
            program, *arguments = map(self._filled, server.command)
            env = {name: self._filled(value) for name, value in server.env.items()}
            launch = StdioServerParameters(command=program, args=arguments, env=env)
            transport = stdio_client(launch, errlog=log)
        self._client = await stack.enter_async_context(
            Client(transport, read_timeout_seconds=server.timeout, validate_tool_results=False)
        )
        cursor = None
        for _ in range(MAX_TOOL_PAGES):
            page = await self._client.list_tools(cursor=cursor)
            self.tools |= {tool.name: tool.input_schema for tool in page.tools}
            if not (cursor := page.next_cursor):
                break

    def _explain(self, error: BaseException, log: TextIO) -> BaseException:
        if isinstance(error, RequestTimeoutError | httpx2.TimeoutException):
            return SourceError(
                f"the {self.name} server gave no answer in {self._server.timeout:g} s. "
                f"Check it, or raise `timeout` under [servers.{self.name}]",
                transient=True,
            )
        if refusal := self._refusal():
            return refusal
        if isinstance(error, httpx2.HTTPError | httpx2.InvalidURL):
            return self.failure("can't be reached", type(error).__name__, transient=True)
        if isinstance(error, ConnectionClosedError):
            log.seek(0)
            return self.failure("stopped", "".join(log.readlines()[-20:]), transient=True)
        if isinstance(error, OSError):
            program = self._server.command[0] if self._server.command else ""
            return self.failure("can't be started", f"{program}: {error.strerror}. Install it")
        return self.failure("gave an error", str(error))


def _leaves(error: BaseException) -> Iterator[BaseException]:
    if isinstance(error, BaseExceptionGroup):
        for inner in error.exceptions:
            yield from _leaves(inner)
    else:
        yield error


# ValueError is how pydantic and httpx2 refuse a malformed message or header.
_FAULTS = (MCPError, httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError)


@asynccontextmanager
async def connect(name: str, server: Server, sign_in: str) -> AsyncIterator[Session]:
    """Start or reach a server that the user has agreed to, and learn its tools."""
    session = Session(name, server, sign_in)
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
        try:
            async with AsyncExitStack() as stack:
                await session._open(stack, log)
                yield session
        except (ExceptionGroup, *_FAULTS) as group:  # the SDK's task groups wrap what is raised
            errors = list(_leaves(group))
            if ours := [error for error in errors if isinstance(error, StormError)]:
                raise ours[0] from None
            if faults := [error for error in errors if isinstance(error, _FAULTS)]:
                raise session._explain(faults[0], log) from None
            raise
