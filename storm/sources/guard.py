"""Keeps an address that a stranger chose away from this machine and its network."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from ipaddress import IPv6Address, ip_address, ip_network
from typing import Any

from storm.core.errors import SourceError

_NAT64 = ip_network("64:ff9b::/96")
# Reserved for benchmarks. Some VPNs answer every name from it, and look up the real address later.
_VPN = ip_network("198.18.0.0/15")
VPN_REMEDY = (
    "If a VPN on this machine gives every site such an address, set allow_vpn_addresses = true "
    "in storm.toml"
)
REMEDY = "If you trust that address, name it as a source"
_PRIVATE = f"it leads to a private address, which a search result or a redirect may not. {REMEDY}"

Trace = Callable[[str, dict[str, Any]], Awaitable[None]]


def is_public(text: str) -> bool:
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        # These forms carry an IPv4 address inside, and reach it.
        carried = ip_address(address.packed[-4:]) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or carried or address
    site_local = isinstance(address, IPv6Address) and address.is_site_local
    return address.is_global and not (address.is_multicast or address.is_reserved or site_local)


def refusal(text: str, allow_vpn: bool) -> SourceError | None:
    """Why a stranger may not lead to this IP address, if so."""
    address = ip_address(text)
    if (getattr(address, "ipv4_mapped", None) or address) in _VPN:
        return None if allow_vpn else SourceError(f"it leads into {_VPN}. {VPN_REMEDY}")
    return None if is_public(text) else SourceError(_PRIVATE)


async def resolve(host: str) -> list[str]:
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise SourceError("its host can't be found. Check the network", transient=True) from None
    return [str(entry[4][0]) for entry in found]


async def public_only(host: str, allow_vpn: bool) -> Trace:
    """Refuse a private host, and give an httpx trace that checks the connection really made.

    A name can resolve differently the second time. The trace sees the socket before a byte is sent.
    """
    for address in await resolve(host):
        if error := refusal(address, allow_vpn):
            raise error
    direct = True

    async def trace(event: str, info: dict[str, Any]) -> None:
        nonlocal direct
        if event == "connection.connect_tcp.started":
            direct = info["host"] == host  # otherwise this is the user's own proxy
        elif event == "connection.connect_tcp.complete" and direct:
            stream = info["return_value"]
            if error := refusal(stream.get_extra_info("server_addr")[0], allow_vpn):
                await stream.aclose()
                raise error

    return trace
