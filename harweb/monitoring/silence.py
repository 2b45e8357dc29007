"""Find the residents whom nothing is watching, and the gateways that have gone quiet."""

from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Exists, F, Max, OuterRef, Q, QuerySet

from devices.models import Gateway
from harweb.alerts import spells
from harweb.alerts.judging import judge
from harweb.alerts.locks import lock_wards
from harweb.alerts.models import Spell
from harweb.alerts.rules import OFFLINE, UNMONITORED
from harweb.push import refresh_on_commit
from recognition.models import Assignment, Resident, Stay, Track

QUIET_AFTER = timedelta(seconds=30)
# A gateway sends at least a heartbeat every 15 s, however quiet its tags are.
OFFLINE_AFTER = timedelta(seconds=60)


def check_residents(*, now: datetime) -> None:
    fresh = Track.objects.filter(resident=OuterRef("pk"), known_at__gte=now - QUIET_AFTER)
    flagged = Spell.objects.filter(resident=OuterRef("pk"), kind=UNMONITORED, ended_at=None)
    staying = Resident.objects.filter(
        Exists(Stay.objects.filter(resident=OuterRef("pk"), ended_at=None))
    )
    wrong = staying.annotate(fresh=Exists(fresh), flagged=Exists(flagged)).filter(
        fresh=F("flagged")
    )
    for ward_id in set(wrong.values_list("ward", flat=True)):
        with transaction.atomic():
            lock_wards([ward_id])
            for resident in wrong.filter(ward=ward_id):
                (_clear if resident.fresh else _flag)(resident, now)
            refresh_on_commit([ward_id])


def _flag(resident: Resident, now: datetime) -> None:
    stay = resident.stays.get(ended_at=None)
    known_at = resident.tracks.aggregate(at=Max("known_at"))["at"]
    # A sensor that has gone to someone else has taken its track with it.
    taken_back_at = resident.assignments.aggregate(at=Max("ended_at"))["at"]
    since = max(filter(None, [known_at, taken_back_at, stay.started_at]))
    spell = Spell(
        kind=UNMONITORED,
        ward_id=resident.ward_id,
        room_id=stay.room_id,
        resident=resident,
        earliest_at=since,
        started_at=since,
    )
    # Whether it is due is for the sweep to say, which knows when to hold such alerts back.
    judge([spell], until=since, now=now)


def _clear(resident: Resident, now: datetime) -> None:
    for spell in resident.spells.filter(kind=UNMONITORED, ended_at=None):
        # It is over. If it was held back until now, an alert would call someone for nothing.
        spell.settled = ["not_monitored"]
        spells.end([spell], now=now)


def check_gateways(*, now: datetime) -> None:
    """Raise one alert for a silent gateway, rather than one for each of its residents."""
    in_use = Assignment.objects.filter(sensor__gateway=OuterRef("pk"), ended_at=None)
    silent = Gateway.objects.filter(
        Exists(in_use) | Q(sensors__room__isnull=False), seen_at__lt=now - OFFLINE_AFTER
    ).distinct()
    flagged = Spell.objects.filter(kind=OFFLINE, ended_at=None)
    newly_silent = silent.exclude(pk__in=flagged.values("gateway"))
    back = flagged.exclude(gateway__in=silent)
    for ward_id in {
        *newly_silent.values_list("ward", flat=True),
        *back.values_list("ward", flat=True),
    }:
        with transaction.atomic():
            lock_wards([ward_id])
            spells.end(back.filter(ward=ward_id), now=now)
            for gateway in newly_silent.filter(ward=ward_id):
                since = gateway.seen_at or now
                spell = Spell(
                    kind=OFFLINE,
                    ward_id=ward_id,
                    gateway=gateway,
                    earliest_at=since,
                    started_at=since,
                )
                judge([spell], until=now, now=now)


def behind_dead_gateways(*, now: datetime) -> QuerySet[Assignment, Any]:
    """Return the residents whose silence a gateway's alert has already reported."""
    # A gateway that has just come back needs a moment to hear from its sensors.
    outages = Spell.objects.filter(
        Q(ended_at=None) | Q(ended_at__gte=now - OFFLINE_AFTER), kind=OFFLINE
    )
    dead = Q(sensor__gateway__in=outages.values("gateway"))
    current = Assignment.objects.filter(ended_at=None)
    served_elsewhere = current.exclude(dead).values("resident")
    return current.filter(dead).exclude(resident__in=served_elsewhere).values("resident")
