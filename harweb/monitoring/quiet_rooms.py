"""Let time pass in the rooms whose sensors speak only when something changes."""

from datetime import datetime

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from devices.models import ReadingBatch
from devices.models.hardware import OFFLINE_AFTER
from harweb.care import company
from harweb.core.failures import Failures
from harweb.core.precompiled import Precompiled
from harweb.monitoring.recognise import enter
from pipeline.signals import STATE
from recognition import actions, whereabouts
from recognition.models import Resident, RoomTrack

MOST_AT_ONCE = 40


_to_renew = Precompiled(whereabouts.to_renew)


@Precompiled
def _due(now: datetime, settled: bool) -> QuerySet[RoomTrack]:
    unread = ReadingBatch.objects.filter(pending=True, sensor__track__resident=OuterRef("pk"))
    due = RoomTrack.objects.filter(due_at__lte=now).exclude(
        Exists(
            unread.filter(sensor__signal=STATE.name, received_at__gt=now - whereabouts.RENEW_EVERY)
        )
    )
    if not settled:
        # A gateway that posts keeps what it could not send, so our own outage has lost nothing.
        waiting = {
            "lead__gateway__listener": None,
            "lead__gateway__seen_at__lt": now - OFFLINE_AFTER,
        }
        due = due.exclude(**waiting)
    # A mat's exit goes before the routine work of many rooms.
    return due.order_by("-on_mat", "due_at")[:MOST_AT_ONCE]


def check_rooms(*, settled: bool = True, now: datetime) -> None:
    if _to_renew.exists(now):
        with transaction.atomic():
            whereabouts.carry_on(now=now)
    with Failures() as failures:
        for pk in _due.ids(now, settled):
            with failures.undone():
                actions.lock(Resident(pk))
                rooms = list(whereabouts.lock([pk]).values())
                enter(whereabouts.advance(rooms, {}, company.visits, now=now), now=now)
