"""Read stored samples back."""

from datetime import datetime, timedelta

import numpy as np
from django.db.models import QuerySet

from devices.clock import as_us
from devices.models import ReadingBatch
from pipeline.recording import Samples

# Ingest refuses a longer batch, which lets a search by time use the index on last_at alone.
MAX_BATCH_SPAN = timedelta(hours=1)
NO_SAMPLES = Samples(np.empty(0, np.int64), np.empty((0, 0), np.float32))


def usable_batches(sensor_id: int) -> QuerySet[ReadingBatch]:
    return ReadingBatch.objects.filter(sensor_id=sensor_id, error="")


def samples_between(batches: QuerySet[ReadingBatch], start: datetime, end: datetime) -> Samples:
    """Return the samples from ``start`` to ``end`` inclusive, one for each instant."""
    found = batches.filter(last_at__range=(start, end + MAX_BATCH_SPAN), first_at__lte=end)
    parts = [batch.samples for batch in found.order_by("pk").only("times", "values")]
    if not parts:
        return NO_SAMPLES
    samples = Samples.join(parts)
    times_us, firsts = np.unique(samples.time_us, return_index=True)
    return samples[firsts[(times_us >= as_us(start)) & (times_us <= as_us(end))]]
