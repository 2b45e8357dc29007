"""Find the residents whom nothing is watching."""

from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import F, Max, Q, QuerySet
from django.db.models.functions import Greatest

from devices import bulk
from harweb.alerts import spells
from harweb.alerts.locks import lock_wards, serve_by_ward
from harweb.alerts.models import Spell
from harweb.alerts.rules.watching import NOT_MONITORED, UNMONITORED
from harweb.alerts.timers import SILENCES_AT_ONCE, judge
from harweb.core.precompiled import Precompiled
from harweb.core.push import Changed, refresh_on_commit
from recognition.models import Agreement, Resident, Stay, Track

QUIET_AFTER = timedelta(seconds=30)


@Precompiled
def _wrongly_flagged(now: datetime) -> QuerySet[Any]:
    lately = (now - QUIET_AFTER, now + QUIET_AFTER)
    fresh = Track.objects.filter(known_at__range=lately)
    flagged = Spell.objects.filter(kind=UNMONITORED, ended_at=None)
    staying = Stay.objects.filter(ended_at=None).exclude(_among(Agreement.withdrawn()))
    return staying.annotate(fresh=_among(fresh), flagged=_among(flagged)).filter(fresh=F("flagged"))


def _among(rows: QuerySet[Any]) -> Q:
    """The database reads ``rows`` once, where with `Exists` it may look each resident up."""
    return Q(resident__in=rows.filter(resident__isnull=False).values("resident"))


def check_residents(*, now: datetime) -> None:
    if not _wrongly_flagged.exists(now):
        return
    wrong = _wrongly_flagged(now).select_related("resident").order_by()
    _clear_unalerted(dict(wrong.filter(fresh=True).values_list("resident", "resident__ward")), now)
    first = dict(wrong.order_by("-fresh").values_list("pk", "resident__ward")[:SILENCES_AT_ONCE])
    serve_by_ward(
        first.values(),
        lambda ward_id: wrong.filter(pk__in=first, resident__ward=ward_id),
        lambda stay: _put_right(stay.resident, stay.fresh, now),
    )


@transaction.atomic
def _clear_unalerted(ward_of: dict[int, int], now: datetime) -> None:
    """After an outage everyone is seen again together, so this is one statement."""
    lock_wards(ward_ids := set(ward_of.values()))
    quiet = Spell.objects.filter(resident__in=bulk.ids(ward_of), kind=UNMONITORED, ended_at=None)
    quiet.filter(alerts=None).update(
        ended_at=Greatest("started_at", now), review_at=None, settled=[NOT_MONITORED.name]
    )
    refresh_on_commit(ward_ids, Changed.READINGS)


def _put_right(resident: Resident, is_seen: bool, now: datetime) -> None:
    (_clear if is_seen else _flag)(resident, now)
    refresh_on_commit([resident.ward_id], Changed.READINGS)


def _flag(resident: Resident, now: datetime) -> None:
    stay = resident.stays.get(ended_at=None)
    known_at = resident.tracks.aggregate(at=Max("known_at"))["at"]
    # A sensor that has gone to someone else has taken its track with it.
    taken_back_at = resident.assignments.aggregate(at=Max("ended_at"))["at"]
    agreed_again_at = resident.agreements.filter(monitoring=False).aggregate(at=Max("ended_at"))[
        "at"
    ]
    since = max(filter(None, [known_at, taken_back_at, agreed_again_at, stay.monitored_from]))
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
    spells.end(resident.spells.filter(kind=UNMONITORED, ended_at=None), now=now)
