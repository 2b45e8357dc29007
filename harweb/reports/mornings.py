"""Sum up last night before the morning's handover, and say if it was unusual."""

from datetime import date, datetime, time, timedelta
from time import monotonic

from django.db import transaction
from django.utils import timezone

from harweb.alerts import lifecycle
from harweb.alerts.locks import lock_wards
from harweb.alerts.models import Alert
from harweb.alerts.rules.base import Priority
from harweb.alerts.rules.ward import UNUSUAL_NIGHT
from harweb.alerts.states import State
from harweb.core.failures import Failures
from harweb.reports import nights
from harweb.reports.models import Night
from pipeline.nights import LIMITS, LOOK_BACK_NIGHTS, unusual
from pipeline.phrases import Phrase, say
from recognition.models import Resident, Stay
from recognition.periods import during

# Before any usual handover. What is counted only grows after this, so no notice comes too early.
MORNING = time(5, 45)
AGAIN_AFTER = timedelta(minutes=15)


def last_night(now: datetime) -> date:
    """Return the date of the latest night that can be summed up."""
    local = timezone.localtime(now)
    return local.date() - timedelta(local.time() < MORNING)


def keep_up(*, now: datetime, within_s: float = 30) -> None:
    """Sum up last night for about ``within_s``, beginning with whoever has waited longest."""
    stop, day = monotonic() + within_s, last_night(now)
    start, end = nights.bounds(day)
    summed = dict(Night.objects.filter(date=day).values_list("resident", "summed_at"))
    staying = Stay.objects.filter(during(start, end), voided=False).values("resident")
    due = [
        resident
        for resident in Resident.objects.filter(pk__in=staying)
        if summed.get(resident.pk, start) < min(end, now - AGAIN_AFTER)
    ]
    with Failures() as failures:
        for resident in sorted(due, key=lambda resident: summed.get(resident.pk, start)):
            if monotonic() > stop:
                return
            with failures.kept():
                nights.store(resident, [day], now=now)
                notice_night(resident, now=now)


def notice_night(resident: Resident, *, now: datetime) -> None:
    """Raise one notice of last night, at most. Data that comes later that day may still."""
    day = last_night(now)
    rows = resident.nights.filter(date__range=(day - timedelta(LOOK_BACK_NIGHTS), day))
    figures = {row.pop("date"): row for row in rows.values("date", *LIMITS)}
    if day < timezone.localdate(now) or not (night := figures.pop(day, None)):
        return
    phrase = [
        say(f"night_of_{measure}", count=round(value), low=round(usual.low), high=round(usual.high))
        for measure, value, usual in unusual(night, list(figures.values()))
    ]
    if phrase:
        _raise(resident.pk, day, phrase, now)


@transaction.atomic
def _raise(resident_id: int, day: date, phrase: Phrase, now: datetime) -> None:
    resident = Resident.objects.select_for_update(no_key=True).get(pk=resident_id)
    lock_wards([resident.ward_id])
    told = resident.alerts.filter(kind=UNUSUAL_NIGHT.name)
    if not (stay := resident.stay) or told.filter(topic=str(day)).exists():
        return
    # The board holds one card about their nights, however long nobody reads it.
    for earlier in told.filter(state=State.OPEN):
        lifecycle.supersede(earlier, now=now)
    notice = Alert(
        kind=UNUSUAL_NIGHT.name,
        priority=Priority.LOW,
        state=State.OPEN,
        ward_id=resident.ward_id,
        room=stay.room,
        resident=resident,
        topic=str(day),
        phrase=phrase,
        occurred_at=now,
        raised_at=now,
    )
    lifecycle.open_alert(notice, now=now)
