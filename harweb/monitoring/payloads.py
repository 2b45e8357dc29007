"""Check what a gateway sent, batch by batch, and turn it into samples."""

from datetime import datetime, timedelta
from typing import Annotated

import msgspec
import numpy as np

from devices.clock import as_datetime, as_us
from devices.models import FaultKind
from devices.readings import MAX_BATCH_SPAN
from pipeline.errors import InputError
from pipeline.recording import IntArray, Samples, to_us
from pipeline.signals import Signal

MAX_BODY_BYTES = 8 * 2**20
MAX_BATCHES = 2000
MAX_SAMPLES = 20_000
MAX_AHEAD = timedelta(seconds=30)
MAX_AGE = timedelta(days=30)


class SymptomError(InputError):
    """A refusal that points to a fault of the sensor."""

    def __init__(self, kind: FaultKind, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class Envelope(msgspec.Struct, forbid_unknown_fields=True):
    batches: Annotated[list[msgspec.Raw], msgspec.Meta(max_length=MAX_BATCHES)]


class Named(msgspec.Struct):
    sensor: Annotated[str, msgspec.Meta(pattern=r"^[\w.:-]{1,64}\Z")]


class Batch(Named, forbid_unknown_fields=True):
    start: Annotated[datetime, msgspec.Meta(tz=True)]
    time_s: Annotated[list[float], msgspec.Meta(min_length=1, max_length=MAX_SAMPLES)]
    values: dict[str, list[float | None]]
    battery_percent: Annotated[float, msgspec.Meta(ge=0, le=100)] | None = None


def split(body: bytes) -> list[msgspec.Raw]:
    """Return the request's batches, each still undecoded so that it can fail alone."""
    # Python and others write these for a missing number, though JSON has no such words. They
    # are one batch's fault, and must not cost the request its good ones.
    for word in (b"NaN", b"-Infinity", b"Infinity"):
        for lead in (b"[", b",", b" "):
            body = body.replace(lead + word, lead + b"null")
    try:
        return msgspec.json.decode(body, type=Envelope).batches
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
        raise InputError(f'The body must be JSON like {{"batches": [...]}}: {error}.') from error


def decode(raw: msgspec.Raw) -> Batch:
    try:
        return msgspec.json.decode(raw, type=Batch)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"The batch has the wrong shape: {error}.") from error


def samples_of(batch: Batch, signal: Signal, *, now: datetime) -> Samples:
    return Samples(times_of(batch.start, batch.time_s, now=now), _values(batch, signal))


def times_of(start: datetime, offsets_s: list[float], *, now: datetime) -> IntArray:
    time_s = np.array(offsets_s)
    if (time_s[1:] < time_s[:-1]).any():
        raise InputError("time_s runs backward; send a batch's samples oldest first.")
    if offsets_s[0] < 0 or offsets_s[-1] > MAX_AGE.total_seconds():
        raise InputError("time_s must count seconds from start.")
    if offsets_s[-1] - offsets_s[0] > MAX_BATCH_SPAN.total_seconds():
        raise InputError("time_s spans more than an hour; check its unit, or cut the batch.")
    time_us = as_us(start) + to_us(time_s)
    if time_us[-1] > as_us(now + MAX_AHEAD):
        raise SymptomError(
            FaultKind.WRONG_CLOCK,
            f"The samples are dated in the future; the time here is {now:%F %T} UTC.",
        )
    if time_us[0] < as_us(now - MAX_AGE):
        dated = f"{start:%F}" if start.year < 1970 else f"{as_datetime(time_us[0]):%F}"
        raise SymptomError(
            FaultKind.WRONG_CLOCK,
            f"The samples are dated {dated}, over 30 days ago; set the clock.",
        )
    return time_us


def _values(batch: Batch, signal: Signal) -> np.ndarray:
    if unknown := batch.values.keys() - set(signal.names):
        raise InputError(
            f"{min(unknown)[:40]!r} is not a column of {signal.name} sensors; "
            f"the columns, with their units, are {', '.join(signal.names)}."
        )
    values = np.full((len(batch.time_s), len(signal.columns)), np.nan, np.float32)
    for index, column in enumerate(signal.columns):
        if (given := batch.values.get(column.name)) is None:
            if column.optional:
                continue
            raise InputError(f"The column {column.name} is missing.")
        if len(given) != len(values):
            raise InputError(f"{column.name} has {len(given)} values for {len(values)} times.")
        numbers = np.array(given, dtype=np.float64)
        if (row := column.first_impossible(numbers)) is not None:
            raise SymptomError(
                FaultKind.OUT_OF_RANGE, f"At sample {row}, {column.refusal(numbers[row])}."
            )
        values[:, index] = numbers
    if signal.has_accelerometer:
        _check_gravity(values)
    return values


def _check_gravity(values: np.ndarray) -> None:
    """Refuse m/s² sent as g: no body stays above 4 g for most of a batch."""
    heavy = np.square(values[:, :3]).sum(axis=1) > 4**2
    if len(values) >= 20 and heavy.mean() > 0.9:
        raise SymptomError(
            FaultKind.OUT_OF_RANGE,
            "The acceleration is several g throughout; send it in g, not m/s².",
        )
