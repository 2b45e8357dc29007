"""What a make declares."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from pipeline.errors import InputError

MOST_BYTES = 2**16
# What a reader raises when a message has another shape than it expects.
MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)

Said = TypeVar("Said")


@dataclass(frozen=True)
class Make(Generic[Said]):
    name: str
    """As it is stored, in 20 characters at most."""
    title: str
    readers: Mapping[str, Callable[[str], Said]]
    """Each topic, with ``{}`` for the device's name, and what reads the text of its messages."""
    ask: Callable[[str], tuple[str, bytes]] | None = None
    """Given the device's name, the topic and the message that make it say its whole status."""
    relayed: bool = False
    """A bridge speaks for it, and may repeat old messages when the device is gone."""

    def topics(self, device: str) -> list[str]:
        return [topic.format(device) for topic in self.readers]

    def read(self, device: str, topic: str, payload: bytes) -> Said:
        """Read a message on one of ``topics(device)``."""
        if len(payload) > MOST_BYTES:
            raise InputError("The message is too large for a device's.")
        reader = dict(zip(self.topics(device), self.readers.values(), strict=True))[topic]
        try:
            return reader(payload.decode().strip())
        except MISSHAPEN:
            raise InputError(f"The message on {topic} is not what it should send.") from None
