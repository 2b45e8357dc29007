from datetime import timedelta

from django.utils import timezone

from harweb.celery import app
from harweb.reports import days
from harweb.reports.models import MonitoredShare
from harweb.reports.timeline import monitored_share, timelines
from recognition.models import Resident, Stay
from recognition.periods import lasting_past


@app.task
def summarise_days() -> None:
    now = timezone.now()
    recent = now - timedelta(days.UNSETTLED_DAYS + 1)
    staying = Stay.objects.filter(lasting_past(recent)).values("resident")
    residents = list(Resident.objects.filter(pk__in=staying))
    for resident in residents:
        [spans] = timelines([resident.pk], now - timedelta(hours=24), now, now=now).values()
        MonitoredShare(resident=resident, share=monitored_share(spans), at=now).save()
    for resident in residents:
        days.bring_up_to_date(resident, now=now)
        days.notice_changes(resident, now=now)
