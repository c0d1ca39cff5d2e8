"""A web site on loopback: `with Site() as site: url = site.add("/a", page("Title", "Text."))`."""

import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl


@dataclass
class Request:
    path: str
    query: dict[str, str]
    headers: Message
    body: bytes


@dataclass
class Response:
    body: str | bytes | Iterable[bytes] = b""
    status: int = 200
    content_type: str = "text/html; charset=utf-8"
    headers: dict[str, str] = field(default_factory=dict)


def page(title: str, *paragraphs: str, **headers: str) -> Response:
    body = "".join(f"<p>{escape(paragraph)}</p>" for paragraph in paragraphs)
    return Response(
        f"<!doctype html><html><head><title>{escape(title)}</title></head>"
        f"<body><article><h1>{escape(title)}</h1>{body}</article></body></html>",
        headers={name.replace("_", "-"): value for name, value in headers.items()},
    )


def redirect(location: str) -> Response:
    return Response(status=302, headers={"Location": location})


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, _, query = self.path.partition("?")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        response = self.server.site.answer(
            Request(path, dict(parse_qsl(query)), self.headers, body)
        )
        content = response.body.encode() if isinstance(response.body, str) else response.body
        with suppress(ConnectionError):  # a client may hang up, as on an endless body
            self.send_response(response.status)
            for name, value in {"Content-Type": response.content_type, **response.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            for chunk in [content] if isinstance(content, bytes) else content:
                self.wfile.write(chunk)

    do_POST = do_GET

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 64


class Site:
    def __init__(self):
        self.requests: list[Request] = []
        self._routes = {}
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.site = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def add(self, path: str, *responses: Response | Callable[[Request], Response]) -> str:
        """Serve these in turn, and the last one from then on. Gives the page's address."""
        self._routes[path] = list(responses)
        return self.url + path

    def answer(self, request: Request) -> Response:
        self.requests.append(request)
        waiting = self._routes.get(request.path, [Response("Not found", 404)])
        response = waiting.pop(0) if len(waiting) > 1 else waiting[0]
        return response(request) if callable(response) else response

    def visits(self, path: str) -> int:
        return sum(request.path == path for request in self.requests)
