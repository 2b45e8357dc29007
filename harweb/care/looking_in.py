"""Staff who have seen a resident settle what room sensors could only guess."""

from datetime import datetime, timedelta
from typing import Any

from django.db.models import Case, DateTimeField, F, OuterRef, Q, QuerySet, Subquery, When
from django.db.models.expressions import Combinable
from django.db.models.functions import Coalesce, Greatest

from devices.clock import MICROSECOND
from harweb.accounts.models import User
from harweb.alerts import spells
from harweb.alerts.actions import resolve_alert
from harweb.alerts.escalation import CLAIM_LASTS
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


def _open_doubts() -> QuerySet[Spell]:
    return Spell.objects.filter(kind__in=DOUBTS, ended_at=None)


def _if_no_exit(then: Combinable, otherwise: Combinable) -> Case:
    """Such a doubt runs from the last movement, which may be that of staff who answered."""
    return Case(When(possible=True, then=then), default=otherwise, output_field=DateTimeField())


@Precompiled
def _seen_since(now: datetime) -> QuerySet[Any]:
    """Return the open doubts, each with someone who has seen the resident since they went still."""
    theirs, since = Q(resident=OuterRef("resident")), OuterRef("still_since")
    checks = Check.objects.filter(theirs, at__gte=since, voided_at=None)
    visits = Pause.objects.filter(theirs, reason=Reason.WITH_THEM, ends_at__gte=since)
    # That an exit was real does not say where they are now.
    tells = Q(spell__kind__in=DOUBTS) | Q(
        outcome__in=[Outcome.ASSISTED, Outcome.FALSE], occurred_at__gte=OuterRef("about_since")
    )
    lately = Q(kind__in=STEPS, occurred_at__gt=now - timedelta(days=1), resolved_at__gte=since)
    answers = Alert.objects.filter(theirs, tells, lately)
    who = (checks.values("by"), visits.values("by"), answers.values("resolved_by"))
    began, guessed = F("earliest_at"), F("started_at")
    doubts = _open_doubts().alias(
        still_since=_if_no_exit(began - LEAVING_TAKES, Greatest(began, guessed - STILL_FOR)),
        about_since=_if_no_exit(began - CLAIM_LASTS, began),
    )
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
    # A check that is recorded late may be from before their last movement, which still needs one.
    unseen = _open_doubts().filter(resident=doubt.resident_id, started_at__gt=doubt.started_at)
    moved_since = unseen.exclude(pk__in=_seen_since(now).values("pk")).exists()
    while not moved_since and (alert := asking.filter(state__in=UNRESOLVED).first()):
        resolve_alert(alert.pk, Outcome.REAL, by=by, now=now)
    # Nothing that falls due in this second is wanted any more.
    doubt.settled = list(STEPS)
    spells.end([doubt], now=now, cut_short=moved_since)
