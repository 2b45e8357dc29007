"""Read stored samples back."""

from datetime import datetime, timedelta

import numpy as np
from django.db.models import Q, QuerySet

from devices.clock import as_us
from devices.models import ReadingBatch
from pipeline.recording import NO_SAMPLES, Samples

# Ingest refuses a longer batch, which lets a search by time use the index on last_at alone.
MAX_BATCH_SPAN = timedelta(hours=1)
# Nor does it take a date that is further ahead than this for true.
MAX_AGE = timedelta(days=30)
MAX_AHEAD = timedelta(seconds=30)


def usable_batches(sensor_id: int, *, ready_made: bool = False) -> QuerySet[ReadingBatch]:
    """Return a sensor's raw samples, clips included, or else the decisions that it made itself."""
    good, decided = ReadingBatch.objects.filter(sensor_id=sensor_id, error=""), Q(kind="decisions")
    return good.filter(decided if ready_made else ~decided)


def samples_between(batches: QuerySet[ReadingBatch], start: datetime, end: datetime) -> Samples:
    """Return the samples from ``start`` to ``end`` inclusive, one for each instant."""
    found = batches.filter(last_at__range=(start, end + MAX_BATCH_SPAN), first_at__lte=end)
    parts = [
        batch.samples
        for batch in found.order_by("pk").only("kind", "layout", "count", "times", "values")
    ]
    if not parts:
        return NO_SAMPLES
    samples = Samples.join(parts)
    times_us, firsts = np.unique(samples.time_us, return_index=True)
    return samples[firsts[(times_us >= as_us(start)) & (times_us <= as_us(end))]]
