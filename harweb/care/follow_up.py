"""What is still to be done about a ward's falls."""

from datetime import datetime, timedelta

from django.db.models import QuerySet

from devices.models import Ward
from harweb.alerts.models import Alert
from harweb.alerts.rules.falls import FALLS
from harweb.alerts.states import CONFIRMED, Outcome
from harweb.care.models import FallAction, FallRecord

# A home that keeps its fall records elsewhere is not reminded of each for ever.
ASKED_FOR = timedelta(days=3)


def to_record(ward: Ward, *, now: datetime) -> list[Alert]:
    """Return the falls whose record is unfinished, and the recent ones that have none."""
    falls = Alert.objects.select_related("resident", "room", "fall_record")
    recent = falls.for_reports().filter(
        ward=ward, kind__in=FALLS, occurred_at__gt=now - ASKED_FOR, outcome__in=CONFIRMED
    )
    begun = FallRecord.objects.in_wards([ward]).filter(finished_at=None)
    found = [
        *(a for a in recent.filter(fall_record=None) if (a.resident or a).ward_id == ward.pk),
        *falls.filter(pk__in=begun.values("alert")).exclude(outcome=Outcome.FALSE),
    ]
    return sorted(found, key=lambda alert: alert.occurred_at)


def open_actions(ward: Ward) -> QuerySet[FallAction]:
    """Return the actions that wait to be done for those who are staying in a ward."""
    staying = ward.residents.filter(stays__isnull=False, stays__ended_at=None)
    waiting = FallAction.objects.filter(resident__in=staying, done_at=None)
    return waiting.exclude(record__alert__outcome=Outcome.FALSE).select_related(
        "resident", "record"
    )
