from datetime import datetime, timedelta
from math import ceil

from django.utils import timezone

from devices.bulk import upsert
from harweb.celery import app
from harweb.core.failures import Failures
from harweb.reports import days, mornings, new_samples
from harweb.reports.models import Day, MonitoredShare
from harweb.reports.timeline import monitored_share, timelines
from recognition.models import Resident, Stay
from recognition.periods import lasting_past

AT_ONCE, EVERY_S = 50, 600


@app.task
def summarise_days() -> None:
    now = timezone.now()
    recent = now - timedelta(days.UNSETTLED_DAYS + 1)
    staying = Stay.objects.filter(lasting_past(recent)).values("resident")
    residents = list(Resident.objects.filter(pk__in=staying))
    with Failures() as failures:
        for first in range(0, len(residents), AT_ONCE):
            with failures.kept():
                ids = [resident.pk for resident in residents[first : first + AT_ONCE]]
                lines = timelines(ids, now - timedelta(hours=24), now, now=now)
                shares = [
                    MonitoredShare(resident_id=pk, share=monitored_share(spans), at=now)
                    for pk, spans in lines.items()
                ]
                upsert(shares, unique=["resident"], update=["share", "at"])
        for resident in _whose_turn(residents, now):
            with failures.kept():
                days.bring_up_to_date(resident, now=now)
                days.notice_changes(resident, now=now)
                mornings.notice_night(resident, now=now)


@app.task
def summarise_last_night() -> None:
    mornings.keep_up(now=timezone.now())


@app.task
def take_in_samples() -> None:
    new_samples.keep_up(now=timezone.now())


def _whose_turn(residents: list[Resident], now: datetime) -> list[Resident]:
    """A new day is summed up at once. In a large home, they take turns to be checked again."""
    yesterday = timezone.localdate(now) - timedelta(1)
    summed = set(Day.objects.filter(date=yesterday).values_list("resident", flat=True))
    turns = ceil(len(residents) / AT_ONCE)
    due = set(residents[int(now.timestamp() // EVERY_S) % turns :: turns]) if turns else set()
    return [resident for resident in residents if resident in due or resident.pk not in summed]
