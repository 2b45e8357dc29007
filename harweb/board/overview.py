"""Each ward in a line, for those who may see several. It names no resident."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from django.db.models import Count, Exists, OuterRef, Q
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from devices.models import Gateway, Ward
from devices.readings import MAX_AHEAD
from harweb.alerts.rules import RULES
from harweb.alerts.states import State
from harweb.board.incidents import Row
from harweb.monitoring.silence import QUIET_AFTER
from pipeline.signals import STATE
from recognition.models import Agreement, Stay, Track


def alerts_by_ward(wards: list[Ward], leads: Iterable[Row]) -> list[dict[str, Any]]:
    """Return each ward with its open alerts, counted as its board would: one for each incident."""
    theirs = defaultdict(list)
    for lead in leads:
        theirs[lead.ward].append(lead)
    return [_line(ward, theirs[ward.pk]) for ward in wards]


def _line(ward: Ward, leads: list[Row]) -> dict[str, Any]:
    # A notice asks nobody to go anywhere, so it is counted but gives the ward no colour.
    alarms = [lead for lead in leads if not RULES[lead.kind].quiet]
    worst = min(alarms, key=lambda lead: (lead.rank.urgency, lead.rank.is_up), default=None)
    count, unclaimed = len(leads), sum(lead.state == State.OPEN for lead in leads)
    summary = ngettext(
        "%(count)d open alert, %(unclaimed)d unclaimed",
        "%(count)d open alerts, %(unclaimed)d unclaimed",
        count,
    ) % {"count": count, "unclaimed": unclaimed}
    return {
        "id": ward.pk,
        "name": ward.name,
        "url": reverse("board", args=[ward.pk]),
        "open_alerts": count,
        "unclaimed": unclaimed,
        "kind": worst and worst.kind,
        "alarm": worst and worst.priority,
        "alarm_words": worst and str(RULES[worst.kind].title),
        "summary": summary if leads else _("No open alerts"),
    }


def head_counts(ward_ids: Sequence[int], *, now: datetime) -> dict[int, dict[str, Any]]:
    """Return, by ward, how many stay there and how many of them a sensor sees now."""
    lately = (now - QUIET_AFTER, now + MAX_AHEAD)
    fresh = Track.objects.filter(
        resident=OuterRef("resident"), known_at__range=lately, unsure=False
    ).exclude(sensor__signal=STATE.name, sensor__gateway__in=Gateway.out_of_touch(now=now))
    is_seen = Exists(fresh) & ~Q(resident__in=Agreement.withdrawn().values("resident"))
    rows = (
        Stay.objects.in_wards(ward_ids)
        .filter(ended_at=None)
        .order_by()
        .values_list("room__ward")
        .annotate(total=Count("pk"), seen=Count("pk", filter=is_seen))
    )
    counts = dict.fromkeys(ward_ids, (0, 0)) | {pk: (total, seen) for pk, total, seen in rows}
    return {
        pk: {"residents": total, "seen": seen, "census": _census(total, seen)}
        for pk, (total, seen) in counts.items()
    }


def _census(total: int, seen: int) -> str:
    if not total:
        return _("No residents")
    return _("%(seen)s of %(total)s seen now") % {"seen": seen, "total": total}
