"""Model files: a zip of a JSON manifest, ``.npz`` arrays and ONNX graphs, never a pickle."""

import io
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from pipeline.errors import InputError
from pipeline.methods import method_named
from pipeline.options import Options
from pipeline.recogniser import Feed, Fit, Parts, Progress, Recogniser, quietly
from pipeline.recording import US_PER_S, Recording, Samples
from pipeline.signals import RFID, SIGNALS, Signal

FORMAT_VERSION = 1
MAX_BUNDLE_BYTES = 64 * 2**20
MAX_UNPACKED_BYTES = 256 * 2**20
MAX_MODELS = 200


@dataclass(frozen=True)
class Bundle:
    method: str
    signal: Signal
    models: dict[str, Recogniser]
    """By room, for a method that is fitted per room; otherwise the one key is empty."""
    simulated: bool = False
    """Some of the training data was simulated, so it must never serve a real sensor."""
    trained_on: dict[str, Any] = field(default_factory=dict)
    """Counts that describe the training data, by room."""

    def model_for(self, recording: Recording) -> Recogniser:
        if recording.signal != self.signal:
            raise InputError(
                f"The model reads {self.signal.name} signals, "
                f"but {recording.name} holds {recording.signal.name}."
            )
        if recording.room in self.models:
            return self.models[recording.room]
        (room, model), *others = self.models.items()
        if not others and not (room and recording.room):
            return model
        raise InputError(
            f"{recording.name} is from {recording.room or 'an unnamed room'}, but the model "
            f"knows only {' and '.join(self.models)}; name the room with --format-option room=NAME."
        )


class _ModelEntry(msgspec.Struct):
    room: str
    settings: dict[str, Any]
    graphs: list[str]


class _Version(msgspec.Struct):
    format_version: int


class _Manifest(_Version):
    method: str
    signal: str
    simulated: bool
    trained_on: dict[str, Any]
    models: list[_ModelEntry]


def train(
    method: str,
    recordings: Sequence[Recording],
    options: Options,
    progress: Progress = quietly,
    *,
    simulated: bool = False,
) -> Bundle:
    return train_with(fit_of(method, options), method, recordings, progress, simulated=simulated)


def fit_of(method: str, options: Options) -> Fit:
    recogniser = method_named(method)
    return lambda recordings, progress: recogniser.fit(recordings, options, progress)


def train_with(
    fit: Fit,
    method: str,
    recordings: Sequence[Recording],
    progress: Progress,
    *,
    simulated: bool = False,
) -> Bundle:
    """Fit a model of ``method`` to the recordings: once, or once for each room."""
    recogniser = method_named(method)
    signal = recordings[0].signal
    check_reads(method, signal)
    rooms = defaultdict(list)
    for recording in recordings:
        rooms[recording.room if recogniser.per_room else ""].append(recording)
    models = {room: fit(group, progress) for room, group in rooms.items()}
    trained_on = {room: _describe(group) for room, group in rooms.items()}
    return Bundle(method, signal, models, simulated, trained_on)


def untrained(method: str, signal: Signal) -> Bundle:
    """Return ``method`` as it comes, for the methods that work without training."""
    check_reads(method, signal)
    return Bundle(method, signal, {"": method_named(method).untrained()})


def check_reads(method: str, signal: Signal) -> None:
    if signal not in method_named(method).signals:
        raise InputError(f"The method {method} cannot read {signal.name} signals.")


def _describe(recordings: Sequence[Recording]) -> dict[str, Any]:
    given = np.concatenate([recording.given_labels for recording in recordings])
    labels, counts = np.unique(given, return_counts=True)
    return {
        "recordings": len(recordings),
        "labels": {str(k): int(n) for k, n in zip(labels, counts, strict=True) if k},
    }


def pack(bundle: Bundle) -> bytes:
    packed, entries = io.BytesIO(), []
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for index, (room, model) in enumerate(bundle.models.items()):
            parts = model.save()
            entries.append(_ModelEntry(room, parts.settings, list(parts.graphs)))
            with archive.open(f"{index}/arrays.npz", "w") as arrays:
                np.savez(arrays, allow_pickle=False, **parts.arrays)
            for name, graph in parts.graphs.items():
                archive.writestr(f"{index}/{name}.onnx", graph)
        manifest = _Manifest(
            FORMAT_VERSION,
            bundle.method,
            bundle.signal.name,
            bundle.simulated,
            bundle.trained_on,
            entries,
        )
        archive.writestr("manifest.json", msgspec.json.format(msgspec.json.encode(manifest)))
    return packed.getvalue()


def read(path: Path) -> Bundle:
    with path.open("rb") as file:
        return unpack(file.read(MAX_BUNDLE_BYTES + 1))


def unpack(packed: bytes, *, was_tried: bool = False) -> Bundle:
    """Open a bundle and try each of its models, or say why it is refused."""
    if len(packed) > MAX_BUNDLE_BYTES:
        raise InputError(f"The model bundle is larger than {MAX_BUNDLE_BYTES // 2**20} MB.")
    try:
        bundle = _unpack(_members(packed, MAX_UNPACKED_BYTES))
        for model in () if was_tried else bundle.models.values():
            _try_out(model, bundle.signal)
        return bundle
    except InputError:
        raise
    except Exception as error:
        # Damage can surface in zlib, NumPy, ONNX Runtime or a method, each with its own errors.
        cause = str(error).partition("\n")[0]
        raise InputError(f"The model bundle is damaged or is not one ({cause}).") from error


def _members(packed: bytes, spare_bytes: int) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        if sum(member.file_size for member in archive.infolist()) > spare_bytes:
            raise InputError(f"The model bundle unpacks to over {MAX_UNPACKED_BYTES // 2**20} MB.")
        return {name: archive.read(name) for name in archive.namelist()}


def _unpack(members: dict[str, bytes]) -> Bundle:
    version = msgspec.json.decode(members["manifest.json"], type=_Version).format_version
    if version != FORMAT_VERSION:
        raise InputError(f"The model bundle has format {version}; upgrade harweb to open it.")
    manifest = msgspec.json.decode(members["manifest.json"], type=_Manifest)
    signal = SIGNALS[manifest.signal]
    check_reads(manifest.method, signal)
    if len(manifest.models) > MAX_MODELS:
        raise InputError(f"The model bundle holds over {MAX_MODELS} models.")
    models = {}
    spare = MAX_UNPACKED_BYTES - sum(len(v) for k, v in members.items() if not k.endswith(".npz"))
    for index, entry in enumerate(manifest.models):
        graphs = {name: members[f"{index}/{name}.onnx"] for name in entry.graphs}
        npys = _members(members[f"{index}/arrays.npz"], spare)
        spare -= sum(map(len, npys.values()))
        parts = Parts(entry.settings, _arrays(npys), graphs)
        models[entry.room] = method_named(manifest.method).load(parts)
    if not models:
        raise InputError("The model bundle holds no model.")
    return Bundle(manifest.method, signal, models, manifest.simulated, manifest.trained_on)


def _arrays(npys: dict[str, bytes]) -> dict[str, Any]:
    return {
        name.removesuffix(".npy"): np.load(io.BytesIO(npy), allow_pickle=False)
        for name, npy in npys.items()
    }


def _try_out(model: Recogniser, signal: Signal) -> None:
    """Run ten seconds of plain samples, so that parts that don't fit fail here and not live."""
    if not signal.columns:
        return
    row = np.array([np.clip(1, column.low, column.high) for column in signal.columns], np.float32)
    time_us = np.arange(0, 10 * US_PER_S, US_PER_S // (10 if signal is RFID else 50))
    model.step([Feed({}, Samples(time_us, np.tile(row, (len(time_us), 1))))])
