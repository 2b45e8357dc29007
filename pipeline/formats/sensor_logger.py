"""What the Sensor Logger app pushes from a phone, as a wearable's samples.

The layout, units and signs are from PUSHING.md, UNITS.md and CROSSPLATFORM.md in
tszheichoi/awesome-sensor-logger. Android sends the whole acceleration. iOS sends gravity and the
rest apart, and they are added up here.

Unless the app is told to standardise, iOS turns every axis round, and a push does not say so.
That is left as it is: falls and posture use only lengths and angles, which it does not change.
"""

from collections import defaultdict
from contextlib import suppress
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from pipeline.errors import InputError
from pipeline.recogniser import State
from pipeline.recording import US_PER_S, FloatArray, Samples
from pipeline.signals import IMU

TOTAL, MOVEMENT, GRAVITY = STREAMS = ("totalacceleration", "accelerometer", "gravity")
M_S2_PER_G = 9.80665
# Gravity is interpolated across a gap this long at most. A fall turns it in half a second.
GRAVITY_GAP_US = 250_000
# One sensor's readings wait this long for the other's, and this many of them.
WAIT_US, MOST_WAITING = 5 * US_PER_S, 2500
COMPLAINS_AFTER_US = 3 * US_PER_S
NO_GRAVITY = "It sends acceleration without gravity. Turn on Gravity in Sensor Logger"

Axis = Annotated[float, msgspec.Meta(ge=-1000, le=1000)]
Rows = FloatArray
"""Shape (n, 4): the time in µs, which a float64 holds exactly, and x, y and z in m/s²."""
NO_ROWS = np.empty((0, 4))


class _Message(msgspec.Struct):
    payload: list[msgspec.Raw]


class _Named(msgspec.Struct):
    name: str


class _Vector(msgspec.Struct):
    x: Axis
    y: Axis
    z: Axis


class _Motion(msgspec.Struct):
    time: Annotated[float, msgspec.Meta(ge=0, le=7e18)]
    """In ns since 1970."""
    values: _Vector


class _Charge(msgspec.Struct, rename="camel"):
    battery_level: Annotated[float, msgspec.Meta(ge=0, le=1)]


class _Battery(msgspec.Struct):
    values: _Charge


class Push(NamedTuple):
    rows: dict[str, Rows]
    """For each of `STREAMS` that it has."""
    battery_percent: float | None


class Joined(NamedTuple):
    samples: Samples
    state: State
    complaint: str = ""


def read_push(body: bytes) -> Push:
    """Read one request. Other sensors, such as the location, are passed over."""
    try:
        readings = msgspec.json.decode(body, type=_Message).payload
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
        raise InputError(f"The body must be Sensor Logger's JSON: {error}.") from error
    rows, percent, trouble = defaultdict(list), None, ""
    for raw in readings:
        name = ""
        # A bad reading must not cost the push its good ones.
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            name = msgspec.json.decode(raw, type=_Named).name.lower()
            if name == "battery":
                percent = 100 * msgspec.json.decode(raw, type=_Battery).values.battery_level
        if name in STREAMS:
            try:
                own = msgspec.json.decode(raw, type=_Motion, strict=False)
                rows[name].append(
                    (round(own.time / 1000), own.values.x, own.values.y, own.values.z)
                )
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                trouble = f"No reading of {name} can be read: {error}."
    if trouble and not rows:
        raise InputError(trouble)
    return Push({name: np.array(own, np.float64) for name, own in rows.items()}, percent)


def join(push: Push, state: State) -> Joined:
    """Return the samples that ``push`` completes. The state holds what waits for a later push."""
    if not push.rows:
        return Joined(_samples(NO_ROWS), state)
    newest_us = max(rows[:, 0].max() for rows in push.rows.values())
    total, movement, gravity = (
        _in_order(state.get(name, NO_ROWS), push.rows.get(name, NO_ROWS)) for name in STREAMS
    )
    if TOTAL in push.rows or abs(newest_us - state.get("total_us", -np.inf)) <= WAIT_US:
        # The sum differs a little from the total, and one instant must not be told twice.
        start_us, end_us = state.get("summed_us", (0, 0))
        fresh = total[(total[:, 0] < start_us) | (total[:, 0] > end_us)]
        total_us = total[-1, 0] if len(total) else state["total_us"]
        return Joined(_samples(fresh), {"total_us": total_us, "summed_us": (start_us, end_us)})
    whole, waiting = _add_gravity(movement, gravity)
    kept: State = {MOVEMENT: _recent(waiting, newest_us), GRAVITY: _recent(gravity, newest_us)}
    if len(whole):
        kept["summed_us"] = (whole[0, 0] - WAIT_US, whole[-1, 0] + GRAVITY_GAP_US / 10)
    elif "summed_us" in state:
        kept["summed_us"] = state["summed_us"]
    waited_us = np.ptp(kept[MOVEMENT][:, 0]) if len(kept[MOVEMENT]) else 0
    lacks_gravity = not len(whole) and waited_us >= COMPLAINS_AFTER_US
    return Joined(_samples(whole), kept, NO_GRAVITY * bool(lacks_gravity))


def _in_order(old: Rows, new: Rows) -> Rows:
    rows = np.concatenate([old, new])
    return rows[np.unique(rows[:, 0], return_index=True)[1]]


def _recent(rows: Rows, newest_us: float) -> Rows:
    near: Rows = rows[np.abs(rows[:, 0] - newest_us) <= WAIT_US]
    return near[-MOST_WAITING:]


def _add_gravity(movement: Rows, gravity: Rows) -> tuple[Rows, Rows]:
    """Return the whole acceleration where gravity is known on both sides, and the other rows."""
    if not len(gravity):
        return NO_ROWS, movement
    time_us, known_us = movement[:, 0], np.concatenate([[-np.inf], gravity[:, 0], [np.inf]])
    after_us = known_us[np.searchsorted(known_us, time_us, "left")]
    before_us = known_us[np.searchsorted(known_us, time_us, "right") - 1]
    ready = after_us - before_us <= GRAVITY_GAP_US
    whole = movement[ready]
    for axis in (1, 2, 3):
        whole[:, axis] += np.interp(whole[:, 0], gravity[:, 0], gravity[:, axis])
    return whole, movement[~ready]


def _samples(rows: Rows) -> Samples:
    values = np.full((len(rows), len(IMU.columns)), np.nan, np.float32)
    values[:, :3] = rows[:, 1:] / M_S2_PER_G
    return Samples(rows[:, 0].astype(np.int64), values)
