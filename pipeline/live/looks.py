"""A few looks a second at an accelerometer, which is all that slow changes need.

A live batch is so short that plain Python gets through it sooner than NumPy does.
"""

from bisect import bisect_left

from pipeline.recording import US_PER_S, Samples

LOOK_EVERY_US = US_PER_S // 4

Vector = tuple[float, float, float]
Look = tuple[int, Vector]
"""A sample's time, and its acceleration in g."""


def tick_starts(times_us: list[int], tick_us: int) -> list[int]:
    """Return the row of the first sample in each tick that has one."""
    rows, row = [], 0
    while row < len(times_us):
        rows.append(row)
        row = bisect_left(times_us, (times_us[row] // tick_us + 1) * tick_us, row + 1)
    return rows


def looks_at(samples: Samples) -> list[Look]:
    """Return the first sample in each quarter of a second."""
    times_us, value = samples.time_us.tolist(), samples.values.item
    return [
        (times_us[row], (value(row, 0), value(row, 1), value(row, 2)))
        for row in tick_starts(times_us, LOOK_EVERY_US)
    ]


def after(looks: list[Look], looked_us: int | None) -> list[Look]:
    """Leave out the first look if the batch before had one in the same quarter of a second."""
    if (
        looks
        and looked_us is not None
        and looks[0][0] // LOOK_EVERY_US <= looked_us // LOOK_EVERY_US
    ):
        return looks[1:]
    return looks
