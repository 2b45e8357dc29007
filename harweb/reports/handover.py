"""What the next shift needs to know about the one that has just ended."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.utils import timezone

from devices.models import Ward
from harweb.alerts.models import Alert, Pause
from harweb.core.spans import local_moment
from harweb.reports.days import seconds_in, shows_posture
from harweb.reports.risings import risings
from harweb.reports.timeline import gaps_by_cause, monitored_share, timelines, within
from pipeline.activities import IN_BED, ON_FEET
from recognition.models import Stay
from recognition.periods import during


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
    shows_posture: bool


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
    """Return a line for each resident, of the part of the shift that they spent in this ward."""
    stays = defaultdict(list)
    found = Stay.objects.filter(during(start, end), room__ward=ward)
    for stay in found.select_related("resident", "room"):
        if stay.monitored_from < min(end, stay.ended_at or end):
            stays[stay.resident_id].append(stay)
    alerts = defaultdict(list)
    raised = Alert.objects.for_reports().filter(
        resident__in=stays, occurred_at__gte=start, occurred_at__lt=end
    )
    for alert in (
        raised.answered_for_by([ward]).select_related("resolved_by").order_by("occurred_at")
    ):
        alerts[alert.resident_id].append(alert)
    pauses = defaultdict(list)
    for pause in Pause.objects.filter(resident__in=stays, started_at__lt=end, ends_at__gt=start):
        if _touches(stays[pause.resident_id], pause.started_at, pause.ends_at):
            pauses[pause.resident_id].append(pause)
    left_bed = risings(stays, start, min(end, now))
    whole_shift = timelines(stays, start, end, now=now)

    def line(resident_id: int) -> Line:
        spans = within(whole_shift[resident_id], own := stays[resident_id])
        return Line(
            own[-1],
            monitored_share(spans),
            [gap for gap in gaps_by_cause(spans) if gap[1] >= 60],
            seconds_in(spans, IN_BED),
            seconds_in(spans, ON_FEET),
            [moment for moment in left_bed[resident_id] if _touches(own, moment, moment)],
            alerts[resident_id],
            pauses[resident_id],
            shows_posture(spans),
        )

    return list(map(line, stays))


def _touches(stays: list[Stay], start: datetime, end: datetime) -> bool:
    return any(s.started_at <= end and (not s.ended_at or start < s.ended_at) for s in stays)
