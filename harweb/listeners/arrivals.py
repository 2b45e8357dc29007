"""How a room sensor's message came, and when it was sent if it waited on the way."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from django.db import transaction

from devices import bulk
from devices.clock import as_us
from devices.models import Gateway, ReadingBatch, Sensor
from harweb.listeners.broker import KEEPALIVE_S
from harweb.monitoring.wakeup import wake_recogniser
from pipeline.makes import PROBES
from pipeline.rooms.recorded import as_samples
from pipeline.rooms.states import Said
from recognition.refusals import permitted

# A broker that hangs passes for alive this long, and so does a bridge that can't be asked.
UNNOTICED_FOR = timedelta(seconds=2 * KEEPALIVE_S + 2)
CLOCKS_DIFFER_BY = timedelta(seconds=5)

Sent = tuple[datetime, datetime]
"""The earliest and the latest that a message can have been sent."""


class Arrival(NamedTuple):
    at: datetime
    retained: bool = False
    queued: bool = False
    """It may have waited at the broker, since its bridge was last heard."""
    changed: Sent | None = None
    """It speaks of the present, but a change that it tells of was earlier."""

    @property
    def is_live(self) -> bool:
        return not (self.retained or self.queued)

    def sent(self, gateway: Gateway, seen_s: float | None = None) -> Sent | None:
        """Return when it was sent, unless that is now. A time that can't be true is ignored."""
        if not self.queued:
            return None
        since = gateway.seen_at or self.at
        since -= timedelta() if gateway.bridge in PROBES else UNNOTICED_FOR
        since = min(since, self.at)
        slack_s = CLOCKS_DIFFER_BY.total_seconds()
        if seen_s and since.timestamp() - slack_s <= seen_s <= self.at.timestamp() + slack_s:
            at = min(max(datetime.fromtimestamp(seen_s, UTC), since), self.at)
            return at, at
        return since.replace(microsecond=0), self.at


def store_queued(sensor: Sensor, said: Said, sent: Sent, *, now: datetime) -> None:
    """Store a word that waited, in the caller's transaction. It shows no gateway to be alive."""
    earliest, latest = sent
    samples = as_samples([(as_us(earliest), Said.QUEUED), (as_us(latest), said)])
    row = ReadingBatch.of(sensor.pk, samples, now=now)
    # An outage may be longer than a batch can be.
    row.first_at = latest
    bulk.upsert(permitted([row], now=now), unique=["sensor", "last_at", "key"])
    transaction.on_commit(wake_recogniser)
