"""A resident's days on their feet, summed up from the hours that were measured."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import date, datetime, time, timedelta
from typing import Any

from django.utils import timezone

from devices.bulk import upsert
from devices.models import Commissioning, Sensor
from harweb.core.spans import day_bounds, local_moment
from harweb.reports.models import Mobility, Movement
from harweb.reports.staff_word import corrections, times_down
from pipeline.activities import ON_FEET
from pipeline.nights import WELL_WATCHED
from pipeline.wearable.gait import PLACEMENTS, Gait, Rise, Times, Walk, joined
from pipeline.wearable.gait.totals import during, merged, seconds, totals, without, worn
from recognition.models import Resident

HOUR = timedelta(hours=1)
DAYTIME = (time(8), time(20))
# A wearable may be on its charger all night, but it must be worn for half of the day.
LEAST_WORN_HOURS = 12


def is_measured(sensor: Sensor) -> bool:
    return sensor.worn_at in PLACEMENTS


def as_times(periods: Iterable[tuple[datetime, datetime | None]]) -> Times:
    return [(start.timestamp(), end.timestamp() if end else float("inf")) for start, end in periods]


def permitted(resident: Resident) -> Times:
    """Return when they were staying, and had not refused to be monitored."""
    refused = resident.agreements.filter(monitoring=False)
    stays, refusals = (
        own.values_list("started_at", "ended_at") for own in (resident.stays, refused)
    )
    return without(as_times(stays), as_times(refusals))


def as_fields(gait: Gait) -> dict[str, Any]:
    """Return what a `Movement` stores."""
    return {
        name: [[round(value, 2) for value in row] for row in rows]
        for name, rows in gait._asdict().items()
    }


def dates_of(hours: Iterable[datetime]) -> set[date]:
    """Return the days that hours may change: stillness is judged across midnight."""
    return {timezone.localdate(hour + n * HOUR) for hour in hours for n in (-1, 0, 1, 2)}


def store(resident: Resident, dates: Collection[date], *, now: datetime) -> None:
    """Sum up the finished days among ``dates``. One with no sensor or file has no row."""
    finished = {day for day in dates if day < timezone.localdate(now)}
    rows = [row for day in finished if (row := summarise(resident, day))]
    resident.mobility.filter(date__in=finished - {row.date for row in rows}).delete()
    own = [f.name for f in Mobility._meta.fields if f.name not in ("id", "resident", "date")]
    upsert(rows, unique=["resident", "date"], update=own)


def summarise(resident: Resident, day: date) -> Mobility | None:
    start, end = day_bounds(day)
    gait = _combined(resident, start, end)
    if not gait.sensed:
        return None
    [daytime] = as_times([(local_moment(day, DAYTIME[0]), local_moment(day, DAYTIME[1]))])
    worn_hours, by_day_s = seconds(gait.sensed) / 3600, seconds(during(gait, [daytime]).sensed)
    enough = worn_hours >= LEAST_WORN_HOURS and by_day_s >= WELL_WATCHED * seconds([daytime])
    return Mobility(
        resident=resident,
        date=day,
        started_at=start,
        ended_at=end,
        worn_hours=worn_hours,
        **(totals(gait, daytime)._asdict() if enough else {}),
    )


def _combined(resident: Resident, start: datetime, end: datetime) -> Gait:
    """Each moment counts once: from the ward's own sensor if that was worn, or else from a file."""
    sources = defaultdict(list)
    near = resident.movements.filter(hour__gt=start - 2 * HOUR, hour__lt=end + HOUR)
    for row in near.order_by("hour"):
        sources[row.file_id or 0, row.sensor_id or 0].append(_gait(row))
    whole = Gait([], [], [], [])
    if not sources:
        return whole
    free = without(permitted(resident), without([(0, float("inf"))], as_times([(start, end)])))
    drills = Commissioning.objects.filter(started_at__lt=end, ends_at__gt=start)
    for (_, sensor_id), hours in sorted(sources.items()):
        acted = as_times(drills.filter(sensor=sensor_id).values_list("started_at", "ends_at"))
        own = during(worn(joined(hours)), without(free, acted + whole.sensed))
        whole = Gait(
            whole.walks + own.walks, whole.rises + own.rises, whole.sensed + own.sensed, []
        )
    # Whatever a sensor felt, nobody walks while they are down, or while staff saw them at rest.
    said = corrections([resident.pk], start, end)[resident.pk]
    said += times_down([resident.pk], start, end)[resident.pk]
    at_rest = as_times(span[:2] for span in said if span.activity not in ON_FEET)
    return during(whole, without(free, at_rest))._replace(sensed=merged(whole.sensed))


def _gait(row: Movement) -> Gait:
    sensed, still = ([(start, end) for start, end in own] for own in (row.sensed, row.still))
    return Gait([Walk(*own) for own in row.walks], [Rise(*own) for own in row.rises], sensed, still)
