"""Whereabouts in real homes with their mats taken away, and in homes that kept no diary.

    python benchmarks/rooms.py FOLDER

FOLDER holds a folder for each home, in the format events-csv.
"""

import sys
from itertools import groupby, pairwise
from pathlib import Path

import numpy as np

from pipeline.evaluation.nights import score_nights
from pipeline.formats.events_csv import read_home, read_truth
from pipeline.rooms.durations import HOUR, MINUTE
from pipeline.rooms.recorded import follow

DAY = 24 * HOUR
LEAST_EVENTS = 10


def without_mats(path: Path) -> None:
    devices, events = read_home(path)
    verdicts = follow([device for device in devices if device.kind != "bed"], events)
    print(path.parent.name, score_nights(verdicts, read_truth(path), events[0].time_us))


def nights(path: Path) -> dict[str, float]:
    """Describe the days, from noon to noon, on which the sensors worked before and after 0:00."""
    devices, events = read_home(path)
    changes = [next(same) for _, same in groupby(follow(devices, events), lambda v: v.where)]
    times_us = np.array([verdict.time_us for verdict in changes])
    said = np.array(["unknown", *(verdict.where for verdict in changes)])
    heard_us = np.array([event.time_us for event in events])
    midnights_us = np.arange(heard_us[0] // DAY + 1, heard_us[-1] // DAY + 1) * DAY

    def count(moments_us: np.ndarray, from_h: int, to_h: int) -> np.ndarray:
        first, stop = (np.searchsorted(moments_us, midnights_us + h * HOUR) for h in (from_h, to_h))
        return np.asarray(stop - first)

    def hours_in_bed(from_h: int, to_h: int) -> np.ndarray:
        minutes_us = midnights_us[:, None] + np.arange(from_h * HOUR, to_h * HOUR, MINUTE)
        return np.asarray(
            (said[np.searchsorted(times_us, minutes_us, "right")] == "in_bed").sum(1) / 60
        )

    worked = np.minimum(count(heard_us, -12, 0), count(heard_us, 0, 12)) >= LEAST_EVENTS
    midnights_us = midnights_us[worked]
    exits_us = np.array([now.time_us for was, now in pairwise(changes) if was.where == "in_bed"])
    long_us = np.array(
        [
            was.time_us
            for was, now in pairwise(changes)
            if was.where == "in_bathroom" and now.time_us - was.time_us > 30 * MINUTE
        ]
    )
    return {
        "nights": len(midnights_us),
        "hours in bed, 22:00-8:00": hours_in_bed(-2, 8).mean(),
        "share of nights under 3 h": (hours_in_bed(-2, 8) < 3).mean(),
        "hours in bed, 12:00-19:00": hours_in_bed(-12, -5).mean(),
        "exits, 0:00-6:00": count(exits_us, 0, 6).mean(),
        "half-hour stays a fortnight": 14 * count(long_us, -12, 12).mean(),
    }


if __name__ == "__main__":
    homes = {}
    for path in sorted(Path(sys.argv[1]).glob("*/events.csv")):
        if path.with_name("truth.csv").exists():
            without_mats(path)
        else:
            homes[path.parent.name] = nights(path)
    for figure in next(iter(homes.values()), []):
        values = [home[figure] for home in homes.values()]
        low, middle, high = np.percentile(values, [0, 50, 100])
        print(f"{figure:28} median {middle:.2f}, from {low:.2f} to {high:.2f}")
    unseen = [name for name, home in homes.items() if home["share of nights under 3 h"] > 0.5]
    print(f"Under 3 h in bed on most nights: {', '.join(unseen)}")
