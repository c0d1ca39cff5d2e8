"""HTTP to a model's server: through the user's proxy, trusting the system's certificates."""

import ssl
from collections.abc import Iterable
from contextlib import aclosing
from urllib.request import getproxies, proxy_bypass

import httpx
from socksio import SOCKSError

from storm.core import certificates
from storm.core.errors import UsageError
from storm.lm.routes import Route

CONNECT_SECONDS = 15.0
THIS_MACHINE = ("localhost", "127.0.0.1", "::1", "0.0.0.0")


class Disconnected(Exception):
    """The connection broke before the answer was whole."""


class Unreachable(Disconnected):
    """There never was a connection, so the request was not sent."""


class Transport:
    """Adds what the user wrote into the address. The caller's deadline covers the whole call.

    It works below `httpx.AsyncClient`, which would log each address with its query.
    """

    def __init__(self, route: Route, key: str) -> None:
        if not (key.isascii() and key.isprintable()):
            raise UsageError(f"{route.key_variables[0]} holds stray characters. Copy it again.")
        self._route, self._key = route, key
        self._pool: httpx.AsyncHTTPTransport | None = None

    async def send(
        self, method: str, url: str, body: bytes = b"", headers: Iterable[tuple[str, str]] = ()
    ) -> httpx.Response:
        route = self._route
        if route.query:
            url += f"{'&' if '?' in url else '?'}{route.query}"
        usual = {"user-agent": "storm", "content-type": "application/json"}
        sent = usual | {name.lower(): value for name, value in headers}
        if not route.hosted:  # a hosted service's own client knows how it wants its key
            sent.pop("authorization", None)
            if self._key or route.login:
                sent["authorization"] = (
                    f"Bearer {self._key}" if self._key else f"Basic {route.basic}"
                )
        limits = {"timeout": {"connect": CONNECT_SECONDS}}
        try:
            request = httpx.Request(method, url, headers=sent, content=body, extensions=limits)
            self._pool = self._pool or _open_pool(request.url)
            async with aclosing(await self._pool.handle_async_request(request)) as response:
                await response.aread()
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.InvalidURL) as error:
            raise Unreachable(str(error) or "no connection was made") from None
        except (httpx.ProxyError, SOCKSError) as error:
            raise Unreachable(f"the proxy failed: {error}") from None
        except (httpx.RequestError, ssl.SSLError) as error:
            raise Disconnected(str(error) or "the connection was dropped") from None
        return response

    async def close(self) -> None:
        if self._pool:
            await self._pool.aclose()


def proxy_for(url: httpx.URL) -> str | None:
    """A proxy in the environment must not see prompts that are meant for this machine."""
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or url.host in THIS_MACHINE or proxy_bypass(url.netloc.decode()):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _open_pool(url: httpx.URL) -> httpx.AsyncHTTPTransport:
    try:
        return httpx.AsyncHTTPTransport(
            verify=certificates.trusted(http2=False),
            proxy=proxy_for(url),
            # The limiter alone holds calls back: a wait for a connection would count as a hang.
            limits=httpx.Limits(max_connections=None),
        )
    except (ValueError, httpx.InvalidURL):
        raise UsageError(
            f"The proxy in {url.scheme.upper()}_PROXY or ALL_PROXY can't be used. Write it like "
            "http://HOST:PORT or socks5://HOST:PORT."
        ) from None
