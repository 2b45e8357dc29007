"""A resident's nights in figures, read from their account."""

from collections.abc import Collection, Iterable
from datetime import date, datetime, timedelta

from devices.bulk import upsert
from devices.clock import EPOCH
from devices.models import Fault, Sensor
from harweb.alerts.models import Spell
from harweb.core.spans import Span, flatten, local_moment
from harweb.reports.models import Night
from harweb.reports.risings import risings
from harweb.reports.staff_word import corrections
from harweb.reports.timeline import Cause, timelines
from pipeline import nights
from pipeline.activities import IN_BED, UNKNOWN, UNPLACED
from pipeline.conditions import Kind
from pipeline.nights import Hours, Stretch
from pipeline.placements import LIMBS
from pipeline.rooms.sensors import BATHROOM, BED, BEDROOM, DOOR, MOTION, PRESENCE
from recognition.models import Assignment, Resident
from recognition.periods import during

# Whoever set off the bathroom's sensor at such a time, it was not the resident.
NOT_THEM = (Cause.AWAY, Cause.WITHDRAWN, Cause.DRILL)


def moments(day: date) -> list[datetime]:
    """Return the `Hours` of the night that ends on ``day``."""
    return [local_moment(day - timedelta(n < 3), at) for n, at in enumerate(nights.CLOCK)]


def bounds(day: date) -> tuple[datetime, datetime]:
    noon, *_, next_noon = moments(day)
    return noon, next_noon


def store(resident: Resident, dates: Collection[date], *, now: datetime) -> list[Night]:
    """Sum up the nights that end on ``dates``. One that they spent nowhere here has no row."""
    rows = [row for day in dates if (row := summarise(resident, day, now=now))]
    resident.nights.filter(date__in={*dates} - {row.date for row in rows}).delete()
    own = [f.name for f in Night._meta.fields if f.name not in ("id", "resident", "date")]
    upsert(rows, unique=["resident", "date"], update=own)
    return rows


def summarise(resident: Resident, day: date, *, now: datetime) -> Night | None:
    start, end = bounds(day)
    [spans] = timelines([resident.pk], start, end, now=now).values()
    if not spans:
        return None
    hours, timeline = Hours(*(at.timestamp() for at in moments(day))), _stretches(spans)
    dusk, dawn = _moment(hours.dusk), _moment(hours.dawn)
    given = list(resident.assignments.filter(during(dusk, dawn)).select_related("sensor"))
    spells = list(resident.spells.filter(during(start, end), started_at__gte=start - timedelta(1)))
    # A tag in a room that was never taught can't see them leave the bed.
    sees_exits = not any(spell.stands_in for spell in spells)
    left_bed = [at.timestamp() for at in risings([resident.pk], start, end)[resident.pk]]
    [said] = corrections([resident.pk], start, end).values()
    night = nights.describe(
        timeline,
        hours,
        sees_bed=any(_sees_bed(own.sensor) for own in given),
        risings=left_bed if sees_exits else None,
        bathroom=_visits(spells, spans, said) if _sees_bathroom(given, dusk, dawn) else None,
    )
    figures = night._asdict()
    times = {f"{name}_at": (at := figures.pop(name)) and _moment(at) for name in ("to_bed", "up")}
    return Night(
        resident=resident,
        date=day,
        started_at=start,
        ended_at=end,
        summed_at=now,
        monitored_share=nights.monitored_share(timeline, hours),
        **times,
        **figures,
    )


def _moment(time_s: float) -> datetime:
    return EPOCH + timedelta(seconds=time_s)


def _stretches(spans: Iterable[Span]) -> list[Stretch]:
    """A sensor on a wrist watches for falls, but sees nothing of the night."""
    return [
        Stretch(start.timestamp(), end.timestamp(), UNKNOWN if activity in UNPLACED else activity)
        for start, end, activity, _ in spans
    ]


def _sees_bed(sensor: Sensor) -> bool:
    if sensor.streams:
        return sensor.placement not in LIMBS
    return sensor.kind == BED or (sensor.place == BEDROOM and sensor.kind in (MOTION, PRESENCE))


def _sees_bathroom(given: list[Assignment], dusk: datetime, dawn: datetime) -> bool:
    """No visits is a figure only if a working sensor would have seen them."""
    there = [
        own
        for own in given
        if own.sensor.place == BATHROOM and own.sensor.kind in (MOTION, PRESENCE, DOOR)
    ]
    faults = list(Fault.objects.filter(during(dusk, dawn), sensor__in=[a.sensor for a in there]))
    working = []
    for own in there:
        blind = (f for f in faults if f.blinds and f.sensor_id == own.sensor_id)
        layers = [
            [Span(fault.started_at, fault.ended_at or dawn, "blind") for fault in blind],
            [Span(own.started_at, own.ended_at or dawn, "")],
        ]
        working += [span for span in flatten(layers, dusk, dawn) if not span.activity]
    seen_s = sum(span.seconds for span in flatten([working], dusk, dawn))
    return seen_s >= nights.WELL_WATCHED * (dawn - dusk).total_seconds()


def _visits(spells: list[Spell], spans: list[Span], said: list[Span]) -> list[Stretch]:
    """The timeline shows a wearable's word over the room's, so visits come from the spells."""
    denied = [span for span in spans if span.why in NOT_THEM]
    denied += [span for span in said if span.activity in IN_BED]
    return _stretches(
        sorted(
            Span(spell.started_at, spell.ended_at or spans[-1].end, spell.kind)
            for spell in spells
            if spell.kind == Kind.IN_BATHROOM
            and not any(span.start <= spell.started_at < span.end for span in denied)
        )
    )
