"""Record what was agreed, and stop monitoring a resident who said no."""

from collections.abc import Iterable
from datetime import date, datetime

from django.db import transaction
from django.db.models import Prefetch, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from devices.models import ReadingBatch, Sensor
from harweb.accounts.models import User
from harweb.alerts import spells
from harweb.alerts.locks import lock_wards
from harweb.alerts.models import Spell
from harweb.core.languages import english
from harweb.core.push import refresh_on_commit
from harweb.integrations import feed
from harweb.records import audit
from pipeline.errors import InputError
from recognition import refusals
from recognition.actions import lock
from recognition.models import Agreement, Resident, Stay, Track


@transaction.atomic
def record_agreement(agreement: Agreement, *, by: User | None, now: datetime) -> Agreement:
    """Put a new decision in force."""
    resident = agreement.resident
    if agreement.training and not agreement.monitoring:
        raise InputError(_("Without agreement to monitoring there can be none to training."))
    if agreement.review_on <= timezone.localdate(now):
        raise InputError(_("The review date must be in the future."))
    sensors = lock(resident)
    resident.agreements.filter(ended_at=None).update(ended_at=now)
    agreement.recorded_by, agreement.started_at = by, now
    agreement.save()
    if not agreement.monitoring:
        _stop(resident, sensors, now)
    decided = {"monitoring": agreement.monitoring, "training": agreement.training}
    feed.announce("agreement", resident, resident.ward_id, now=now, **decided)
    audit.record(audit.Kind.AGREEMENT, english(agreement), resident, by=by, now=now)
    refresh_on_commit([resident.ward_id])
    return agreement


def _stop(resident: Resident, sensors: list[Sensor], now: datetime) -> None:
    spared = set(refusals.personal().exclude(resident=resident).values_list("sensor", flat=True))
    sensors = [sensor for sensor in sensors if sensor.pk not in spared]
    lock_wards([resident.ward_id])
    ReadingBatch.objects.filter(sensor__in=sensors, pending=True).delete()
    # With no track a sensor starts afresh, and its silence meanwhile is no fault.
    Track.objects.filter(sensor__in=sensors).delete()
    going_on = Spell.objects.filter(Q(resident=resident) | Q(sensor__in=sensors), ended_at=None)
    spells.end(going_on, now=now, cut_short=True)


def to_review(residents: QuerySet[Resident], today: date) -> dict[Resident, str]:
    """Return the staying residents whose agreement needs a look, each with the reason."""
    current = Prefetch("agreements", Agreement.objects.filter(ended_at=None))
    staying = residents.filter(pk__in=Stay.objects.filter(ended_at=None).values("resident"))
    flags = {r: _flag(r.agreements.all(), today) for r in staying.prefetch_related(current)}
    return {resident: flag for resident, flag in flags.items() if flag}


def _flag(current: Iterable[Agreement], today: date) -> str:
    for agreement in current:
        return _("Agreement due for review") * agreement.is_due(today)
    return _("No agreement recorded")
