"""Staff who have seen a resident settle what room sensors could only guess."""

from datetime import datetime, timedelta
from typing import Any

from django.db.models import DateTimeField, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce, Greatest

from devices.clock import MICROSECOND
from harweb.accounts.models import User
from harweb.alerts import spells
from harweb.alerts.actions import resolve_alert
from harweb.alerts.incidents import STEPS
from harweb.alerts.locks import serve_by_ward
from harweb.alerts.models import Alert, Pause, Spell
from harweb.alerts.rules.base import Reason
from harweb.alerts.states import UNRESOLVED, Outcome
from harweb.care.company import LEAVING_TAKES
from harweb.care.models import Check
from harweb.core.precompiled import Precompiled
from pipeline.conditions import DOUBTS
from pipeline.rooms.durations import SETTLE_US

# A guess comes this long after the last movement, which may be that of staff on their way out.
STILL_FOR = SETTLE_US * MICROSECOND + LEAVING_TAKES


@Precompiled
def _seen_since(now: datetime) -> QuerySet[Any]:
    """Return the open doubts, each with someone who has seen the resident since they went still."""
    still = OuterRef("started_at") - STILL_FOR
    since = Greatest(OuterRef("earliest_at"), still, output_field=DateTimeField())
    theirs = Q(resident=OuterRef("resident"))
    checks = Check.objects.filter(theirs, at__gte=since, voided_at=None)
    visits = Pause.objects.filter(theirs, reason=Reason.WITH_THEM, ends_at__gte=since)
    # That an exit was real does not say where they are now.
    tells = Q(spell__kind__in=DOUBTS) | Q(
        outcome__in=[Outcome.ASSISTED, Outcome.FALSE], occurred_at__gte=OuterRef("earliest_at")
    )
    lately = Q(kind__in=STEPS, occurred_at__gt=now - timedelta(days=1), resolved_at__gte=since)
    answers = Alert.objects.filter(theirs, tells, lately)
    who = (checks.values("by"), visits.values("by"), answers.values("resolved_by"))
    doubts = Spell.objects.filter(kind__in=DOUBTS, ended_at=None)
    seen_by = Coalesce(*(Subquery(one.order_by()[:1]) for one in who))
    return doubts.annotate(seen_by=seen_by).filter(seen_by__isnull=False)


def settle_doubts(*, now: datetime) -> None:
    if not _seen_since.exists(now):
        return
    serve_by_ward(
        _seen_since(now).values_list("ward", flat=True),
        lambda ward_id: _seen_since(now).filter(ward=ward_id),
        lambda doubt: _settle(doubt, User.objects.get(pk=doubt.seen_by), now),
    )


def _settle(doubt: Spell, by: User, now: datetime) -> None:
    asking = Alert.objects.filter(resident=doubt.resident_id, spell__kind__in=DOUBTS)
    while alert := asking.filter(state__in=UNRESOLVED).first():
        resolve_alert(alert.pk, Outcome.REAL, by=by, now=now)
    # Nothing that falls due in this second is wanted any more.
    doubt.settled = list(STEPS)
    spells.end([doubt], now=now)
