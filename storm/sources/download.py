"""One HTTP request, within limits. Errors give a reason; the caller says what it was reading."""

import asyncio
import re
from collections.abc import Mapping
from http.cookiejar import CookieJar
from typing import NamedTuple

import httpx
from h2.exceptions import H2Error
from socksio import SOCKSError

from storm.core.errors import SourceError
from storm.core.settings import Settings
from storm.sources import documents, guard, network
from storm.sources.pacing import Refused

SILENCE = 15.0  # seconds without a byte
DEADLINE = 60.0  # seconds for a whole reply
_FIXES = {
    401: "It needs a sign-in: save it and name the file",
    403: "It is closed to programs: save it and name the file",
    404: "Check the address",
}


class Reply(NamedTuple):
    status: int
    headers: httpx.Headers
    body: bytes

    def raise_for_status(self) -> None:
        if not httpx.codes.is_success(self.status):
            status = f"{self.status} {httpx.codes.get_reason_phrase(self.status)}".strip()
            fix = _FIXES.get(self.status, "Try again later")
            wait = self.headers.get("retry-after", "")
            raise Refused(f"the server answered {status}. {fix}", self.status, wait)


def web_address(text: str, base: httpx.URL | None = None) -> httpx.URL:
    try:
        url = base.join(text) if base else httpx.URL(text)
        if url.scheme in ("http", "https") and url.host and 0 < (url.port or 80) < 2**16:
            return url
    except (httpx.InvalidURL, ValueError):
        pass
    raise SourceError(
        "it redirects to something that is not a web address"
        if base
        else "it is not a valid http or https address. Check its spelling"
    )


async def download(
    url: httpx.URL,
    headers: Mapping[str, bytes],
    trusted: bool,
    settings: Settings,
    cookies: CookieJar,
) -> Reply:
    """The reply to one GET. Unless `trusted`, the address must be a public one."""
    usual = {"User-Agent": network.user_agent(settings.contact), "Accept-Encoding": "gzip"}
    sent = {name.encode(): value for name, value in headers.items()}
    # The guard checks a connection as it is made, so each request has a client of its own:
    # with HTTP/2, even those under way at once would share a connection.
    client = network.new_client(url.host, headers=usual, cookies=cookies, timeout=SILENCE)
    try:
        async with client, asyncio.timeout(DEADLINE):
            host, allow_vpn = url.raw_host.decode(), settings.allow_vpn_addresses
            checks = {} if trusted else {"trace": await guard.public_only(host, allow_vpn)}
            async with client.stream("GET", url, headers=sent, extensions=checks) as reply:
                body = b"" if reply.is_redirect else await _body(reply)
                return Reply(reply.status_code, reply.headers, body)
    except (TimeoutError, httpx.TimeoutException):
        raise SourceError("the server took too long. Try again later", transient=True) from None
    except (httpx.DecodingError, httpx.InvalidURL, UnicodeError, H2Error):
        raise SourceError("the server's reply is damaged") from None
    except SOCKSError:
        raise SourceError("the proxy doesn't answer as SOCKS5. Check ALL_PROXY", True) from None
    except httpx.HTTPError as error:
        cause = str(error) or type(error).__name__
        if network.is_distrust(error):
            raise SourceError(
                f"its certificate isn't trusted ({cause}). If your network has its own authority, "
                "add that to the system's certificates, or name it in SSL_CERT_FILE"
            ) from None
        raise SourceError(
            f"the connection failed ({cause}). Check the address, the network and any proxy", True
        ) from None


async def _body(reply: httpx.Response) -> bytes:
    is_page = "html" in reply.headers.get("content-type", "")
    limit = documents.MAX_TEXT_BYTES if is_page else documents.MAX_BYTES
    too_large = SourceError(f"it is larger than the limit of {limit >> 20} MB, or endless")
    declared = reply.headers.get("content-length", "")
    # These could turn one chunk into gigabytes before it is counted.
    if re.search(r",|\bbr\b|zstd", reply.headers.get("content-encoding", ""), re.IGNORECASE):
        raise SourceError("it is compressed in a way that storm didn't ask for")
    if declared.isdecimal() and int(declared) > limit:
        raise too_large
    body = bytearray()
    async for chunk in reply.aiter_bytes():
        body += chunk
        if len(body) > limit:
            raise too_large
    return bytes(body)
