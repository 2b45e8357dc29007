"""The one guard on requests to an address that a user gave: contacts, webhooks and the heartbeat.

Apprise opens its own connections, to hosts that only it knows. So the guard stands where every
library must pass: Python reports each socket's address to an audit hook just before it connects.
That is the very address reached, whatever an earlier look-up of the name said.
"""

import re
import socket
import ssl
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import Any

import httpx
from django.apps import apps

from pipeline.errors import InputError

TIMEOUT_S = 5
# IPv6 addresses that stand for the IPv4 address in their last 32 bits.
CARRY_IPV4 = [ip_network(n) for n in ("::ffff:0:0/96", "::ffff:0:0:0/96", "64:ff9b::/96")]
GLOBAL_UNICAST = ip_network("2000::/3")
HOST_NAME = re.compile(r"([\w-]+\.)*[a-z][\w-]*", re.IGNORECASE)


class ForbiddenError(PermissionError):
    """As an OSError, it makes a library close its socket and fail as it would by itself."""


CAUSES: dict[type[BaseException], str] = {
    ssl.SSLCertVerificationError: "Its certificate is not trusted.",
    socket.gaierror: "Its host name was not found.",
    ConnectionRefusedError: "It refused the connection.",
    TimeoutError: "It did not answer in time.",
    ssl.SSLError: "An encrypted connection could not be made.",
    ConnectionError: "It broke off the connection.",
    httpx.RemoteProtocolError: "It broke off the connection.",
}


def allowed_networks() -> list[str]:
    """Return the networks and host names that an administrator has allowed."""
    # By name, since that app is built on those that send.
    table = apps.get_model("integrations", "AllowedNetwork")
    return list(table.objects.values_list("network", flat=True))


def parse_url(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
        url.raw_host.decode().encode("idna")
        if url.scheme in ("http", "https") and url.host and 0 < (url.port or 1) < 2**16:
            return url
    except (httpx.InvalidURL, ValueError):
        pass
    raise InputError("Give a URL that starts with https:// or http://.")


def check_url(text: str) -> None:
    url = parse_url(text)
    check_host(url.host, encrypted=url.scheme == "https")


def check_host(host: str, *, encrypted: bool) -> None:
    """Refuse a number that the guard would refuse. A name waits, since its numbers can change."""
    try:
        number = str(ip_address(host.strip("[]")))
    except ValueError:
        return
    if why := refusal([number], allowed_networks(), encrypted=encrypted):
        raise InputError(why)


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address) and (address.sixtofour or address not in GLOBAL_UNICAST):
        return False
    return address.is_global and not address.is_multicast


def _networks(allowed: Iterable[str]) -> list[IPv4Network | IPv6Network]:
    return [ip_network(entry) for entry in allowed if not HOST_NAME.fullmatch(entry)]


def refusal(addresses: Iterable[str], allowed: Iterable[str], *, encrypted: bool) -> str:
    """Say why not, unless each address is allowed, or is public and reached with encryption."""
    networks = _networks(allowed)
    for address in map(ip_address, addresses):
        if any(address in network for network in CARRY_IPV4):
            address = IPv4Address(int(address) & 0xFFFFFFFF)
        if any(address in network for network in networks):
            continue
        if not _is_public(address):
            return f"{address} is a private address. An administrator can allow it under Setup."
        if not encrypted:
            return "Outside the home, use an encrypted address, such as https:// or ntfys://."
    return ""


@dataclass
class _Guard:
    allowed: list[str]
    encrypted: bool
    looked_up: str = ""
    """The host whose addresses are being tried."""

    def check(self, host: str) -> None:
        named = (self.looked_up or host).lower()
        if named in map(str.lower, self.allowed):
            return
        found = [str(info[4][0]) for info in socket.getaddrinfo(host, None)]
        self.looked_up = ""
        if why := refusal(found, self.allowed, encrypted=self.encrypted):
            raise ForbiddenError(why)


_guard: ContextVar[_Guard | None] = ContextVar("guard", default=None)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "socket.getaddrinfo" and (current := _guard.get()):
        current.looked_up = str(arguments[0])
    elif event in ("socket.connect", "socket.sendto") and (current := _guard.get()):
        if not isinstance(arguments[1], tuple):
            raise ForbiddenError("Its address is a file on the server.")
        current.check(arguments[1][0])


@cache
def _watch_sockets() -> None:
    sys.addaudithook(_on_event)


@contextmanager
def guard(host: str, allowed: list[str], *, encrypted: bool) -> Iterator[None]:
    """Within this block, this thread can connect only where it is allowed to.

    ``host``, if known, is checked first as well, in case a proxy or another thread connects to it.
    """
    _watch_sockets()
    token = _guard.set(current := _Guard(allowed, encrypted))
    try:
        if host:
            # Behind a proxy, only the proxy may know the name.
            with suppress(socket.gaierror):
                current.check(host.strip("[]"))
        yield
    finally:
        _guard.reset(token)


def trusted_store() -> str | bool:
    """Return the system's certificates for ``verify`` in requests, which else has its own list."""
    paths = ssl.get_default_verify_paths()
    return paths.cafile or paths.capath or True


@cache
def _trusted() -> ssl.SSLContext:
    # The system's certificates, among which a home can install its own authority.
    return ssl.create_default_context()


def exchange(method: str, address: str, allowed: list[str], **parts: Any) -> httpx.Response:
    """Make one HTTP request. Return the reply's status and headers: its body is never read."""
    url = parse_url(address)
    with (
        guard(url.raw_host.decode(), allowed, encrypted=url.scheme == "https"),
        httpx.Client(timeout=TIMEOUT_S, verify=_trusted(), trust_env=False) as client,
        client.stream(method, url, **parts) as reply,
    ):
        return reply


def request(method: str, address: str, allowed: list[str], **parts: Any) -> tuple[bool, str]:
    """Make one HTTP request. Return whether it was taken, and how it went, in words."""
    try:
        reply = exchange(method, address, allowed, **parts)
    except Exception as error:
        return False, cause_of(error)
    return reply.is_success, status_of(reply)


def status_of(reply: httpx.Response) -> str:
    redirected = ": redirects are not followed" * (300 <= reply.status_code < 400)
    return f"HTTP {reply.status_code}{redirected}"


def cause_of(error: BaseException) -> str:
    """Say what went wrong. An error's own text may quote the address, which may hold a secret."""
    chain = [error]
    while (earlier := chain[-1].__cause__ or chain[-1].__context__) and earlier not in chain:
        chain.append(earlier)
    if refused := next((link for link in chain if isinstance(link, ForbiddenError)), None):
        return str(refused)
    known = (
        words for kind, words in CAUSES.items() if any(isinstance(link, kind) for link in chain)
    )
    return next(known, f"It could not be reached ({type(chain[-1]).__name__}).")
