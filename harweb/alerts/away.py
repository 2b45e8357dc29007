"""End an Away when a sensor sees the resident, and ask staff whether that is right."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from devices import bulk
from devices.clock import as_datetime
from harweb.alerts.lifecycle import open_alert
from harweb.alerts.models import Alert, Pause, Spell
from harweb.alerts.rules.base import Priority, Reason
from harweb.alerts.rules.ward import SEEN_WHILE_AWAY
from harweb.alerts.states import State
from harweb.core.push import refresh_on_commit
from pipeline.activities import ABOUT, FALL, ON_BED, ON_CHAIR, UNKNOWN
from pipeline.phrases import say
from pipeline.sightings import Sighting
from recognition.following import Report

# They may be marked as away while they are still putting on their coat.
LEAVING_TAKES = timedelta(minutes=10)

_away = bulk.Query(
    lambda ids, now: Pause.objects.filter(resident__in=ids, reason=Reason.AWAY, ends_at__gt=now)
)


def end_if_seen(reports: Sequence[Report], *, now: datetime) -> None:
    """The caller holds the wards' locks, and has yet to judge what was seen."""
    if not (eventful := [r for r in reports if r.sightings and r.tenure.resident_id]):
        return
    for pause in _away.models({report.tenure.resident_id for report in eventful}, now):
        moves = [
            (at, report.tenure.room_id)
            for report in eventful
            if report.tenure.resident_id == pause.resident_id
            for seen in filter(_is_a_person, report.sightings)
            if (at := as_datetime(seen.at_us)) >= pause.started_at + LEAVING_TAKES
        ]
        if moves:
            _end(pause, *min(moves), now)


def _is_a_person(seen: Sighting) -> bool:
    """A sensor that was left behind goes on saying one thing."""
    if seen.activity in ABOUT | {UNKNOWN} or (
        seen.activity in (ON_BED, ON_CHAIR) and seen.doubtful
    ):
        # Whoever cleans the room sets off its motion sensors too.
        return False
    came_back = as_datetime(seen.at_us) - as_datetime(seen.before_us) >= LEAVING_TAKES
    return not seen.quiet and seen.activity != FALL and (seen.activity != seen.before or came_back)


def _end(pause: Pause, at: datetime, room_id: int, now: datetime) -> None:
    pause.planned_until, pause.ends_at = pause.ends_at, min(at, now)
    pause.save(update_fields=["planned_until", "ends_at"])
    Spell.objects.filter(resident=pause.resident_id, ended_at=None).update(review_at=now)
    question = Alert(
        kind=SEEN_WHILE_AWAY.name,
        priority=Priority.LOW,
        state=State.OPEN,
        ward_id=pause.resident.ward_id,
        room_id=room_id,
        resident=pause.resident,
        phrase=say("back_from_away"),
        occurred_at=pause.ends_at,
        raised_at=now,
    )
    open_alert(question, now=now)
    refresh_on_commit([question.ward_id])


def ended_by(question: Alert) -> Pause | None:
    """Return the Away that a question is about."""
    ended = Pause.objects.filter(resident=question.resident_id, planned_until__isnull=False)
    return ended.filter(ends_at=question.occurred_at).first()
