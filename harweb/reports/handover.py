"""What the next shift needs to know about the one that has just ended."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from django.conf import settings
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from devices.clock import MICROSECOND
from devices.models import Ward
from harweb.alerts.models import Alert, Pause
from harweb.alerts.models.alerts import AlertQuerySet
from harweb.alerts.rules import RULES
from harweb.alerts.states import UNRESOLVED
from harweb.care.models import Note, Round
from harweb.care.notes import NOTES
from harweb.core import words
from harweb.core.spans import local_moment
from harweb.reports.days import seconds_in, shows_bed, shows_posture
from harweb.reports.risings import risings
from harweb.reports.timeline import gaps_by_cause, monitored_share, timelines, within
from pipeline.activities import IN_BED, ON_FEET
from pipeline.errors import InputError
from recognition.models import Stay
from recognition.periods import during

NOTICES = [rule.name for rule in RULES.values() if rule.quiet]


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
    shows_bed: bool
    rounds_due: int
    rounds_on_time: int


class Shift(NamedTuple):
    start: datetime
    end: datetime

    def is_fresh(self, now: datetime) -> bool:
        """Say whether it is being handed over: it is going on, or was the last to end."""
        return self.end >= shift_at(now).start

    def check_fresh(self, now: datetime) -> None:
        if not self.is_fresh(now):
            raise InputError(_("A later shift has ended since. Read its handover, and sign that."))

    def told_until(self, now: datetime) -> datetime:
        """Staff who are leaving write their last notes after the shift has ended."""
        return now + timedelta(1) if self.is_fresh(now) else self.end


def shift_at(moment: datetime) -> Shift:
    """Return the shift that is going on at ``moment``."""
    today = timezone.localdate(moment)
    days = [today + timedelta(ahead) for ahead in (-1, 0, 1)]
    changes = sorted(local_moment(day, clock) for day in days for clock in settings.SHIFT_CHANGES)
    return next(Shift(start, end) for start, end in pairwise(changes) if moment < end)


def shift_before(moment: datetime) -> Shift:
    """Return the last shift that had ended by ``moment``."""
    return shift_at(shift_at(moment).start - MICROSECOND)


def notices(alerts: AlertQuerySet, ward: Ward, shift: Shift, *, now: datetime) -> list[Alert]:
    """Return the shift's quiet notices and, while it is fresh, all that nobody has closed."""
    quiet = alerts.for_reports().filter(ward=ward, kind__in=NOTICES)
    # A notice may be dated before it was raised. This bound lets the database use its index.
    lately = quiet.filter(occurred_at__range=(shift.start - timedelta(2), shift.told_until(now)))
    during_it = (shift.start, shift.told_until(now))
    found = {*lately.filter(Q(raised_at__range=during_it) | Q(occurred_at__range=during_it))}
    if shift.is_fresh(now):
        found |= {*quiet.filter(state__in=UNRESOLVED)}
    return sorted(found, key=lambda alert: (alert.is_closed, -alert.pk))


def notes(ward: Ward, shift: Shift, *, now: datetime) -> list[Note]:
    """Return the notes of a shift in room order. A ward reads none from after someone left it."""
    until, stays = shift.told_until(now), defaultdict(list)
    there = Stay.objects.filter(during(shift.start, until), room__ward=ward).select_related("room")
    for stay in there:
        stays[stay.resident_id].append(stay)
    written = NOTES.filter(resident__in=stays, at__gte=shift.start, at__lt=until)
    theirs = [
        note
        for note in written.select_related("resident")
        if note.resident.ward_id == ward.pk or _touches(stays[note.resident_id], note.at, note.at)
    ]
    rooms = {pk: words.naturally(own[-1].room.name) for pk, own in stays.items()}
    return sorted(theirs, key=lambda note: (rooms[note.resident_id], note.resident_id))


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
        # Late rounds are counted beside those that were on time.
        if alert.note or not RULES[alert.kind].is_round:
            alerts[alert.resident_id].append(alert)
    pauses = defaultdict(list)
    for pause in Pause.objects.filter(resident__in=stays, started_at__lt=end, ends_at__gt=start):
        if _touches(stays[pause.resident_id], pause.started_at, pause.ends_at):
            pauses[pause.resident_id].append(pause)
    rounds: dict[int, Counter[str]] = defaultdict(Counter)
    due = Round.objects.filter(resident__in=stays, due_at__gte=start, due_at__lt=end)
    for pk, ward_id, result in due.values_list("resident", "ward", "result"):
        rounds[pk][result] += ward_id == ward.pk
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
            shows_bed(spans),
            rounds[resident_id].total(),
            rounds[resident_id][Round.Result.ON_TIME],
        )

    return list(map(line, stays))


def _touches(stays: list[Stay], start: datetime, end: datetime) -> bool:
    return any(s.started_at <= end and (not s.ended_at or start < s.ended_at) for s in stays)
