"""What a survey reads each second, in one ward or, with no ``ward_id``, in all."""

from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef, Q, QuerySet

from devices.models import Circuit, Fault, Gateway, Listener, Sensor, SensorNotice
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
    refused = Q(at__gte=now - SILENT_AFTER) & ~Q(phrase="")
    telling = refused | Q(battery_percent__lt=CHARGED_PERCENT) | Q(link_quality__lt=GOOD_LINK)
    return SensorNotice.objects.filter(telling, _in(ward_id, "sensor__gateway__ward"))


@Precompiled
def suspects(now: datetime, ward_id: int | None) -> QuerySet[Sensor]:
    """Return the sensors that may have a fault."""
    overdue = Q(track__reachable=False)
    for signal in SIGNALS.values():
        long_ago = now - timedelta(seconds=signal.silent_after_s)
        overdue |= Q(signal=signal.name, track__seen_at__lt=long_ago)
    # A radar in a shared room is given to nobody, so no care plan would miss it.
    occupied = Stay.objects.filter(ended_at=None).values("room")
    unheard = Q(track__seen_at=None) & (Q(room=None) | Q(room__in=occupied))
    noticed = Q(pk__in=notices(now, None).values("sensor"))
    suspect = Q(watch__troubled=True) | overdue | unheard | noticed
    return expected(now).filter(suspect, _in(ward_id, "gateway__ward")).order_by()
