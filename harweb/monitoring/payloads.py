"""Check what a gateway sent, batch by batch, and turn it into samples.

The API's schema is generated from these structs, with their docstrings.
"""

import re
from collections.abc import Sized
from datetime import datetime
from math import isnan, prod
from operator import le
from typing import Annotated, Literal, cast

import msgspec
import numpy as np

from devices.clock import as_datetime, as_us
from devices.models import FaultKind, ReadingBatch
from devices.readings import MAX_AGE, MAX_AHEAD, MAX_BATCH_SPAN
from pipeline.activities import UNKNOWN
from pipeline.errors import InputError
from pipeline.live.device_decisions import as_samples
from pipeline.radar.frames import check_frames
from pipeline.recogniser import Decisions
from pipeline.recording import IntArray, Samples, to_us
from pipeline.rooms.states import Said
from pipeline.signals import Column, Signal

MAX_BATCHES = 2000
MAX_SAMPLES = 20_000
NOT_A_NUMBER = re.compile(rb"(?<=[\[,\s])(?:NaN|-?Infinity)(?=[\],\s])")


class SymptomError(InputError):
    """A refusal that points to a fault of the sensor."""

    def __init__(self, kind: FaultKind, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class Envelope(msgspec.Struct, forbid_unknown_fields=True):
    batches: Annotated[list[msgspec.Raw], msgspec.Meta(max_length=MAX_BATCHES)]


class Frames(msgspec.Struct, forbid_unknown_fields=True):
    """For radar, in place of values: one frame for each time."""

    dtype: Literal["float32", "complex64"]
    shape: Annotated[
        list[Annotated[int, msgspec.Meta(ge=1, le=2**20)]],
        msgspec.Meta(
            max_length=3,
            description="Of one frame. uwb: antenna, tap. fmcw: antenna, chirp, sample. points: "
            "64 rows of x, y, z in m, speed in m/s and SNR in dB, padded with NaN.",
        ),
    ]
    data: Annotated[bytes, msgspec.Meta(description="Little-endian, in C order; base64 in JSON.")]


Word = Annotated[str, msgspec.Meta(pattern=r"^[^\x00-\x1f]{1,64}\Z")]


class Decided(msgspec.Struct, forbid_unknown_fields=True):
    """In place of values, from a device that recognises by itself.

    `can_say` is every activity that it can tell, and `models` the harweb model versions that it
    runs; `own_model` says that it runs a bundle which the server does not have.
    The other lists have an item for each time: `abnormal` marks a signal unlike what the
    device knows, and `note` says why. Repeat the present activity at least every 5 s, since
    silence is unknown.
    """

    can_say: Annotated[list[Word], msgspec.Meta(max_length=200)]
    activity: list[Word]
    confidence: list[Annotated[float, msgspec.Meta(ge=0, le=1)]]
    abnormal: list[bool] | None = None
    note: list[Annotated[str, msgspec.Meta(pattern=r"^[^\x00]{0,1000}\Z")]] | None = None
    models: dict[Literal["activity", "falls"], Annotated[int, msgspec.Meta(ge=1, le=2**62)]] = {}
    own_model: bool = False


class Fault(msgspec.Struct, forbid_unknown_fields=True):
    """In place of decisions, for as long as the device finds its sensor unfit.

    `misplaced` is sent beside the decisions, in a batch of its own, at least every minute.
    """

    kind: Literal["frozen", "out_of_range", "unreadable", "misplaced"]
    reason: Annotated[str, msgspec.Meta(pattern=r"^[^\x00-\x1f]{1,200}\Z")]


class Batch(msgspec.Struct, forbid_unknown_fields=True):
    """What one sensor measured.

    `sensor` is its serial, and `start` has its offset from UTC. `time_s` says when each sample was
    measured, in seconds after `start`, oldest first. A `clip` is stored, but not recognised.
    """

    sensor: Annotated[str, msgspec.Meta(pattern=r"^[\w.:-]{1,64}\Z")]
    start: Annotated[datetime, msgspec.Meta(tz=True)]
    time_s: Annotated[list[float], msgspec.Meta(min_length=1, max_length=MAX_SAMPLES)]
    values: dict[str, list[float | None]] | None = None
    frames: Frames | None = None
    decisions: Decided | None = None
    states: list[Literal["on", "off", "same", "unknown", "offline"]] | None = None
    """From a sensor that reports changes, one for each of time_s."""
    fault: Fault | None = None
    clip: bool = False
    battery_percent: Annotated[float, msgspec.Meta(ge=0, le=100)] | None = None
    battery_low: bool | None = None
    """From a sensor that warns of a low battery, with or without a percentage."""
    link_quality: Annotated[int, msgspec.Meta(ge=0, le=255)] | None = None

    @property
    def kind(self) -> ReadingBatch.Kind:
        if self.decisions:
            return ReadingBatch.Kind.DECISIONS
        return ReadingBatch.Kind.CLIP if self.clip else ReadingBatch.Kind.SAMPLES

    @property
    def reports(self) -> dict[str, object] | None:
        """What the sensor can tell by itself, as `Sensor.reports` holds it."""
        if not (own := self.decisions):
            return None
        return {
            "activities": own.can_say,
            "abnormal": own.abnormal is not None,
            "models": own.models,
        } | ({"own_model": True} if own.own_model else {})


def split(body: bytes, *, binary: bool = False) -> list[msgspec.Raw]:
    """Return the request's batches, each still undecoded so that it can fail alone."""
    try:
        if binary:
            return msgspec.msgpack.decode(body, type=Envelope).batches
        # Python and others write these for a missing number, though JSON has no such words.
        # They are one batch's fault, and must not cost the request its good ones.
        if b"NaN" in body or b"Infinity" in body:
            body = NOT_A_NUMBER.sub(b"null", body)
        return msgspec.json.decode(body, type=Envelope).batches
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
        wanted = "MessagePack" if binary else "JSON"
        raise InputError(
            f'The body must be {wanted} like {{"batches": [...]}}: {error}.'
        ) from error


def decode(raw: msgspec.Raw, *, binary: bool = False) -> Batch:
    try:
        if binary:
            return msgspec.msgpack.decode(raw, type=Batch)
        return msgspec.json.decode(raw, type=Batch)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"The batch has the wrong shape: {error}.") from error


def samples_of(batch: Batch, signal: Signal) -> Samples:
    time_us = times_of(batch.start, batch.time_s)
    given = [part for part in (batch.values, batch.frames, batch.decisions) if part is not None]
    if batch.states is not None or not signal.streams:
        return _states(batch, time_us, signal, mixed=bool(given) or batch.clip)
    if len(given) == 1 and batch.decisions:
        return _decisions(batch.decisions, time_us)
    if len(given) == 1 and batch.values is not None and signal.columns:
        return Samples(time_us, _values(batch.values, len(time_us), signal))
    if len(given) == 1 and batch.frames and not signal.columns:
        return Samples(time_us, _frames(batch.frames, len(time_us), signal))
    raw = "values" if signal.columns else "frames"
    raise InputError(
        f"A batch from a sensor of signal {signal.name} has either {raw} or decisions."
    )


def _states(batch: Batch, time_us: IntArray, signal: Signal, *, mixed: bool) -> Samples:
    if signal.streams:
        raise InputError(f"Only a room sensor sends states, and this one is {signal.name}.")
    if mixed or batch.states is None or len(batch.states) != len(time_us):
        raise InputError("A room sensor's batch has states alone, one for each of time_s.")
    return Samples(time_us, np.array([[Said[word.upper()]] for word in batch.states], np.float32))


def _frames(frames: Frames, count: int, signal: Signal) -> np.ndarray:
    dtype = np.dtype(frames.dtype).newbyteorder("<")
    if len(frames.data) != (size := count * prod(frames.shape) * dtype.itemsize):
        raise InputError(f"{count} such frames take {size} bytes, but data has {len(frames.data)}.")
    array = np.frombuffer(frames.data, dtype).reshape(count, *frames.shape)
    check_frames(signal, array)
    return array


def _decisions(own: Decided, time_us: IntArray) -> Samples:
    lists: list[Sized | None] = [own.activity, own.confidence, own.abnormal, own.note]
    if any(len(given) != len(time_us) for given in lists if given is not None):
        raise InputError("Each list in decisions must be as long as time_s.")
    if (np.diff(time_us) == 0).any():
        raise InputError("Two decisions have the same time.")
    if strange := set(own.activity) - {*own.can_say, UNKNOWN}:
        raise InputError(f"The activity {min(strange)!r} is not in can_say.")
    return as_samples(
        Decisions.of(time_us, own.activity, own.confidence, own.abnormal, own.note or ())
    )


def times_of(start: datetime, offsets_s: list[float]) -> IntArray:
    if not all(map(le, offsets_s, offsets_s[1:])):
        raise InputError("time_s runs backward; send a batch's samples oldest first.")
    if not 0 <= offsets_s[0] <= offsets_s[-1] <= MAX_AGE.total_seconds():
        raise InputError("time_s must count seconds from start.")
    if offsets_s[-1] - offsets_s[0] > MAX_BATCH_SPAN.total_seconds():
        raise InputError("time_s spans more than an hour; check its unit, or cut the batch.")
    return as_us(start) + to_us(np.array(offsets_s))


def misdating(start: datetime, time_us: IntArray, *, now: datetime) -> str:
    """Return why these times can't be true, or nothing."""
    if time_us[-1] > as_us(now + MAX_AHEAD):
        return f"The samples are dated in the future; the time here is {now:%F %T} UTC."
    if time_us[0] < as_us(now - MAX_AGE):
        dated = f"{start:%F}" if start.year < 1970 else f"{as_datetime(time_us[0]):%F}"
        return f"The samples are dated {dated}, over 30 days ago; set the clock."
    return ""


def _values(columns: dict[str, list[float | None]], count: int, signal: Signal) -> np.ndarray:
    if unknown := columns.keys() - set(signal.names):
        raise InputError(
            f"{min(unknown)[:40]!r} is not a column of {signal.name} sensors; "
            f"the columns, with their units, are {', '.join(signal.names)}."
        )
    for column in signal.columns:
        if (given := columns.get(column.name)) is None:
            if column.optional:
                continue
            raise InputError(f"The column {column.name} is missing.")
        if len(given) != count:
            raise InputError(f"{column.name} has {len(given)} values for {count} times.")
        # A batch is mostly a few samples, which plain Python checks sooner than NumPy does.
        if not _is_possible(column, cast(list[float], given)):
            numbers = np.array(given, np.float64)
            row = column.first_impossible(numbers) or 0
            raise SymptomError(
                FaultKind.OUT_OF_RANGE, f"At sample {row}, {column.refusal(numbers[row])}."
            )
    absent = [np.nan] * count
    values = np.array([columns.get(name, absent) for name in signal.names], np.float32).T
    if signal.has_accelerometer:
        _check_gravity(values)
    return values


def _is_possible(column: Column, given: list[float]) -> bool:
    try:
        within = not isnan(sum(given)) and column.low <= min(given) and max(given) <= column.high
    except TypeError:
        # It holds a null. To search for one first would take as long as all of this.
        return False
    return within and (not column.whole or all(map(float.is_integer, given)))


def _check_gravity(values: np.ndarray) -> None:
    """Refuse m/s² sent as g: no body stays above 4 g for most of a batch."""
    count = len(values)
    if count >= 20 and np.count_nonzero(np.square(values[:, :3]).sum(axis=1) > 4**2) / count > 0.9:
        raise SymptomError(
            FaultKind.OUT_OF_RANGE,
            "The acceleration is several g throughout; send it in g, not m/s².",
        )
