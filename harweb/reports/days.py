"""A resident's days in figures, kept up with their nights and mobility, and a lasting change."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from datetime import date, datetime, time, timedelta
from typing import Any

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from harweb.alerts.lifecycle import open_alert
from harweb.alerts.locks import lock_wards
from harweb.alerts.models import Alert
from harweb.alerts.rules.base import Priority
from harweb.alerts.rules.ward import ROUTINE_CHANGE
from harweb.alerts.states import State
from harweb.core.spans import Span, day_bounds, local_moment
from harweb.reports import mobility, nights
from harweb.reports.models import Day
from harweb.reports.risings import risings
from harweb.reports.timeline import timelines, within
from pipeline import routine
from pipeline.activities import ABOUT, DOWN, IN_BED, ON_BED, ON_CHAIR, ON_FEET, UNKNOWN, UNPLACED
from pipeline.phrases import say
from recognition.models import Resident
from recognition.periods import during

NIGHT = (time(22), time(6))
LOOK_BACK_DAYS = 45
# Late data may still change this many finished days.
UNSETTLED_DAYS = 2
NOTICE_AGAIN_AFTER = timedelta(days=14)


def seconds_in(spans: Iterable[Span], activities: frozenset[str]) -> float:
    return sum(span.seconds for span in spans if span.activity in activities)


def shows_posture(spans: Iterable[Span]) -> bool:
    """Room sensors say where someone is, and never whether they are on their feet."""
    said = {span.activity for span in spans} - {UNKNOWN, DOWN}
    return not said or not said <= ABOUT | {ON_BED, ON_CHAIR} | UNPLACED


def shows_bed(spans: Iterable[Span]) -> bool:
    """A sensor on a wrist or in a pocket does not."""
    said = {span.activity for span in spans} - {UNKNOWN, DOWN}
    return not said or not said <= UNPLACED


def summarise(resident: Resident, day: date, *, now: datetime) -> Day:
    start, end = day_bounds(day)
    dusk, dawn = local_moment(day - timedelta(1), NIGHT[0]), local_moment(day, NIGHT[1])
    [spans] = timelines([resident.pk], start, end, now=now).values()
    stays = list(resident.stays.filter(during(start, end)).select_related("room"))
    by_ward = {
        str(ward_id): _hours(there)
        for ward_id in {stay.room.ward_id for stay in stays}
        if (there := within(spans, [stay for stay in stays if stay.room.ward_id == ward_id]))
    }
    return Day(
        resident=resident,
        date=day,
        ward_id=int(*by_ward) if len(by_ward) == 1 else None,
        by_ward=by_ward if len(by_ward) > 1 else {},
        **_hours(spans),
        in_bed_hours=seconds_in(spans, IN_BED) / 3600,
        night_risings=len(risings([resident.pk], dusk, dawn)[resident.pk]),
        active_minutes=seconds_in(spans, ON_FEET) / 60 if shows_posture(spans) else None,
        unplaced_hours=seconds_in(spans, UNPLACED) / 3600,
    )


def _hours(spans: Sequence[Span]) -> dict[str, Any]:
    gaps: Counter[str] = Counter()
    for span in spans:
        if span.activity == UNKNOWN:
            gaps[span.why] += round(span.seconds)
    staying_s = sum(span.seconds for span in spans)
    return {
        "staying_hours": staying_s / 3600,
        "monitored_hours": max(staying_s - gaps.total(), 0) / 3600,
        "gap_hours": {cause: seconds / 3600 for cause, seconds in gaps.items()},
    }


def bring_up_to_date(resident: Resident, *, now: datetime) -> None:
    """Sum up the finished days that are missing or may have changed."""
    today = timezone.localdate(now)
    stays = list(resident.stays.all())
    first = max(timezone.localdate(stays[0].monitored_from), today - timedelta(LOOK_BACK_DAYS))
    last = min(timezone.localdate(stays[-1].ended_at or now), today - timedelta(1))
    settled = resident.days.filter(date__range=(first, today - timedelta(UNSETTLED_DAYS + 1)))
    done = set(settled.values_list("date", flat=True)) - _spoken_of_lately(resident, now)
    _store(resident, [day for day in _dates(first, last) if day not in done], now)
    # Their last night may end on the day after they left, or today.
    ended = [day for day in _dates(first, last + timedelta(1)) if nights.bounds(day)[1] <= now]
    finished = resident.nights.filter(date__gte=first, summed_at__gte=F("ended_at"))
    done &= set(finished.values_list("date", flat=True))
    nights.store(resident, [day for day in ended if day not in done], now=now)


def sum_up_again(resident: Resident, start: datetime, end: datetime, *, now: datetime) -> None:
    """Bring the finished days between two moments into line with a record that was amended."""
    today = timezone.localdate(now)
    # A night is counted on the day on which it ends.
    first, last = timezone.localdate(start), timezone.localdate(end) + timedelta(1)
    stored = resident.days.filter(date__range=(first, last))
    recent = _dates(max(first, today - timedelta(LOOK_BACK_DAYS)), min(last, today - timedelta(1)))
    _store(resident, {*stored.values_list("date", flat=True), *recent}, now)
    stored.filter(staying_hours=0).delete()
    own = (rows.filter(date__range=(first, last)) for rows in (resident.nights, resident.mobility))
    summed = {day for rows in own for day in rows.values_list("date", flat=True)}
    nights.store(resident, {*summed, *recent}, now=now)
    mobility.store(resident, summed, now=now)


def _dates(first: date, last: date) -> list[date]:
    return [first + timedelta(n) for n in range((last - first).days + 1)]


def _store(resident: Resident, dates: Collection[date], now: datetime) -> None:
    mobility.store(resident, dates, now=now)
    Day.objects.bulk_create(
        [summarise(resident, day, now=now) for day in dates],
        update_conflicts=True,
        unique_fields=["resident", "date"],
        update_fields=[
            f.name for f in Day._meta.fields if f.name not in ("id", "resident", "date")
        ],
    )


def _spoken_of_lately(resident: Resident, now: datetime) -> set[date]:
    """Return the days that a recent correction or outcome may have changed."""
    lately = now - timedelta(UNSETTLED_DAYS)
    corrected = resident.corrections.filter(made_at__gt=lately).values_list("started_at", flat=True)
    answered = resident.alerts.filter(events__at__gt=lately, events__by__isnull=False)
    # Its record may have said only now whose fall it was.
    named = resident.alerts.filter(fall_record__revisions__at__gt=lately)
    moments = {*corrected, *(answered | named).values_list("occurred_at", flat=True)}
    # A night is counted on the day on which it ends.
    return {timezone.localdate(at) + timedelta(after) for at in moments for after in (0, 1)}


@transaction.atomic
def notice_changes(resident: Resident, *, now: datetime) -> None:
    today = timezone.localdate(now)
    days = list(resident.days.filter(date__gte=today - timedelta(LOOK_BACK_DAYS)))
    if not days or not days[-1].well_watched or not (stay := resident.stay):
        return
    told = resident.alerts.filter(
        kind=ROUTINE_CHANGE.name, occurred_at__gt=now - NOTICE_AGAIN_AFTER
    )
    for measure, least in routine.WORTH_NOTICE.items():
        values = (getattr(day, measure) for day in days if day.well_watched)
        change = routine.lasting_change([value for value in values if value is not None], least)
        if not change:
            continue
        # Only now, since the ward's alerts wait for this lock.
        lock_wards([resident.ward_id])
        if not told.filter(topic=measure).exists():
            phrase = say(
                f"change_of_{measure}",
                lately=change.lately,
                days=routine.RECENT_DAYS,
                low=change.usual.low,
                high=change.usual.high,
            )
            notice = Alert(
                kind=ROUTINE_CHANGE.name,
                priority=Priority.LOW,
                state=State.OPEN,
                ward_id=resident.ward_id,
                room=stay.room,
                resident=resident,
                topic=measure,
                phrase=phrase,
                occurred_at=now,
                raised_at=now,
            )
            open_alert(notice, now=now)
