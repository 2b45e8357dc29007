"""What the recent past of a tag looks like, at each reading.

The past is kept as sums that fade with time rather than as a window of readings, so a sensor's
state has the same small size whether its tag answers once a minute or forty times a second.
"""

from collections.abc import Sequence

import numpy as np

from pipeline.recogniser import Feed, State
from pipeline.recording import US_PER_S, FloatArray
from pipeline.rfid.lockstep import Lockstep

FADES_S = np.array([0.7, 3, 10], np.float32)
LONGEST_AGE_S = 30
FLOOR_DBM = -80
# An antenna that has gone quiet fades towards the floor, instead of keeping its last strength.
QUIET_WEIGHT = 0.02
N_BODY = 6


def describe(feeds: Sequence[Feed], antennas: Sequence[int]) -> tuple[FloatArray, list[State]]:
    """Return the features of all feeds' readings, one feed after another, and the new states."""
    lockstep = Lockstep([len(feed.samples) for feed in feeds])
    time_us = np.concatenate([feed.samples.time_us for feed in feeds])
    values = np.concatenate([feed.samples.values for feed in feeds])
    states = [feed.state or _first_state(feed, len(antennas)) for feed in feeds]
    before_us = lockstep.previous(np.array([state["time_us"] for state in states]), time_us)
    gap_s = np.minimum((time_us - before_us) / US_PER_S, 600).astype(np.float32)[:, None]
    gravity = values[:, :3]
    change = gravity - lockstep.previous(np.array([state["gravity"] for state in states]), gravity)

    front, up, side = np.ascontiguousarray(gravity.T)
    strength = values[:, 4:5] - FLOOR_DBM
    tilt = np.arctan2(front, up)
    size = np.sqrt(front * front + up * up + side * side)
    body = np.column_stack([gravity, tilt, size, strength])
    heard = (values[:, 3:4] == np.array(antennas, np.float32)).astype(np.float32)
    jolt = np.abs(change[:, :1]) + np.abs(change[:, 1:2]) + np.abs(change[:, 2:])
    terms = np.hstack([np.ones_like(gap_s), jolt, body, body * body, heard, heard * strength])

    fade = np.repeat(np.exp(-gap_s / FADES_S), terms.shape[1], axis=1)
    missed = 1 - heard
    memory = lockstep.scan(
        np.array([state["memory"] for state in states]),
        np.hstack([missed, missed, fade]),
        np.hstack([missed * gap_s, heard * strength, *[terms] * len(FADES_S)]),
    )
    age_s, last_strength, faded = np.split(memory, [len(antennas), 2 * len(antennas)], axis=1)
    columns = [body, heard, gap_s, change, np.minimum(age_s, LONGEST_AGE_S)]
    columns.append(np.where(age_s < LONGEST_AGE_S, last_strength, 0))
    for sums in np.split(faded, len(FADES_S), axis=1):
        columns += _summarise(sums, body)
    ends = zip(*map(lockstep.last, (time_us, gravity, memory)), strict=True)
    return np.hstack(columns), [{"time_us": int(t), "gravity": g, "memory": m} for t, g, m in ends]


def _summarise(sums: FloatArray, body: FloatArray) -> list[FloatArray]:
    count, jolt, total, squares, by_antenna = np.split(
        sums, np.cumsum([1, 1, N_BODY, N_BODY]), axis=1
    )
    heard, strength = np.split(by_antenna, 2, axis=1)
    mean = total / count
    spread = np.sqrt(np.maximum(squares / count - mean * mean, 0))
    return [
        count,
        jolt,
        mean,
        body - mean,
        spread,
        heard / count,
        strength / (heard + QUIET_WEIGHT),
    ]


def _first_state(feed: Feed, n_antennas: int) -> State:
    n_terms = 2 + 2 * N_BODY + 2 * n_antennas
    memory = np.zeros(2 * n_antennas + len(FADES_S) * n_terms, np.float32)
    memory[:n_antennas] = LONGEST_AGE_S
    samples = feed.samples
    return {"time_us": int(samples.time_us[0]), "gravity": samples.values[0, :3], "memory": memory}
