"""Which radars are known to see falls. What one learnt does not carry over to another."""

from collections.abc import Iterable
from datetime import datetime

from devices import bulk
from devices.models import Room, Sensor
from recognition.models import FallProof, ModelVersion

Proof = tuple[int, int, int | None]
"""The ids of a radar, its room and its model. A model of the device's own has none."""


def proofs_in(room_ids: Iterable[int]) -> set[Proof]:
    found = FallProof.objects.filter(room__in=bulk.ids(set(room_ids)))
    return set(found.values_list("sensor", "room", "model"))


def note_taught(version: ModelVersion, places: Iterable[tuple[int, int]], *, now: datetime) -> None:
    """``places`` holds each radar, with its room, from whose falls the model learnt."""
    FallProof.objects.bulk_create(
        FallProof(sensor_id=sensor_id, room_id=room_id, model=version, at=now)
        for sensor_id, room_id in places
    )


def note_drilled(sensor: Sensor, room: Room, model_id: int | None, *, now: datetime) -> None:
    forget(sensor, room, model_id)
    FallProof.objects.create(sensor=sensor, room=room, model_id=model_id, at=now)


def forget(sensor: Sensor, room: Room, model_id: int | None) -> None:
    FallProof.objects.filter(sensor=sensor, room=room, model=model_id).delete()
