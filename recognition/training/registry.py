"""Store model versions, and put them to work in rooms."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

from django.db import transaction

from devices.models import Room, Ward
from pipeline import bundles
from pipeline.errors import InputError
from pipeline.live.runner import ACTIVITY, FALLS, SHADOW
from pipeline.methods import CUSTOM_FALLS, method_named
from pipeline.signals import SIGNALS
from recognition import active_models
from recognition.models import Deployment, ModelVersion
from recognition.training.labels import Person


def register(
    bundle: bundles.Bundle,
    ward: Ward,
    room: Room | None,
    origin: str,
    *,
    now: datetime,
    rooms_unknown: bool = False,
    **more: Any,
) -> list[ModelVersion]:
    """Store one version for each model in ``bundle``. None of them runs until it is promoted."""
    versions = []
    for name, model in bundle.models.items():
        trained_on = bundle.trained_on.get(name, {})
        alone = replace(bundle, models={name: model}, trained_on={name: trained_on})
        versions.append(
            ModelVersion(
                ward=ward,
                room=room,
                room_name=(name[:200] or "Unnamed") if rooms_unknown else "",
                method=bundle.method,
                signal=bundle.signal.name,
                bundle=bundles.pack(alone),
                activities=list(model.activities),
                marks_abnormal=model.marks_abnormal,
                simulated=bundle.simulated,
                origin=(f"{origin}, {name}" if name and not room else origin)[:200],
                trained_on=trained_on,
                created_at=now,
                **more,
            )
        )
    return ModelVersion.objects.bulk_create(versions)


def in_force(ward: Ward, room: Room | None, signal: str, slot: str) -> ModelVersion | None:
    """Return the model in force in a room, or the one most lately promoted in the ward."""
    running = Deployment.objects.in_wards([ward]).filter(signal=signal, slot=slot, ended_at=None)
    deployment = (running.filter(room=room) if room else running).first()
    return deployment.model if deployment else None


def is_per_room(signal: str) -> bool:
    return method_named(SIGNALS[signal].method).per_room


def slot_of(method: str, signal: str) -> str:
    return FALLS if method in (SIGNALS[signal].untrained.get(FALLS), CUSTOM_FALLS) else ACTIVITY


def lost_by_promoting(version: ModelVersion, rooms: Iterable[Room]) -> dict[Room, set[str]]:
    """Return, by room, the kinds of spell that sensors of its signal would no longer report."""
    deployments = Deployment.objects.filter(signal=version.signal, ended_at=None)
    running = list(
        deployments.in_wards([version.ward_id])
        .select_related("model")
        .defer("model__bundle", "model__scores")
    )
    slot = slot_of(version.method, version.signal)
    return {room: _lost(running, room.pk, version.signal, slot, version) for room in rooms}


def lost_by_rolling_back(deployment: Deployment, running: Iterable[Deployment]) -> set[str]:
    before = deployment.replaced.model if deployment.replaced else None
    return _lost(running, deployment.room_id, deployment.signal, deployment.slot, before)


def _lost(
    running: Iterable[Deployment], room_id: int, signal: str, slot: str, new: ModelVersion | None
) -> set[str]:
    def visible(models: Mapping[str, ModelVersion | None]) -> set[str]:
        says = {slot: (m.activities, m.marks_abnormal) for slot, m in models.items() if m}
        return set(active_models.visible_with(signal, says))

    there = {d.slot: d.model for d in running if (d.room_id, d.signal) == (room_id, signal)}
    return visible(there) - visible({**there, slot: new})


@transaction.atomic
def promote(version: ModelVersion, rooms: Iterable[Room], *, by: Person, now: datetime) -> None:
    if version.has_unnamed_states:
        raise InputError("Name its states first. Until then it can raise no alert from them.")
    for room in rooms:
        _deploy(version, room, slot_of(version.method, version.signal), by, now)
        version.deployments.filter(room=room, slot=SHADOW, ended_at=None).update(ended_at=now)


@transaction.atomic
def shadow(version: ModelVersion, rooms: Iterable[Room], *, by: Person, now: datetime) -> None:
    """Run ``version`` beside the model in force. It raises no alert."""
    for room in rooms:
        _deploy(version, room, SHADOW, by, now)


@transaction.atomic
def roll_back(deployment: Deployment, *, by: Person, now: datetime) -> None:
    """End a deployment, and bring back what it replaced: a model, or the untrained default."""
    _lock(deployment.room)
    if not Deployment.objects.filter(pk=deployment.pk, ended_at=None).update(ended_at=now):
        raise InputError("That model is no longer running there.")
    if (before := deployment.replaced) and deployment.slot != SHADOW:
        before.pk, before.by, before.started_at, before.ended_at = None, by, now, None
        before.save()


def _deploy(version: ModelVersion, room: Room, slot: str, by: Person, now: datetime) -> None:
    if version.awaits_room:
        raise InputError(f"Say first which room the bundle calls “{version.room_name}”.")
    if room.ward_id != version.ward_id or version.room_id not in (None, room.pk):
        raise InputError(f"This model was not made for {room}.")
    _lock(room)
    running = room.deployments.filter(signal=version.signal, slot=slot, ended_at=None)
    current = running.first()
    if current and current.model_id == version.pk:
        return
    if version.simulated and _has_real_sensor(room, version.signal):
        raise InputError(f"This model learnt from simulated data, and {room} has a real sensor.")
    running.update(ended_at=now)
    room.deployments.create(
        model=version, signal=version.signal, slot=slot, replaced=current, by=by, started_at=now
    )


def _has_real_sensor(room: Room, signal: str) -> bool:
    worn = room.stays.filter(
        ended_at=None,
        resident__assignments__ended_at=None,
        resident__assignments__sensor__signal=signal,
        resident__assignments__sensor__simulated=False,
    )
    return worn.exists() or room.sensors.filter(signal=signal, simulated=False).exists()


def _lock(room: Room) -> None:
    Room.objects.select_for_update(no_key=True).get(pk=room.pk)
