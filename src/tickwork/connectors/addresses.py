"""Addresses that a workflow may not call: through them a cloud machine gives away its credentials."""

import socket
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import unquote

from tickwork.errors import TickworkError

_GUARDED = (
    ip_network("169.254.0.0/16"),  # Link-local, where most clouds keep their metadata service.
    ip_network("fe80::/10"),
    ip_network("168.63.129.16/32"),  # Azure's WireServer
    ip_network("100.100.100.200/32"),  # Alibaba Cloud
    ip_network("192.0.0.192/32"),  # Oracle Cloud Classic
    ip_network("fd00:ec2::/32"),  # AWS
    ip_network("fd20:ce::254/128"),  # Google Cloud
)
_ENDING_IN_IPV4 = tuple(map(ip_network, ("::ffff:0:0/96", "::ffff:0:0:0/96", "::/96", "64:ff9b::/96")))


class GuardedAddressError(TickworkError):
    code = "Forbidden"

    def __init__(self, host: str) -> None:
        super().__init__(
            f"'{host}' is a link-local or cloud metadata address, or a name for one."
            " To let workflows call these, set allow_link_local."
        )


@lru_cache(maxsize=1024)
def is_guarded(host: str) -> bool:
    """Whether the text is a forbidden address. A host name passes, so check what it resolves to as well."""
    try:
        if ":" not in host:  # As a proxy may read it: without escapes, wide digits or a last dot.
            host = unquote(host).encode("idna").decode().rstrip(".")
        # inet_aton reads what the system would: 0xA9FEA9FE, 169.254.43518, 0251.0376.0.1.
        address = _unwrapped(IPv6Address(host)) if ":" in host else IPv4Address(socket.inet_aton(host))
    except (OSError, ValueError):
        return host.lower() == "metadata.google.internal"  # A proxy may know this name where we do not.
    return any(address in network for network in _GUARDED)


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _unwrapped(address: IPv6Address) -> IPv4Address | IPv6Address:
    if any(address in network for network in _ENDING_IN_IPV4):
        return IPv4Address(address.packed[-4:])
    return address.sixtofour or address
