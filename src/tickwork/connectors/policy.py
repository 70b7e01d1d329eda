"""The one policy for outbound traffic: which addresses may be called, by which proxy, and whom TLS trusts.

Every client asks here, as near to the dial as its library allows:

    connect, addresses   We choose the address, so a name cannot change its answer after it is judged.
    check_name           A proxy or a driver looks the name up again by itself.
    check, check_url     No lookup, so also at deploy time. Only a literal address is judged.
"""

import socket
import ssl
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import TypeVar
from urllib.parse import urlsplit

from tickwork.connectors.addresses import GuardedAddressError, is_guarded
from tickwork.connectors.certificates import trusting
from tickwork.connectors.options import ConnectorOptions
from tickwork.connectors.proxies import Proxies

T = TypeVar("T")


class Policy:
    def __init__(self, options: ConnectorOptions, environment: Mapping[str, str] = {}) -> None:
        self._guarded = not options.allow_link_local
        self.ca_file = options.ca_file
        self.proxies = Proxies(environment)

    def tls(self) -> ssl.SSLContext:
        """A new context that verifies servers. Making one takes a while."""
        return trusting(self.ca_file)

    def check(self, host: str) -> None:
        if self._guarded and is_guarded(host):
            raise GuardedAddressError(host)

    def check_url(self, url: object) -> None:
        """Check a URL's host. A malformed URL passes, and is reported by the code that uses it."""
        with suppress(ValueError):
            self.check(urlsplit(str(url).strip()).hostname or "")

    def check_name(self, host: str) -> None:
        """Blocks. A name that is unknown here passes: behind a proxy, often only the proxy knows it."""
        self.check(host)
        if self._guarded:
            with suppress(OSError):
                found = look_up(host)
                # Any of them may be dialled. But names on a LAN have an fe80:: address beside their usual one.
                if any(map(is_guarded, [each for each in found if not each.startswith("fe80:")] or found)):
                    raise GuardedAddressError(host)

    def allowed(self, host: str, found: Sequence[T], address_of: Callable[[T], str] = str) -> list[T]:
        """Those of a host's addresses that may be dialled. Raises if none may."""
        allowed = [each for each in found if not (self._guarded and is_guarded(address_of(each)))]
        if found and not allowed:
            raise GuardedAddressError(host)
        return allowed

    def addresses(self, host: str) -> list[str]:
        """Blocks. The host's addresses that may be dialled."""
        self.check(host)
        return self.allowed(host, look_up(host))

    def connect(self, host: str, port: int, timeout: float) -> socket.socket:
        """Blocks. A direct connection to the first allowed address that answers."""
        *first, last = self.addresses(host)
        for address in first:
            with suppress(OSError):
                return socket.create_connection((address, port), timeout)
        return socket.create_connection((last, port), timeout)


def look_up(host: str, family: int = socket.AF_UNSPEC) -> list[str]:
    """Blocks. All of the host's addresses."""
    try:
        found = socket.getaddrinfo(host, None, family, type=socket.SOCK_STREAM)
    except ValueError:
        raise socket.gaierror(socket.EAI_NONAME, "The host's name is not valid") from None
    # An IPv6 address may have a zone, which comes apart from it.
    return [f"{address}%{rest[-1]}" if any(rest[1:]) else str(address) for *_, (address, _, *rest) in found]
