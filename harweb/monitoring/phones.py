"""Hand what a phone pushed to the ordinary ingest, as its one sensor's batches."""

from datetime import datetime

import msgspec
import numpy as np
from django.conf import settings
from django.db import transaction
from django.http import HttpRequest
from django.urls import reverse

from devices.clock import as_us
from devices.models import Phone, ReadingBatch
from harweb.gateway.client import Batch, batches_of, fault_batch
from harweb.monitoring import payloads
from harweb.monitoring.ingest import Receipt, ingest
from pipeline.errors import InputError
from pipeline.formats import sensor_logger
from pipeline.recording import US_PER_S, Samples
from pipeline.signals import IMU
from pipeline.streams import pack_state, unpack_state
from recognition.refusals import permitted

# A batch is cut at such a gap, so that one misdated reading is refused alone.
GAP_US, MOST_GAPS = 60 * US_PER_S, 100


@transaction.atomic
def take_push(phone: Phone, body: bytes, *, now: datetime) -> Receipt:
    """A push with no movement in it, such as the app's test, is a heartbeat."""
    push, own = sensor_logger.read_push(body), Phone.objects.filter(pk=phone.pk)
    waiting = own.select_for_update().values_list("waiting", flat=True).get()
    samples, state, complaint = sensor_logger.join(push, unpack_state(bytes(waiting)))
    may_keep = permitted([ReadingBatch(sensor=phone.sensor, first_at=now, last_at=now)], now=now)
    own.update(waiting=pack_state(state) if may_keep else b"")

    batches = _batches(phone.sensor.serial, samples)
    if batches:
        batches[-1]["battery_percent"] = push.battery_percent
    if complaint:
        batches = [
            fault_batch(phone.sensor.serial, np.array([as_us(now)]), "unreadable", complaint)
        ]
    wire = payloads.split(msgspec.msgpack.encode({"batches": batches}), binary=True)
    receipt = ingest(phone.gateway, wire, now=now, binary=True)
    return Receipt(0, [{"batch": 0, "detail": f"{complaint}."}]) if complaint else receipt


def _batches(serial: str, samples: Samples) -> list[Batch]:
    gaps = np.flatnonzero(np.diff(samples.time_us) > GAP_US) + 1
    if len(gaps) > MOST_GAPS:
        raise InputError(f"The readings' times jump by a minute over {MOST_GAPS} times.")
    runs = np.split(np.arange(len(samples)), gaps)
    return [batch for rows in runs for batch in batches_of(serial, IMU, samples[rows])]


def address(request: HttpRequest, key: str) -> str:
    """Return where the phone with this key is to send."""
    path = reverse("api:phone", args=[key])
    return settings.PUBLIC_URL + path if settings.PUBLIC_URL else request.build_absolute_uri(path)
