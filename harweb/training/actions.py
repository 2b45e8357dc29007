"""Train models, bring them in, and put them to work."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from django.db import transaction

from devices.models import Room, Ward
from harweb.accounts.models import User
from harweb.core.languages import english, of_the_record
from harweb.core.push import refresh_on_commit
from harweb.records import audit
from harweb.records.audit import Kind
from harweb.training import lost_alerts
from pipeline.errors import InputError
from recognition.models import (
    Deployment,
    ImportedRecording,
    ModelVersion,
    Resident,
    Schedule,
    TrainingRun,
)
from recognition.training import discovery, registry, scheduling, uploads


@transaction.atomic
def promote(
    version: ModelVersion,
    rooms: Sequence[Room],
    accept_lost_cover: bool = False,
    *,
    by: User,
    now: datetime,
) -> None:
    with of_the_record():
        lost = "; ".join(lost_alerts.lost_by_promoting(version, rooms))
    # First, because what cannot be promoted at all should say so.
    registry.promote(version, rooms, by=by, now=now)
    if lost and not accept_lost_cover:
        raise InputError(f"Not promoted. Accept first that these alerts would stop. {lost}.")
    text = (
        f"Promoted {english(version)} in {_named(rooms)}"
        + f". Alerts that stop in {lost}" * bool(lost)
    )
    audit.record(Kind.PROMOTION, text, version, by=by, now=now)
    refresh_on_commit([version.ward_id])


@transaction.atomic
def shadow(version: ModelVersion, rooms: Sequence[Room], *, by: User, now: datetime) -> None:
    registry.shadow(version, rooms, by=by, now=now)
    audit.change(f"Ran {english(version)} in shadow in {_named(rooms)}", version, by=by, now=now)
    refresh_on_commit([version.ward_id])


def _named(rooms: Sequence[Room]) -> str:
    return ", ".join(map(english, rooms))


@transaction.atomic
def roll_back(
    deployment: Deployment, accept_lost_cover: bool = False, *, by: User, now: datetime
) -> None:
    with of_the_record():
        lost = lost_alerts.lost_by_rolling_back(deployment)
    # First, because a model that no longer runs should say so.
    registry.roll_back(deployment, by=by, now=now)
    if lost and not accept_lost_cover:
        raise InputError(f"Not rolled back. Accept first that these alerts would stop: {lost}.")
    text = f"Rolled back {english(deployment.model)} in {english(deployment.room)}"
    text += f". Alerts that stop: {lost}" * bool(lost)
    audit.record(Kind.PROMOTION, text, deployment, by=by, now=now)
    refresh_on_commit([deployment.room.ward_id])


@transaction.atomic
def save_schedule(schedule: Schedule, *, by: User, now: datetime) -> None:
    scheduling.save_schedule(schedule, now=now)
    often = f"every {schedule.every_days} days" if schedule.every_days else "never"
    text = f"Set retraining to {often}" + ", with automatic promotion" * schedule.promotes
    audit.change(text, schedule, by=by, now=now)


@transaction.atomic
def train_all(ward: Ward, *, by: User, now: datetime) -> None:
    scheduling.ask_for_all(ward, by=by, now=now)
    audit.change(f"Asked for training in {ward}", ward, by=by, now=now)


@transaction.atomic
def train(
    ward: Ward,
    room: Room | None,
    signal: str,
    method: str,
    options: Mapping[str, str],
    *,
    by: User,
    now: datetime,
) -> TrainingRun:
    run = scheduling.ask(ward, room, signal, method, dict(options), by=by, now=now)
    audit.change(f"Asked for training of {method} in {english(room or ward)}", run, by=by, now=now)
    return run


@transaction.atomic
def find_states(resident: Resident, *, by: User, now: datetime) -> TrainingRun:
    run = discovery.ask(resident, by=by, now=now)
    audit.change("Asked for a resident's states to be found", run, by=by, now=now)
    return run


@transaction.atomic
def name_states(
    version: ModelVersion, names: Mapping[str, str], *, by: User, now: datetime
) -> ModelVersion:
    named = discovery.name_states(version, names, now=now)
    audit.change(
        f"Named the states of {english(version)}, which made {english(named)}",
        named,
        by=by,
        now=now,
    )
    return named


def add_bundle(
    file: Any, ward: Ward, room: Room | None, *, by: User, now: datetime
) -> list[ModelVersion]:
    # In no transaction: checking a bundle is slow, and on SQLite would hold up ingest.
    versions = uploads.add_bundle(file.read(), file.name, ward, room, now=now)
    for version in versions:
        audit.change(f"Uploaded {english(version)}", version, by=by, now=now)
    return versions


@transaction.atomic
def choose_rooms(
    ward: Ward, rooms: Mapping[ModelVersion, Room | None], *, by: User, now: datetime
) -> None:
    """Say which of the ward's rooms each model of an uploaded bundle knows."""
    uploads.choose_rooms(ward, rooms)
    for version, room in rooms.items():
        if version.room != room:
            audit.change(
                f"Gave {english(version)} to {english(room or 'no room')}", version, by=by, now=now
            )


def add_recordings(
    files: Sequence[Any],
    format_name: str,
    options: Mapping[str, str],
    ward: Ward,
    room: Room | None,
    *,
    by: User,
    now: datetime,
) -> int:
    # In no transaction: reading the files is slow, and on SQLite would hold up ingest.
    count = uploads.add_recordings(files, format_name, dict(options), ward, room, now=now)
    if count:
        text = f"Imported {count} recordings ({format_name}) for {english(room or ward)}"
        audit.change(text, room or ward, by=by, now=now)
    return count


@transaction.atomic
def remove_recording(recording: ImportedRecording, *, by: User, now: datetime) -> None:
    # By number, since a file may be named after a person.
    audit.change(f"Removed recording {recording.pk}", recording, by=by, now=now)
    recording.delete()
