import asyncio
import logging
from abc import ABC, abstractmethod
from collections import Counter
from contextlib import suppress
from datetime import datetime

from django.db.models import QuerySet
from django.utils import timezone

from devices.metering import Meter
from devices.models import Gateway, Listener
from harweb.core import outbound
from harweb.core.limits import DATABASE_DOWN
from harweb.core.push import refresh_on_commit
from harweb.core.threads import in_thread
from pipeline.errors import InputError

logger = logging.getLogger(__name__)

RETRY_AFTER_S = (0.5, 1, 2, 5)
MOST_OFFERS = 200


def _in_words(error: Exception) -> str:
    # The listeners' own errors are written for a technician. The system's have numbers.
    is_ours = isinstance(error, InputError) or (type(error) is ConnectionError and not error.errno)
    return str(error) if is_ours else outbound.cause_of(error)


def lose(gateways: QuerySet[Gateway], *, now: datetime) -> None:
    """Note that they have gone, and have the boards show it at once."""
    if gateways.update(lost_at=now):
        refresh_on_commit(set(gateways.values_list("ward", flat=True)))


class Runner(ABC):
    """One listener at work. ``listener`` comes with its circuits and gateways."""

    is_a_device = True
    """Its far end is one device, whose own fault says so when it cannot be reached."""

    def __init__(self, listener: Listener, urgent: asyncio.Event) -> None:
        self.listener, self.urgent = listener, urgent
        self.error, self.connected = "Connecting", False
        self.counts: Counter[str] = Counter()
        self.offers: list[str] = []
        self.meters: list[Meter] = []

    @abstractmethod
    async def listen(self) -> None:
        """Connect, and listen until the connection fails."""

    @property
    def is_well(self) -> bool:
        return self.connected or self.is_a_device

    def works(self) -> None:
        self.error, self.connected = "", True

    def _lose_gateways(self) -> None:
        lose(Gateway.objects.filter(listener=self.listener), now=timezone.now())

    async def run(self) -> None:
        failures = 0
        while True:
            try:
                await self.listen()
            except Exception as error:
                if not isinstance(error, OSError | InputError):
                    logger.warning("Listener %s failed: %r", self.listener.pk, error)
                self.error = _in_words(error)[:200]
            if self.connected:
                with suppress(*DATABASE_DOWN):
                    await in_thread(self._lose_gateways)
            failures, self.connected = 0 if self.connected else failures + 1, False
            await asyncio.sleep(RETRY_AFTER_S[min(failures, len(RETRY_AFTER_S) - 1)])
