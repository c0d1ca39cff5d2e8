"""A chat server on loopback: OpenAI's two protocols, Anthropic's, Gemini's and Ollama's."""

import json
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

_GOOGLE_STATUSES = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
}
_ANTHROPIC_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
}


@dataclass(frozen=True)
class Fault:
    """Anything but a good reply.

    Fault(429, headers={"Retry-After": "1"}), Fault(400, "context length exceeded"),
    Fault(text="Half a sent", finish="length"), Fault(text=None), Fault(hang=True),
    Fault(drop=True), Fault(raw=b"<html>").
    """

    status: int = 200
    text: str | None = "failed"  # the reply's content, or the error's message
    finish: str = "stop"
    code: str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    hang: bool = False  # say nothing until the server closes
    drop: bool = False  # close the connection without a word
    raw: bytes | None = None  # the whole body


class Request(dict):
    """The JSON body as it was sent, and what it says whatever the protocol."""

    path: str
    headers: dict[str, str]  # names in lower case

    @property
    def turns(self) -> list[tuple[str, str]]:
        system = self.get("instructions") or self.get("system") or self.get("systemInstruction")
        messages = self.get("messages") or self.get("input") or self.get("contents")
        turns = [(message["role"], _text(message)) for message in messages]
        return [("system", _text(system)), *turns] if system else turns

    @property
    def system(self) -> str:
        return "\n".join(text for role, text in self.turns if role == "system")

    @property
    def user(self) -> str:
        return self.turns[-1][1]

    @property
    def schema(self) -> dict | None:
        gemini = self.get("generationConfig", {})
        wanted = (
            self.get("response_format", {}).get("json_schema")
            or self.get("text", {}).get("format")
            or self.get("output_config", {}).get("format")
            or ("format" in self and {"schema": self["format"]})
            or {"schema": gemini.get("responseJsonSchema") or gemini.get("responseSchema")}
        )
        return wanted.get("schema")


def _text(node) -> str:
    if isinstance(node, list):
        return "".join(map(_text, node))
    if isinstance(node, dict):
        return _text(node.get("content") or node.get("parts") or node.get("text") or "")
    return node


def _body(request: Request, text: str | None, finish: str) -> dict:
    """A token is four characters here."""
    prompt = sum(len(text) for _, text in request.turns) // 4
    completion, cut = len(text or "") // 4 + 1, finish == "length"
    head = {"id": "reply-1", "model": request.get("model", "mock")}
    usage = {"input_tokens": prompt, "output_tokens": completion}
    if "/responses" in request.path:
        content = [{"type": "output_text", "text": text or "", "annotations": []}]
        return head | {
            "object": "response",
            "status": "incomplete" if cut else "completed",
            "incomplete_details": {"reason": "max_output_tokens"} if cut else None,
            "output": [{"type": "message", "id": "m", "role": "assistant", "content": content}],
            "usage": usage,
        }
    if "/messages" in request.path or ":rawPredict" in request.path:
        return head | {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "text", "text": text}] if text else [],
            "stop_reason": "max_tokens" if cut else "end_turn",
            "usage": usage,
        }
    if ":generateContent" in request.path:
        content = {"role": "model", "parts": [{"text": text}] if text else []}
        return {
            "candidates": [{"content": content, "finishReason": "MAX_TOKENS" if cut else "STOP"}],
            "usageMetadata": {"promptTokenCount": prompt, "candidatesTokenCount": completion},
        }
    message = {"role": "assistant", "content": text}
    if request.path.endswith("/api/chat"):
        return {
            "model": head["model"],
            "message": message | {"content": text or ""},
            "done": True,
            "done_reason": finish,
            "prompt_eval_count": prompt,
            "eval_count": completion,
        }
    return head | {
        "object": "chat.completion",
        "created": 0,
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {
            "prompt_tokens": prompt,
            "completion_tokens": completion,
            "total_tokens": prompt + completion,
        },
    }


def _error(request: Request, fault: Fault) -> dict:
    if request.path.endswith("/api/chat"):
        return {"error": fault.text}
    if ":generateContent" in request.path:
        status = fault.code or _GOOGLE_STATUSES.get(fault.status, "INTERNAL")
        return {"error": {"code": fault.status, "message": fault.text, "status": status}}
    if "/messages" in request.path or ":rawPredict" in request.path:
        kind = fault.code or _ANTHROPIC_TYPES.get(fault.status, "api_error")
        return {"type": "error", "error": {"type": kind, "message": fault.text}}
    return {"error": {"message": fault.text, "code": fault.code}}


def _json(body) -> bytes:
    return json.dumps(body).encode()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        lookup = self._received({})
        self.server.lookups.append(lookup)
        path = self.path.partition("?")[0]
        model = {"id": "mock", "object": "model", "owned_by": "vllm"}
        if self.server.context:
            model["max_model_len"] = self.server.context
        pages = {"/v1/models": {"object": "list", "data": [model]}} | self.server.pages
        page = pages.get(path, Fault(404, "Not Found"))
        self._answer(lookup, page if isinstance(page, Fault) else Fault(raw=_json(page)))

    def do_POST(self):
        size = int(self.headers.get("Content-Length", 1))
        if len(sent := self.rfile.read(size)) < size:
            raise ConnectionResetError
        is_form = "x-www-form" in self.headers.get("Content-Type", "")  # as a sign-in is
        request = self._received(dict(parse_qsl(sent.decode())) if is_form else json.loads(sent))
        self.server.requests.append(request)
        reply = self.server.reply(request)
        self._answer(request, reply if isinstance(reply, Fault) else Fault(text=reply))

    def _received(self, body: dict) -> Request:
        request = Request(body)
        request.path = self.path
        request.headers = {name.lower(): value for name, value in self.headers.items()}
        return request

    def _answer(self, request: Request, reply: Fault):
        if reply.hang:
            self.server.closing.wait()
        if reply.hang or reply.drop:
            self.close_connection = True
            return
        if reply.raw is not None:
            data = reply.raw
        elif reply.status == 200:
            data = _json(_body(request, reply.text, reply.finish))
        else:
            data = _json(_error(request, reply))
        self.send_response(reply.status)
        headers = {"Content-Type": "application/json", "Content-Length": str(len(data))}
        for name, value in (headers | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def handle(self):
        try:
            super().handle()
        except ConnectionError:  # the client gave up or was killed
            self.close_connection = True

    def log_message(self, *_):
        pass


class ChatServer(ThreadingHTTPServer):
    """`with ChatServer(reply) as server`: `server.url` is an --api-base.

    `reply` runs on a thread for each `Request`, and `server.requests` keeps them all. GET /models
    reports `server.context`, if set, as vLLM does. `server.pages` holds other answers to GET, by
    path, and `server.lookups` keeps those requests.
    """

    request_queue_size = 256

    def __init__(self, reply: Callable[[Request], str | Fault]):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.reply = reply
        self.requests: list[Request] = []
        self.context: int | None = None
        self.pages: dict[str, object] = {}
        self.lookups: list[Request] = []
        self.closing = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


def script(*replies: str | Fault) -> Callable[[Request], str | Fault]:
    """These replies in turn, and then the last one for ever."""
    remaining = iter(replies)
    return lambda _: next(remaining, replies[-1])


def in_groups(size, text):
    """A reply that waits until `size` calls are open, and how many were open for each."""
    together, active, peaks = threading.Barrier(size, timeout=20), [], []

    def reply(request):
        active.append(request)
        together.wait()
        peaks.append(len(active))
        together.wait()
        active.remove(request)
        return text

    return reply, peaks
