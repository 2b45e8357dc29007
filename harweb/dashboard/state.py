"""All that an open page shows live. It is always read whole, so no lost message can skew it."""

from datetime import datetime, timedelta
from typing import Any

from django.db.models import Q

from devices.models import DEVICE_TYPES, Maintenance
from harweb.access.rights import Right, own_wards, wards_for
from harweb.accounts.models import User
from harweb.alerts.models import Delivery
from harweb.dashboard import words
from harweb.dashboard.cards import cards
from harweb.dashboard.tiles import tiles
from harweb.monitoring import health
from recognition.models import Stay

STOPPED = "Monitoring has stopped. No new alerts can be raised: check on residents in person."
FAILURE_SHOWN_FOR = timedelta(hours=12)


def alerting_wards(viewer: User, ward_id: int) -> list[int]:
    """Return the wards whose alerts reach a page about ``ward_id``: it, and the viewer's own.

    The list is empty if the viewer may not see that ward.
    """
    shown = Q(pk=ward_id) | Q(pk__in=own_wards(viewer))
    ward_ids = list(wards_for(viewer, Right.VIEW_BOARD).filter(shown).values_list("pk", flat=True))
    return ward_ids if ward_id in ward_ids else []


def live_state(
    viewer: User, ward_ids: list[int], shown: Q | None, *, now: datetime
) -> dict[str, Any]:
    """``shown`` picks the stays whose tiles the page has, if it has any."""
    stays = Stay.objects.in_wards(ward_ids)
    return {
        "trouble": _trouble(ward_ids, now),
        "warning": " ".join([_warning(ward_ids, now), *_maintenance(ward_ids, now)]).strip(),
        "alerts": cards(ward_ids, viewer, now=now),
        "residents": tiles(stays.filter(shown), now=now) if shown else [],
    }


def _trouble(ward_ids: list[int], now: datetime) -> str:
    if not health.up_since(now=now):
        return STOPPED
    if (delay := health.delay(ward_ids, now=now)) > health.BEHIND_AFTER:
        behind = words.duration(delay.total_seconds())
        return (
            f"Monitoring is {behind} behind, so alerts are delayed. Check on residents in person."
        )
    return ""


def _maintenance(ward_ids: list[int], now: datetime) -> list[str]:
    going_on = Maintenance.objects.filter(ward__in=ward_ids, ends_at__gt=now)
    return [
        f"{work.device} is under maintenance until {words.clock(work.ends_at, now)}"
        + f" ({work.note})" * bool(work.note)
        + ", and its faults raise no alert."
        for work in going_on.select_related(*DEVICE_TYPES)
    ]


def _warning(ward_ids: list[int], now: datetime) -> str:
    failing = Delivery.objects.in_wards(ward_ids).filter(
        try_at__isnull=False, created_at__gt=now - FAILURE_SHOWN_FOR, contact__isnull=False
    )
    names = sorted(set(failing.exclude(error="").values_list("to", flat=True)))
    return f"Messages to {', '.join(names)} are not getting through." if names else ""
