"""Any service that Apprise knows: ntfy, Pushover, SMS gateways and so on.

Apprise is imported where it is used: loading its services takes a while, and many homes use none.
"""

import logging
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from threading import get_ident
from typing import Any
from urllib.parse import unquote, urlencode

from harweb.alerts.rules.base import Priority
from harweb.alerts.transports.base import Message, Outcome
from harweb.core import outbound
from pipeline.errors import InputError

# A service's parameter, with its value for a high, a medium and a low alert. The others go by the
# type of message, which is never "info": Opsgenie and its like drop that, and call it sent.
URGENCY = {
    "NotifyNtfy": ("priority", "max", "high", "default"),
    "NotifyPushover": ("priority", "2", "1", "0"),
    "NotifyGotify": ("priority", "10", "8", "5"),
    "NotifyProwl": ("priority", "2", "1", "0"),
    "NotifyJoin": ("priority", "2", "1", "0"),
    "NotifyGrowl": ("priority", "2", "1", "0"),
    "NotifyPushSafer": ("priority", "2", "1", "0"),
    "NotifyBark": ("level", "critical", "timeSensitive", "active"),
    "NotifyPagerTree": ("urgency", "critical", "high", "medium"),
    "NotifySMSEagle": ("priority", "1", "0", "0"),
    # These send P1 for 1, which is their most urgent, although Apprise calls it "low".
    "NotifyOpsgenie": ("priority", "1", "2", "3"),
    "NotifyJira": ("priority", "1", "2", "3"),
}
# An emergency rings until it is acknowledged there: let that be until the next reminder at most.
DEFAULTS = {"NotifyPushover": {"interval": "60", "expire": "300"}}
FILE_SETTINGS = ("keyfile", "subfile", "pgp_key", "pgp_privkey")
NAMES_A_FILE = "An address may not name a file, such as a template or a key."
# Well within the lease on a message.
LONGEST_WAIT_S = 20


class AppriseUrl:
    def takes(self, address: str) -> bool:
        return "://" in address

    def shown(self, address: str) -> str:
        return address.partition("://")[0] + "://…"

    def check(self, address: str) -> None:
        if len(_urls(address)) > 1:
            raise InputError("Give one URL. Add another contact for each of the others.")
        service, mistake = load(address, Priority.HIGH)
        if mistake:
            raise InputError(mistake)
        outbound.check_host(_host_of(service), encrypted=_is_encrypted(service))

    def send(
        self, address: str, message: Message, reached: set[str], allowed: list[str]
    ) -> Outcome:
        from apprise import NotifyFormat, NotifyType

        try:
            service, mistake = load(address, message.priority)
        except InputError as error:
            return Outcome(str(error), permanent=True)
        reached_now = _skipping(service, reached)
        kind = NotifyType.FAILURE if message.priority == Priority.HIGH else NotifyType.WARNING
        guard = outbound.guard(_host_of(service), allowed, encrypted=_is_encrypted(service))
        with guard, _complaints(address) as complaints:
            taken = service.notify(
                body=message.body,
                title=message.title,
                notify_type=kind,
                body_format=NotifyFormat.TEXT,
            )
        if taken:
            return Outcome(mistake, permanent=True, reached=frozenset(reached_now))
        cause = complaints[0] if complaints else "The service did not take the message."
        some = "Only some recipients have it. " * bool(reached_now)
        return Outcome(some + cause, reached=frozenset(reached_now))


def load(address: str, priority: Priority) -> tuple[Any, str]:
    """Return the service, set for this priority, and what it had to leave out of the address."""
    from apprise import Apprise, AppriseAttachment
    from apprise.plugins import N_MGR, url_to_dict

    with _complaints(address) as complaints:
        url = next((url for url in _urls(address) if url_to_dict(url)), None)
        if not url:
            raise InputError("Apprise does not know this URL. Check it against Apprise's guide.")
        given = url_to_dict(url)
        if any(given.get(name) for name in FILE_SETTINGS):
            raise InputError(NAMES_A_FILE)
        if more := _urgency(N_MGR[given["schema"]].__name__, given.get("qsd", {}), priority):
            url += ("&" if "?" in url else "?") + urlencode(more)
        service = Apprise.instantiate(url)
    if service is None:
        raise InputError(f"Apprise cannot use this URL. {complaints[0] if complaints else ''}")
    if any(isinstance(part, AppriseAttachment) and len(part) for part in vars(service).values()):
        raise InputError(NAMES_A_FILE)
    # A redirect turns a POST into a GET, which delivers nothing and is answered with 200.
    service.redirects = False
    if service.verify_certificate:
        # Apprise hands this to requests, which also takes the path of a store.
        service.verify_certificate = outbound.trusted_store()  # type: ignore[assignment]
    service.socket_read_timeout = min(service.socket_read_timeout, LONGEST_WAIT_S)
    service.socket_connect_timeout = min(service.socket_connect_timeout, LONGEST_WAIT_S)
    dropped = (text for text in complaints if re.search("invalid|drop|ignor", text, re.IGNORECASE))
    return service, next((f"Part of the address is mistyped. {text}" for text in dropped), "")


def _urls(address: str) -> list[str]:
    from apprise.utils.parse import parse_urls

    return list(parse_urls(address))


def _urgency(service: str, given: dict[str, str], priority: Priority) -> dict[str, str]:
    """Return the parameters to add. The address's own stand, except in a high alert."""
    more = {name: value for name, value in DEFAULTS.get(service, {}).items() if name not in given}
    if service in URGENCY:
        name, *values = URGENCY[service]
        if priority == Priority.HIGH or name not in given:
            more[name] = values[min(priority.rank, len(values) - 1)]
    return more


def _host_of(service: Any) -> str:
    """Return the server that the address names. For a hosted service, a token is in that place."""
    named = service.host if "host" in service.template_tokens else ""
    return getattr(service, "smtp_host", "") or named or ""


def _is_encrypted(service: Any) -> bool:
    return bool(service.secure or not service.protocol or not _host_of(service))


def _skipping(service: Any, reached: set[str]) -> set[str]:
    """Have the service skip those reached before. Return a set that it fills as it reaches more."""
    reached_now = set(reached)

    def digest(recipient: object) -> str:
        return sha256(repr(recipient).encode()).hexdigest()[:16]

    def mark(recipient: object, per_message: bool = False) -> None:
        # Apprise marks a whole message with a bare object.
        if type(recipient) is not object:
            reached_now.add(digest(recipient))

    service.is_delivered = lambda recipient, per_message=False: digest(recipient) in reached
    service.mark_delivered = mark
    return reached_now


class _Complaints(logging.Handler):
    """Apprise gives the cause of a failure only to its log."""

    def __init__(self, address: str) -> None:
        super().__init__(logging.WARNING)
        self.thread, self.texts = get_ident(), list[str]()
        rest = address.partition("://")[2]
        self.secrets = {word.lower() for word in re.findall(r"\w{4,}", f"{rest} {unquote(rest)}")}

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread != self.thread:
            return
        if isinstance(error := sys.exception(), OSError) and not hasattr(error, "smtp_code"):
            self.texts.append(outbound.cause_of(error))
        else:
            self.texts.append(re.sub(r"\w{4,}", self._masked, record.getMessage()))

    def _masked(self, match: re.Match[str]) -> str:
        if (word := match[0]).lower() not in self.secrets:
            return word
        # Enough of a phone number to tell which one it is.
        return "…" + word[-2:] * word.isdigit()


@contextmanager
def _complaints(address: str) -> Iterator[list[str]]:
    log, handler = logging.getLogger("apprise"), _Complaints(address)
    log.addHandler(handler)
    try:
        yield handler.texts
    finally:
        log.removeHandler(handler)
