"""What the next shift needs to know about the one that has just ended."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.utils import timezone

from devices.models import Ward
from harweb.alerts.models import Alert, Pause
from harweb.reports.days import seconds_in
from harweb.reports.layers import local_moment
from harweb.reports.risings import risings
from harweb.reports.timeline import gaps_by_cause, monitored_share, timelines
from pipeline.activities import IN_BED, ON_FEET
from recognition.dating import during
from recognition.models import Stay


@dataclass
class Line:
    stay: Stay
    monitored: float | None
    gaps: list[tuple[str, float]]
    in_bed_s: float
    on_feet_s: float
    risings: list[datetime]
    alerts: list[Alert]
    pauses: list[Pause]


def shift_before(moment: datetime) -> tuple[datetime, datetime]:
    """Return the last shift that had ended by ``moment``."""
    today = timezone.localdate(moment)
    changes = sorted(
        local_moment(today - timedelta(back), clock)
        for back in range(3)
        for clock in settings.SHIFT_CHANGES
    )
    *_, start, end = (change for change in changes if change <= moment)
    return start, end


def lines(ward: Ward, start: datetime, end: datetime, *, now: datetime) -> list[Line]:
    found = Stay.objects.in_wards([ward]).filter(during(start, end))
    stays = {stay.resident_id: stay for stay in found.select_related("resident", "room")}
    alerts, pauses = defaultdict(list), defaultdict(list)
    raised = Alert.objects.filter(
        drill=False, resident__in=stays, occurred_at__gte=start, occurred_at__lt=end
    )
    for alert in raised.select_related("resolved_by").order_by("occurred_at"):
        alerts[alert.resident_id].append(alert)
    for pause in Pause.objects.filter(resident__in=stays, started_at__lt=end, ends_at__gt=start):
        pauses[pause.resident_id].append(pause)
    left_bed = risings(stays, start, min(end, now))
    return [
        Line(
            stays[resident_id],
            monitored_share(spans),
            [gap for gap in gaps_by_cause(spans) if gap[1] >= 60],
            seconds_in(spans, IN_BED),
            seconds_in(spans, ON_FEET),
            left_bed[resident_id],
            alerts[resident_id],
            pauses[resident_id],
        )
        for resident_id, spans in timelines(stays, start, end, now=now).items()
    ]
