"""Where a webhook may be sent. Nothing here opens a connection."""

from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx

from pipeline.errors import InputError

# IPv6 addresses that stand for the IPv4 address in their last 32 bits.
CARRY_IPV4 = [ip_network(n) for n in ("::ffff:0:0/96", "::ffff:0:0:0/96", "64:ff9b::/96")]
GLOBAL_UNICAST = ip_network("2000::/3")


def parse_url(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
        url.raw_host.decode().encode("idna")
        if url.scheme in ("http", "https") and url.host and 0 < (url.port or 1) < 2**16:
            return url
    except (httpx.InvalidURL, ValueError):
        pass
    raise InputError("Give a URL that starts with https:// or http://.")


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address) and (address.sixtofour or address not in GLOBAL_UNICAST):
        return False
    return address.is_global and not address.is_multicast


def check(addresses: Iterable[str], allowed: Iterable[str], *, encrypted: bool) -> None:
    """Refuse unless each of a host's addresses is allowed, or is public and reached by HTTPS."""
    networks = [ip_network(network) for network in allowed]
    for address in map(ip_address, addresses):
        if any(address in network for network in CARRY_IPV4):
            address = IPv4Address(int(address) & 0xFFFFFFFF)
        if any(address in network for network in networks):
            continue
        if not _is_public(address):
            raise InputError(
                f"{address} is a private address. An administrator can allow it under Setup."
            )
        if not encrypted:
            raise InputError("Use https:// for an address outside the home.")
