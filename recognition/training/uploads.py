"""Model bundles and labelled recordings that people bring from elsewhere."""

import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from devices.models import Room, Ward
from pipeline import bundles
from pipeline.errors import InputError
from pipeline.formats import reader_named
from pipeline.methods import method_named
from pipeline.options import Options, parse_options
from pipeline.placements import Placed
from pipeline.recording import Recording
from pipeline.signals import IMU
from recognition.models import ImportedRecording, ModelVersion
from recognition.training import registry

MAX_UNPACKED_BYTES = 512 * 2**20
MAX_MEMBERS = 5000


def add_bundle(
    packed: bytes, name: str, ward: Ward, room: Room | None, *, now: datetime
) -> list[ModelVersion]:
    bundle = bundles.unpack(packed)
    origin = f"Uploaded as {name}"
    if len(bundle.models) > 1:
        return registry.register(bundle, ward, None, origin, now=now, rooms_unknown=True)
    if method_named(bundle.method).per_room and not room:
        raise InputError(f"A model of the method {bundle.method} knows one room; say which.")
    return registry.register(bundle, ward, room, origin, now=now)


def placeable(ward: Ward) -> QuerySet[ModelVersion]:
    """Return the versions whose room can be chosen: from a bundle of several, and never run."""
    uploaded = ModelVersion.objects.filter(ward=ward).exclude(room_name="")
    return uploaded.filter(deployments=None).defer("bundle").order_by("pk")


@transaction.atomic
def choose_rooms(ward: Ward, rooms: Mapping[ModelVersion, Room | None]) -> None:
    for version, room in rooms.items():
        if room and room.ward_id != ward.pk:
            raise InputError(f"{room} is in another ward.")
        if not placeable(ward).filter(pk=version.pk).update(room=room):
            raise InputError(f"{version} has run or was made for its room, so that cannot change.")
    for version, room in rooms.items():
        # The models of one bundle were stored at the same instant.
        together = ModelVersion.objects.filter(created_at=version.created_at)
        if room and together.filter(room=room).count() > 1:
            raise InputError(
                f"Each model of a bundle knows a room of its own, and two have {room}."
            )


def add_recordings(
    files: Sequence[Any],
    format_name: str,
    options: Options,
    ward: Ward,
    room: Room | None,
    *,
    now: datetime,
) -> int:
    """Import uploaded files, or zips of them, all or none. Return how many were new.

    Beside the format's own options, ``placement`` says where a wearable was worn.
    """
    placement = parse_options(
        {k: v for k, v in options.items() if k == "placement"}, Placed
    ).placement
    reader = reader_named(format_name, {k: v for k, v in options.items() if k != "placement"})
    rows, places = {}, set()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        try:
            paths = [store_file(file, folder) for file in files]
            # Among loose files, some may be companions, such as a file of labels.
            owned = [path for path in paths if path.is_dir() or reader.owns(path)]
            for path in reader.find(owned or paths):
                recording = _labelled(reader.read(path, labels=True), str(path.relative_to(folder)))
                if placement and recording.signal == IMU:
                    recording = replace(recording, placement=placement.value)
                places.add(recording.room)
                row = ImportedRecording.of(recording, ward=ward, room=room, imported_at=now)
                rows[row.digest] = row
        except InputError as error:
            raise InputError(str(error).replace(f"{folder}/", "")) from error
    if len(places - {""}) > 1:
        raise InputError(
            f"These are from {' and '.join(sorted(places - {''}))}; import one room at a time."
        )
    if not room and any(registry.is_per_room(row.signal) for row in rows.values()):
        raise InputError("These readings mean something in one room only; say which.")
    known = set(ImportedRecording.objects.filter(ward=ward).values_list("digest", flat=True))
    new = [row for row in rows.values() if row.digest not in known]
    # The same files may be being sent twice at once.
    return len(ImportedRecording.objects.bulk_create(new, ignore_conflicts=True))


def _labelled(recording: Recording, name: str) -> Recording:
    if recording.labels is None or not (recording.labels != "").any():
        raise InputError(f"{name} has no labels.")
    return replace(recording, name=name)


def store_file(file: Any, folder: Path) -> Path:
    """Write an uploaded file into ``folder``. A zip becomes a folder of that name."""
    path = folder / Path(file.name).name
    if path.exists():
        raise InputError(f"Two of the files are named {path.name}.")
    if path.suffix.lower() != ".zip":
        with path.open("wb") as copy:
            shutil.copyfileobj(file, copy)
        return path
    try:
        with zipfile.ZipFile(file) as archive:
            members = archive.infolist()
            if len(members) > MAX_MEMBERS or sum(m.file_size for m in members) > MAX_UNPACKED_BYTES:
                raise InputError(f"{path.name} holds more than {MAX_MEMBERS} files or 512 MB.")
            archive.extractall(path)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, OSError) as error:
        raise InputError(f"{path.name} cannot be unpacked: {error}.") from error
    return path
