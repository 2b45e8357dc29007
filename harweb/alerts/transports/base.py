from typing import NamedTuple, Protocol

from harweb.alerts.rules.base import Priority


class Message(NamedTuple):
    title: str
    body: str
    priority: Priority


class Outcome(NamedTuple):
    error: str = ""
    """Why not everyone has the message. It is shown to managers, so it quotes no secret."""
    permanent: bool = False
    """The address is wrong, so trying again is of no use."""
    reached: frozenset[str] = frozenset()
    """Of an address with several recipients, those who do have it."""


class Transport(Protocol):
    def takes(self, address: str) -> bool: ...

    def shown(self, address: str) -> str:
        """Return as much of the address as holds no secret."""

    def check(self, address: str) -> None:
        """Raise InputError if a message could not be sent there. Nothing is sent."""

    def send(
        self, address: str, message: Message, reached: set[str], allowed: list[str]
    ) -> Outcome:
        """Send to all but those ``reached`` before, with the ``allowed`` networks of the guard."""
