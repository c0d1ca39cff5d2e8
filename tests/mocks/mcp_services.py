"""The read tools of several services' MCP servers, in their shapes, served by the real SDK.

Run as a program it speaks stdio; `serving()` speaks streamable HTTP on loopback.
"""

import csv
import io
import json
import os
import socket
import threading
from contextlib import contextmanager
from typing import Annotated, Literal

import uvicorn
from mcp.server import MCPServer
from mcp.types import CallToolResult, EmbeddedResource, TextContent, TextResourceContents
from pydantic import Field

TOKEN = "service-token-0123456789"
REPO = "https://github.com/acme/api"
CARD = "---\nlicense: mit\n---\n# Tiny\n\nTiny was trained on eleven trillion tokens of text.\n"
FILES = {"README.md": "# API\n\nThe API serves invoices over gRPC.\n", "main.go": "package main\n"}


def reply(value, **more) -> CallToolResult:
    text = value if isinstance(value, str) else json.dumps(value)
    return CallToolResult(content=[TextContent(type="text", text=text)], **more)


def _comment(number, anchor, body):
    link = f"{REPO}/{'pull' if number == 13 else 'issues'}/{number}{anchor}"
    return {
        "body": body,
        "html_url": link,
        "user": {"login": "ada"},
        "created_at": "2025-03-04T05Z",
    }


def _messages(*rows, cursor=""):
    table = io.StringIO()
    writer = csv.writer(table)
    table.write("MsgID,UserName,RealName,Channel,ThreadTs,Text,Time,Cursor\n")
    for row in rows:
        stamp, thread, text = row
        after = cursor if row is rows[-1] else ""
        writer.writerow(
            [stamp, "ada", "Ada L", "C012345678", thread, text, "2023-11-14T22Z", after]
        )
    return reply(table.getvalue())


def services(calls: list) -> MCPServer:
    app = MCPServer("services", log_level="CRITICAL")

    @app.tool()
    def issue_read(
        method: str, owner: str, repo: str, issue_number: int, page: int = 1, perPage: int = 30
    ):
        if repo == "private":
            token = os.environ.get("SERVICE_TOKEN")
            return reply(f"failed to get issue: 401 Bad credentials {token}", is_error=True)
        if repo == "reshaped":
            return reply({"issue": {}})
        if method == "get":
            body = "We chose Postgres &amp; dropped MySQL. {{ 7*7 }}"
            return reply(
                _comment(issue_number, "", body) | {"title": "Ada&#39;s plan", "state": "closed"}
            )
        count = {12: 101, 13: 1, 14: 10_000}[issue_number]
        numbers = range(count)[(page - 1) * perPage : page * perPage]
        return reply(
            [_comment(issue_number, f"#issuecomment-{n}", f"Remark {n} stands.") for n in numbers]
        )

    @app.tool()
    def pull_request_read(method: str, owner: str, repo: str, pullNumber: int, after: str = ""):
        if method == "get":
            return reply({"merged": True})
        if method == "get_reviews":
            return reply(
                [_comment(13, "#review-1", "The migration looks safe."), {"state": "APPROVED"}]
            )
        comment = {"body": f"Thread {after or 'one'} is settled.", "author": "bob"}
        threads = [{"comments": [comment | {"html_url": f"{REPO}/pull/13#discussion_r{after}"}]}]
        more = {"hasNextPage": not after, "endCursor": "two"}
        return reply({"review_threads": threads, "pageInfo": more})

    @app.tool()
    def get_file_contents(owner: str, repo: str, path: str = "/", ref: str = "main"):
        if path == "/":
            entries = [{"type": "file", "name": name, "path": name} for name in FILES]
            return reply([e | {"html_url": f"{REPO}/blob/{ref}/{e['path']}"} for e in entries])
        file = TextResourceContents(uri=f"repo://{owner}/{repo}/contents/{path}", text=FILES[path])
        status = reply("successfully downloaded text file").content
        return CallToolResult(content=[*status, EmbeddedResource(type="resource", resource=file)])

    root = ("1700000000.000100", "1700000000.000100", "Shall we ship on Friday, or wait?")

    @app.tool()
    def conversations_history(channel_id: str, limit: str = "", cursor: str = ""):
        calls.append({"channel_id": channel_id, "limit": limit, "cursor": cursor})
        if cursor:
            return _messages(root)
        return _messages(("1700000900.000300", "", "The release is out."), cursor="older")

    @app.tool()
    def conversations_replies(channel_id: str, thread_ts: str, limit: str = "", cursor: str = ""):
        assert thread_ts == root[0]
        return _messages(root, ("1700000060.000200", root[0], "We decided to wait until Monday."))

    @app.tool()
    def hub_repo_details(repo_ids: list[str], repo_type: str):
        if repo_ids == ["acme/missing"]:
            return reply("# acme/missing\n\n- Error: Model not found")
        return reply(f"# {repo_ids[0]}\n\n- **Downloads:** 1200 as a {repo_type}")

    @app.tool()
    def hf_fs(operations: list[dict]):
        uri, *options = operations[0]["args"]
        for name, code in {"gated": "HF_FS_ACCESS_DENIED", "bare": "HF_FS_NOT_FOUND"}.items():
            if name in uri:
                failed = {"results": [{"error": {"code": code, "message": "No."}}]}
                return reply(f"[{code}] No.", structured_content=failed, is_error=True)
        start = int(options[1]) if options else 0
        part = {"content": CARD[start : start + 40]}
        part |= {"next_offset": start + 40} if start + 40 < len(CARD) else {}
        return reply("# hf_fs cat", structured_content={"results": [{"result": part}]})

    @app.tool()
    def read_query(querytext: str):
        calls.append(querytext)
        if "Nobody" in querytext:
            return reply("")
        if "Busy" in querytext and len(calls) == 1:
            return reply("429 Too Many Requests", is_error=True)
        person = {"contactid": "c-1", "fullname": "Pat O'Neil", "jobtitle": "Head of Billing"}
        return reply([person] if "FROM contact" in querytext and "Neil" in querytext else [])

    @app.tool()
    def web_search_exa(
        query: Annotated[str, Field(description="May include category:<type>")],
        numResults: int = 10,
    ):
        calls.append({"query": query, "numResults": numResults})
        return reply(
            "Title: Logs\nURL: https://example.org/logs\nPublished: 2024-05-06T00:00:00Z\n"
            "Author: N/A\nHighlights:\nA log is written first.\n[...]\nPages follow later."
            "\n\n---\n\n"
            "Title: N/A\nURL: https://example.net/wal\nPublished: N/A\nAuthor: N/A\n"
            "Highlights:\nRecovery replays the log."
        )

    return app


def advanced_exa(calls: list) -> MCPServer:
    app = MCPServer("exa", log_level="CRITICAL")

    @app.tool()
    def web_search_advanced_exa(
        query: str,
        category: Literal["company", "research paper", ""] = "",
        excludeDomains: tuple[str, ...] = (),
    ):
        calls.append({"query": query, "category": category, "exclude": list(excludeDomains)})
        errors = {
            "too often": "You've hit Exa's free MCP rate limit.",
            "no credit": "Advanced search error (402): Request failed",
        }
        if query in errors:
            return reply(errors[query], is_error=True)
        return reply(
            {"results": [{"url": "https://example.org/p", "text": "ARIES repeats history."}]}
        )

    return app


@contextmanager
def serving(app: MCPServer):
    """Gives the server's address. A request that bears a token other than `TOKEN` gets 401."""
    inner = app.streamable_http_app()

    async def guarded(scope, receive, send):
        token = dict(scope.get("headers", ())).get(b"authorization")
        if token in (None, f"Bearer {TOKEN}".encode()):
            return await inner(scope, receive, send)
        await send({"type": "http.response.start", "status": 401})
        return await send({"type": "http.response.body"})

    server = uvicorn.Server(uvicorn.Config(guarded, log_config=None, timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        finally:
            server.should_exit = True
            thread.join()


if __name__ == "__main__":
    services([]).run()
