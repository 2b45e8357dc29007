"""A benchmark: pytest -m long -s tests/devices/test_disk.py"""

import numpy as np
import pytest
from django.db import connection

from devices import bulk
from devices.merging import merge_old
from devices.models import ReadingBatch
from pipeline.formats import reader_named
from pipeline.recording import Samples
from tests.home import Home, cut, end_of, later, starting

HOURS, SENSORS = 12, 2


def size_bytes():
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            pragmas = "pragma_page_count, pragma_freelist_count, pragma_page_size"
            cursor.execute(f"SELECT (page_count - freelist_count) * page_size FROM {pragmas}")
        else:
            # What autovacuum does. It is not VACUUM FULL.
            cursor.execute("VACUUM devices_readingbatch")
            cursor.execute("SELECT pg_total_relation_size('devices_readingbatch')")
        return cursor.fetchone()[0]


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "rate_hz", "most_mb"), [("older-people", 10, 15), ("hapt", 50, 45)]
)
def test_a_day_of_real_readings_fits(transactional_db, dataset, name, rate_hz, most_mb):
    reader, home = reader_named(name, {}), Home()
    trials = [reader.read(file, labels=False) for file in reader.find([dataset(name)])]
    values = np.concatenate([trial.samples.values for trial in trials])
    # The recordings' own jitter and pauses, at the sensor's full rate.
    gaps = np.concatenate([np.diff(trial.samples.time_us).clip(1, 10**6) for trial in trials])
    gaps_us = np.rint(gaps * 1e6 / rate_hz / gaps.mean()).astype(np.int64)
    sensors, sizes = [home.sensor(trials[0].signal.name) for _ in range(SENSORS)], []

    for hour in range(HOURS):
        rows = np.arange(3600 * rate_hz) + hour * 3600 * rate_hz
        samples = Samples(
            gaps_us.take(rows, mode="wrap").cumsum(), values.take(rows, 0, mode="wrap")
        )
        seconds = cut(starting(samples, later(hours=hour)), 1)
        batches = [ReadingBatch.of(s.pk, one, now=end_of(one)) for one in seconds for s in sensors]
        for batch in batches:
            batch.pending = False
        bulk.upsert(batches, unique=["sensor", "last_at", "key"])
        merge_old(now=later(hours=hour + 1), within_s=600)
        sizes.append(size_bytes())

    day_mb = (sizes[-1] - sizes[-7]) * 4 / SENSORS / 1e6
    once_mb = sizes[3] / SENSORS / 1e6
    print(f"\n{name}: {day_mb:.1f} MB a day, after {once_mb:.0f} MB for the first 4 h")
    assert day_mb < most_mb
