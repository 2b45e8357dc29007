"""What a survey reads each second, in one ward or, with no ``ward_id``, in all."""

from datetime import datetime, timedelta
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from devices.models import (
    Circuit,
    Fault,
    FaultKind,
    Gateway,
    Listener,
    Sensor,
    SensorNotice,
    SensorWatch,
)
from devices.models.supply import SLOWEST_METER
from harweb.core.precompiled import Precompiled
from harweb.faults.watched import SILENT_AFTER, expected, in_use
from pipeline.signals import SIGNALS
from recognition.models import Stay

# A fault that is back within this time is the same fault.
SAME_WITHIN = timedelta(minutes=5)
LOW_PERCENT, CHARGED_PERCENT = 15, 25
# Zigbee's link quality, out of 255.
WEAK_LINK, GOOD_LINK = 10, 30


def _in(ward_id: int | None, path: str = "ward") -> Q:
    return Q((path, ward_id)) if ward_id else Q()


@Precompiled
def recent_faults(now: datetime, ward_id: int | None) -> QuerySet[Fault]:
    lately = Q(ended_at=None) | Q(ended_at__gte=now - max(SAME_WITHIN, SLOWEST_METER))
    return Fault.objects.filter(lately, _in(ward_id)).order_by("pk")


@Precompiled
def gateways(now: datetime, ward_id: int | None) -> QuerySet[Gateway]:
    return Gateway.objects.filter(Exists(in_use().filter(gateway=OuterRef("pk"))), _in(ward_id))


@Precompiled
def listeners(now: datetime, ward_id: int | None) -> QuerySet[Listener]:
    return Listener.objects.filter(_in(ward_id)).defer("offers")


@Precompiled
def circuits(now: datetime, ward_id: int | None) -> QuerySet[Circuit]:
    return Circuit.objects.filter(_in(ward_id)).defer("memory")


@Precompiled
def notices(now: datetime, ward_id: int | None) -> QuerySet[SensorNotice]:
    # A refusal is soon old news. A warning of a low battery stands until it is taken back.
    said = (Q(at__gte=now - SILENT_AFTER) | Q(kind=FaultKind.LOW_BATTERY)) & ~Q(phrase="")
    telling = said | Q(battery_percent__lt=CHARGED_PERCENT) | Q(link_quality__lt=GOOD_LINK)
    return SensorNotice.objects.filter(telling, _in(ward_id, "sensor__gateway__ward"))


@Precompiled
def suspects(now: datetime, ward_id: int | None) -> QuerySet[Sensor]:
    """Return the sensors that may have a fault."""
    # A radar in a shared room is given to nobody, so no care plan would miss it.
    occupied = Stay.objects.filter(ended_at=None).values("room")
    quiet = Q(track__seen_at=None) & (Q(room=None) | Q(room__in=occupied))
    for patience_s in sorted({signal.silent_after_s for signal in SIGNALS.values()}):
        names = [name for name, signal in SIGNALS.items() if signal.silent_after_s == patience_s]
        quiet |= Q(signal__in=names, track__seen_at__lt=now - timedelta(seconds=patience_s))
    # One pass over the sensors and their tracks. The rest is asked only of the few that it finds.
    unheard = Sensor.objects.filter(quiet | Q(track__reachable=False))
    own: list[QuerySet[Any]] = [SensorWatch.objects.filter(troubled=True), notices(now, None)]
    ids = unheard.order_by().values("pk").union(*(rows.order_by().values("sensor") for rows in own))
    return expected(now).filter(_in(ward_id, "gateway__ward"), pk__in=ids).order_by()
