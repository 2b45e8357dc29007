"""The ways of reaching someone. To add one, write a file like mail.py and list it here."""

from django.core.exceptions import ValidationError

from harweb.alerts.transports.apprise_url import AppriseUrl
from harweb.alerts.transports.base import Message, Outcome, Transport
from harweb.alerts.transports.mail import Mail
from harweb.core import outbound
from pipeline.errors import InputError

__all__ = ["Message", "Outcome", "check_address", "send", "transport_for"]

# The first that takes an address has it.
TRANSPORTS: list[Transport] = [AppriseUrl(), Mail()]


def transport_for(address: str) -> Transport:
    return next(transport for transport in TRANSPORTS if transport.takes(address))


def check_address(address: str) -> None:
    """A validator, for forms and serializers."""
    try:
        transport_for(address).check(address)
    except InputError as error:
        raise ValidationError(str(error)) from error


def send(address: str, message: Message, reached: set[str], allowed: list[str]) -> Outcome:
    try:
        return transport_for(address).send(address, message, reached, allowed)
    except Exception as error:
        # Whatever went wrong in a library, the message must be tried again.
        return Outcome(outbound.cause_of(error), reached=frozenset(reached))
