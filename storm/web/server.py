"""The app's routes, and the server that listens for them on loopback."""

import secrets
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Route

from storm.core.errors import StormError, UsageError
from storm.render import html
from storm.web import reading, starting, watching
from storm.web.guard import Guard
from storm.web.site import ASSETS, Site, screen

FILES = {name: html.ASSETS / name for name in ("page.css", "page.js")}
FILES |= {name: ASSETS / name for name in ("app.css", "app.js", "start.js", "icon.svg")}
TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
SCREENS = {
    "/": starting.home,
    "/runs": starting.library,
    "/runs/{name}": reading.article,
    "/runs/{name}/evidence": reading.evidence,
    "/runs/{name}/source": reading.source,
    "/runs/{name}/questions": reading.questions,
    "/runs/{name}/changes": reading.changes,
    "/runs/{name}/download/{format}": reading.download,
    "/runs/{name}/research": watching.watch,
    "/runs/{name}/delete": starting.confirm_deletion,
}
ACTIONS = {
    "/forecast": starting.forecast,
    "/runs": starting.start,
    "/runs/{name}/steer": watching.steer,
    "/runs/{name}/approve": watching.approve,
    "/runs/{name}/stop": watching.stop,
    "/runs/{name}/resume": watching.resume,
    "/runs/{name}/go-on": reading.go_on,
    "/runs/{name}/accept": reading.accept,
    "/runs/{name}/delete": starting.delete,
}


def _asset(request: Request) -> Response:
    if not (path := FILES.get(request.path_params["file"])):
        raise HTTPException(404)
    return FileResponse(path, media_type=TYPES[path.suffix])


def _failure(request: Request, error: Exception) -> Response:
    """A script shows the message beside its form, so that nothing typed is lost."""
    status, message = 400 if isinstance(error, UsageError) else 500, str(error)
    if isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    elif isinstance(error, OSError):
        message += ". Check the permissions and free space."
    if "text/html" not in request.headers.get("accept", ""):
        return PlainTextResponse(message, status)
    site: Site = request.app.state.site
    return site.page("failure", status, message=message)


def application(site: Site, on_ready: Callable[[], None]) -> Starlette:
    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        site.warm_up()
        on_ready()
        yield
        site.jobs.close()

    app = Starlette(
        routes=[
            *(Route(path, screen(show)) for path, show in SCREENS.items()),
            *(Route(path, screen(do), methods=["POST"]) for path, do in ACTIONS.items()),
            Route("/runs/{name}/events", watching.stream),
            Route("/uploads/{draft}", starting.upload, methods=["PUT", "DELETE"]),
            Route("/assets/{file}", _asset),
        ],
        exception_handlers=dict.fromkeys((HTTPException, StormError, OSError), _failure),
        lifespan=lifespan,
    )
    app.state.site = site
    return app


def listen(runs_dir: str, port: int, announce: Callable[[str], None]) -> None:
    """Serve until Ctrl-C."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise UsageError(
            f"Can't listen on port {port}: {error.strerror}. Name another --port, or none."
        ) from error
    port, token, site = listener.getsockname()[1], secrets.token_urlsafe(24), Site(runs_dir)
    app = application(site, lambda: announce(f"http://127.0.0.1:{port}/?token={token}"))
    # An access log would hold the token.
    options = uvicorn.Config(
        Guard(app, port, token),
        ws="none",
        log_level="warning",
        access_log=False,
        timeout_graceful_shutdown=3,
    )
    server = uvicorn.Server(options)
    app.state.is_closing = lambda: server.should_exit
    with listener, suppress(KeyboardInterrupt):
        server.run([listener])
