"""Web addresses: when two are one page, what may be shown of one, and which are wanted."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

from storm.core.settings import Settings

# Unlike urlsplit this never raises, so that an address can always be named in its own error.
_PARTS = re.compile(
    r"(?P<scheme>[a-z][a-z0-9+.-]*)://(?:[^/?#]*@)?(?P<host>\[[^\]]*\]|[^/?#:]*)"
    r"(?P<port>:[^/?#]*)?(?P<path>[^?#]*)(?:\?(?P<query>[^#]*))?(?P<fragment>#.*)?",
    re.IGNORECASE | re.DOTALL,
)
_TRACKING = re.compile(r"(utm_\w+|fbclid|gclid|msclkid|mc_[ce]id)(=|$)", re.IGNORECASE)
# A short `key` names a record, as in `?key=PROJ-12`; a long one is a credential.
_SECRET = re.compile(
    r"key=.{20}|(auth|sig|jwt|[\w-]*(token|secret|passw(or)?d|signature|credential|api[_-]?key))=",
    re.IGNORECASE,
)


def is_web(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def _query(query: str | None, *unwanted: re.Pattern[str]) -> str:
    pairs = query.split("&") if query else []
    kept = [pair for pair in pairs if not any(pattern.match(pair) for pattern in unwanted)]
    return "?" + "&".join(kept) if kept else ""


def without_secrets(url: str) -> str:
    """The address without its user, password and key parameters: safe to store and to show."""
    if not (part := _PARTS.fullmatch(url)):
        return url
    return (
        f"{part['scheme']}://{part['host']}{part['port'] or ''}{part['path']}"
        f"{_query(part['query'], _SECRET)}{part['fragment'] or ''}"
    )


def host_of(url: str) -> str:
    """The host in lower case, without `www.`; empty for a local path."""
    part = _PARTS.fullmatch(url)
    return re.sub(r"^(www\.)+", "", part["host"].lower().rstrip(".")) if part else ""


def origin_of(url: str) -> str:
    """The scheme, host and port; empty for a local path."""
    part = _PARTS.fullmatch(url)
    return f"{part['scheme']}://{part['host']}{part['port'] or ''}".lower() if part else ""


def canonical(url: str) -> str:
    """A key that all spellings of one page share. It is for comparing, never for linking."""
    if not is_web(url) or not (part := _PARTS.fullmatch(url)):
        return url
    port = "" if part["port"] in (None, ":", ":80", ":443") else part["port"]
    query = _query(part["query"], _TRACKING, _SECRET)
    return f"https://{host_of(url)}{port}{unquote(part['path']).rstrip('/')}{query}"


def domain(entry: str) -> str:
    """The host that a user means by `Example.org`, `*.example.org`, `.gov` or a whole address."""
    return host_of(entry.strip() if "://" in entry else "https://" + entry.strip().lstrip("*."))


def _within(host: str, entries: Iterable[str]) -> bool:
    return any(f".{host}".endswith(f".{domain(entry)}") for entry in entries)


def allowed(url: str, settings: Settings) -> bool:
    """Whether the included and excluded domains, with their subdomains, admit this address."""
    if not is_web(url):
        return True
    host = host_of(url)
    included = not settings.include_domains or _within(host, settings.include_domains)
    return included and not _within(host, settings.exclude_domains)
