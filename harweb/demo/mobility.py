"""Simulated steps and sit-to-stands, to go with a wearable's simulated past."""

from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime

import numpy as np
from django.utils import timezone

from devices.models import Sensor
from harweb.reports.mobility import as_fields
from harweb.reports.models import Movement
from pipeline.activities import UNKNOWN, WALKING
from pipeline.nights import Stretch
from pipeline.simulation.routines import Habits
from pipeline.wearable.gait import HOUR_S, Gait, Rise, Walk
from pipeline.wearable.gait.totals import during, merged


def make_up(
    sensor: Sensor,
    resident_id: int,
    timeline: Iterable[Stretch],
    habits_on: Callable[[date], Habits],
    rng: np.random.Generator,
    *,
    now: datetime,
) -> None:
    """Store what the hours would have given, had anyone waited for their samples."""
    seen = [own for own in timeline if own.activity != UNKNOWN]
    gait = Gait([], [], merged([own[:2] for own in seen]), [])
    for start_s, end_s, activity in seen:
        if activity == WALKING:
            vigour = habits_on(timezone.localdate(datetime.fromtimestamp(start_s, UTC))).vigour
            gait.rises.append(Rise(start_s, rng.normal(1.4, 0.15) / vigour**0.7))
            cadence_spm = rng.normal(96, 4) * vigour**0.3
            steps = round((end_s - start_s - 3) * cadence_spm / 60)
            gait.walks.extend([Walk(start_s + 3, end_s, steps, cadence_spm)] * (steps > 0))
    first, last = (int(at // HOUR_S) for at in (gait.sensed[0][0], gait.sensed[-1][1]))
    Movement.objects.bulk_create(
        (
            Movement(
                resident_id=resident_id,
                sensor=sensor,
                hour=datetime.fromtimestamp(hour * HOUR_S, UTC),
                measured_at=now,
                **as_fields(during(gait, [(hour * HOUR_S, (hour + 1) * HOUR_S)])),
            )
            for hour in range(first, last + 1)
        ),
        ignore_conflicts=True,
    )
