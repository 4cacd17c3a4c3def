"""Where a webhook may go. A caller's URL must not reach into the operator's own network."""

import ipaddress
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network

Address = IPv4Address | IPv6Address

# IPv6 prefixes whose last 32 bits are an IPv4 address that a gateway or the kernel would connect to.
_CARRYING_IPV4 = [IPv6Network(prefix) for prefix in ("::ffff:0:0/96", "64:ff9b::/96")]
# Special-purpose ranges that `is_global` passes in some releases of Python 3.11.
_NOT_PUBLIC = [ipaddress.ip_network(prefix) for prefix in ("192.0.0.0/24", "2002::/16", "fec0::/10")]


class RefusedHostError(Exception):
    """The URL's host is not public, and the operator has not listed it."""


class AllowList:
    """FEATSIEVE_WEBHOOK_ALLOW: host names, addresses and networks, with commas between them."""

    def __init__(self, entries: str = "") -> None:
        self._names: set[str] = set()
        self._networks: list[IPv4Network | IPv6Network] = []
        for entry in filter(None, map(str.strip, entries.lower().split(","))):
            try:
                self._networks.append(ipaddress.ip_network(entry, strict=False))
            except ValueError:
                self._names.add(entry)

    def permitted(self, host: str, port: int, addresses: Iterable[str]) -> list[str]:
        """Those of the host's addresses that may be connected to."""
        listed = not self._names.isdisjoint({host, f"{host}:{port}"})
        permitted = [address for address in addresses if listed or self._allows(_destination(address))]
        if not permitted:
            raise RefusedHostError(
                f"{host} is a loopback, private or link-local target. "
                "Use a public one, or ask the operator to list it in FEATSIEVE_WEBHOOK_ALLOW."
            )
        return permitted

    def _allows(self, address: Address) -> bool:
        return _is_public(address) or any(address in network for network in self._networks)


def _destination(text: str) -> Address:
    address = ipaddress.ip_address(text)
    if any(address in network for network in _CARRYING_IPV4):
        return IPv4Address(address.packed[-4:])
    return address


def _is_public(address: Address) -> bool:
    special = address.is_multicast or address.is_reserved or any(address in network for network in _NOT_PUBLIC)
    return address.is_global and not special
