"""Check what a gateway sent, batch by batch, and turn it into samples.

The API's schema is generated from these structs, with their docstrings.
"""

import re
from collections import defaultdict
from collections.abc import Sequence, Sized
from datetime import datetime
from itertools import chain, pairwise
from math import prod
from typing import Annotated, Literal

import msgspec
import numpy as np

from devices.clock import MICROSECOND, as_datetime, as_us
from devices.models import FaultKind
from devices.models.batches import CLIP, DECISIONS, SAMPLES
from devices.readings import MAX_AGE, MAX_AHEAD, MAX_BATCH_SPAN
from pipeline.activities import UNKNOWN
from pipeline.errors import InputError
from pipeline.live.device_decisions import as_samples
from pipeline.radar.frames import check_frames
from pipeline.recogniser import Decisions
from pipeline.recording import FloatArray, IntArray, Samples, to_us
from pipeline.rooms.states import Said
from pipeline.signals import Signal

MAX_BATCHES = 2000
MAX_SAMPLES = 20_000
MAX_AGE_US, MAX_AHEAD_US = MAX_AGE // MICROSECOND, MAX_AHEAD // MICROSECOND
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
    def kind(self) -> str:
        return DECISIONS if self.decisions else CLIP if self.clip else SAMPLES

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

    def age_s(self, now: datetime) -> float:
        """Return how old its newest sample is, by the sender's clock."""
        return (now - self.start).total_seconds() - self.time_s[-1]

    def may_show_a_fall(self, signal: Signal) -> bool:
        return not self.clip and (signal.sees_falls or self.decisions is not None)


_FROM_JSON, _FROM_MESSAGEPACK = msgspec.json.Decoder(Batch), msgspec.msgpack.Decoder(Batch)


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
        return (_FROM_MESSAGEPACK if binary else _FROM_JSON).decode(raw)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"The batch has the wrong shape: {error}.") from error


def samples_of_each(sent: Sequence[tuple[Batch, Signal]]) -> list[Samples | InputError]:
    """Return each batch's samples, or why it is refused. Like batches are checked as one."""
    groups: dict[object, list[int]] = defaultdict(list)
    for index, (batch, signal) in enumerate(sent):
        columns = batch.values if _has_values_alone(batch, signal) else None
        groups[(signal.name, *columns) if columns else index].append(index)
    found: dict[int, Samples | InputError] = {}
    for group in groups.values():
        checked = _samples_or_errors([sent[index][0] for index in group], sent[group[0]][1])
        found.update(zip(group, checked, strict=True))
    return [found[index] for index in range(len(sent))]


def _samples_or_errors(alike: list[Batch], signal: Signal) -> list[Samples | InputError]:
    try:
        return list(_samples(alike, signal))
    except InputError as error:
        if not (half := len(alike) // 2):
            return [error]
    return _samples_or_errors(alike[:half], signal) + _samples_or_errors(alike[half:], signal)


def _has_values_alone(batch: Batch, signal: Signal) -> bool:
    others = batch.frames or batch.decisions or batch.states is not None
    return batch.values is not None and not others and signal.streams and bool(signal.columns)


def _samples(alike: list[Batch], signal: Signal) -> list[Samples]:
    """Only batches of values come several at a time."""
    edges = np.cumsum([0, *(len(batch.time_s) for batch in alike)])
    time_us, batch = _times(alike, edges), alike[0]
    if _has_values_alone(batch, signal):
        values = _values(alike, edges, signal)
        return [Samples(time_us[a:b], values[a:b]) for a, b in pairwise(edges.tolist())]
    given = [part for part in (batch.values, batch.frames, batch.decisions) if part is not None]
    if batch.states is not None or not signal.streams:
        return [_states(batch, time_us, signal, mixed=bool(given) or batch.clip)]
    if len(given) == 1 and batch.decisions:
        return [_decisions(batch.decisions, time_us)]
    if len(given) == 1 and batch.frames and not signal.columns:
        return [Samples(time_us, _frames(batch.frames, len(time_us), signal))]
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


def _times(batches: list[Batch], edges: IntArray) -> IntArray:
    """Return the times of all ``batches``, which begin at ``edges``, end to end."""
    offsets_s = _numbers([batch.time_s for batch in batches])
    rising = offsets_s[1:] >= offsets_s[:-1]
    rising[edges[1:-1] - 1] = True
    if not rising.all():
        raise InputError("time_s runs backward; send a batch's samples oldest first.")
    if not 0 <= offsets_s.min() <= offsets_s.max() <= MAX_AGE.total_seconds():
        raise InputError("time_s must count seconds from start.")
    if (offsets_s[edges[1:] - 1] - offsets_s[edges[:-1]]).max() > MAX_BATCH_SPAN.total_seconds():
        raise InputError("time_s spans more than an hour; check its unit, or cut the batch.")
    return np.repeat([as_us(batch.start) for batch in batches], np.diff(edges)) + to_us(offsets_s)


def _numbers(lists: Sequence[Sequence[float | None]]) -> FloatArray:
    """Return them end to end, with NaN for a null."""
    return np.fromiter(chain.from_iterable(lists), np.float64)


def misdating(start: datetime, time_us: IntArray, *, now_us: int) -> str:
    """Return why these times can't be true, or nothing."""
    if time_us.item(-1) > now_us + MAX_AHEAD_US:
        now = as_datetime(now_us)
        return f"The samples are dated in the future; the time here is {now:%F %T} UTC."
    if time_us.item(0) < now_us - MAX_AGE_US:
        dated = f"{start:%F}" if start.year < 1970 else f"{as_datetime(time_us[0]):%F}"
        return f"The samples are dated {dated}, over 30 days ago; set the clock."
    return ""


def _values(batches: list[Batch], edges: IntArray, signal: Signal) -> FloatArray:
    """Return the values of all ``batches``, which have the same columns, end to end."""
    each, counts = [batch.values or {} for batch in batches], np.diff(edges).tolist()
    if unknown := each[0].keys() - set(signal.names):
        raise InputError(
            f"{min(unknown)[:40]!r} is not a column of {signal.name} sensors; "
            f"the columns, with their units, are {', '.join(signal.names)}."
        )
    values = np.full((edges[-1], len(signal.columns)), np.nan, np.float32)
    for place, column in enumerate(signal.columns):
        if column.name not in each[0]:
            if column.optional:
                continue
            raise InputError(f"The column {column.name} is missing.")
        given = [columns[column.name] for columns in each]
        if list(map(len, given)) != counts:
            raise InputError(f"{column.name} has {len(given[0])} values for {counts[0]} times.")
        if (row := column.first_impossible(numbers := _numbers(given))) is not None:
            raise SymptomError(
                FaultKind.OUT_OF_RANGE, f"At sample {row}, {column.refusal(numbers[row])}."
            )
        values[:, place] = numbers
    if signal.has_accelerometer:
        _check_gravity(values, edges)
    return values


def _check_gravity(values: FloatArray, edges: IntArray) -> None:
    """Refuse m/s² sent as g: no body stays above 4 g for most of a batch."""
    heavy, counts = np.square(values[:, :3]).sum(axis=1) > 4**2, np.diff(edges)
    if ((counts >= 20) & (np.add.reduceat(heavy, edges[:-1]) / counts > 0.9)).any():
        raise SymptomError(
            FaultKind.OUT_OF_RANGE,
            "The acceleration is several g throughout; send it in g, not m/s².",
        )
