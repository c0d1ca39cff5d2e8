"""How storm meets a web server: its name, the certificates that it trusts, the user's proxy."""

import ssl
from functools import cache
from importlib.metadata import version
from typing import Any

import httpx

from storm.core import certificates
from storm.core.errors import UsageError

AGENT = "storm-research"
THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
CONTACT_REMEDY = (
    "Some sites, such as Wikipedia, refuse a program that names nobody: set `contact` in "
    "storm.toml, or STORM_CONTACT, to your email or web address"
)


@cache
def user_agent(contact: str | None) -> str:
    """In the form that Wikimedia's User-Agent policy asks for."""
    name = f"{AGENT}/{version(AGENT)}"
    return f"{name} ({contact})" if contact else name


def new_client(host: str, **options: Any) -> httpx.AsyncClient:
    """A client for requests to `host`. A proxy elsewhere could not reach this machine."""
    trusted = certificates.trusted(http2=True)
    try:
        return httpx.AsyncClient(
            http2=True, verify=trusted, trust_env=host not in THIS_MACHINE, **options
        )
    except (ValueError, httpx.InvalidURL):  # its text may hold the proxy's password
        raise UsageError(
            "The proxy settings can't be used. Write ALL_PROXY, HTTPS_PROXY and HTTP_PROXY like "
            "http://HOST:PORT or socks5://HOST:PORT, and NO_PROXY as hosts between commas."
        ) from None


def is_distrust(error: BaseException | None) -> bool:
    """Whether a certificate was refused. Each system has its own words for that."""
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None
