"""Simulated RFID recordings, as objects and as files, and small models trained on them."""

from functools import cache

import numpy as np

from pipeline import bundles
from pipeline.simulation.actors import record

CODES = {"sitting_on_bed": 1, "sitting_on_chair": 2, "lying": 3, "walking": 4}
ROUND = [
    ("lying", 30),
    ("sitting_on_bed", 15),
    ("walking", 15),
    ("sitting_on_chair", 30),
    ("walking", 15),
    ("sitting_on_bed", 10),
]


def trial(seed, rounds=1):
    """Return a recording with one bed exit and one chair exit in each round."""
    return record("rfid", ROUND * rounds, seed=seed)


@cache
def bundle(method="rfid", **options):
    return bundles.train(method, [trial(seed) for seed in range(3)], options, simulated=True)


def model(method="rfid", **options):
    return bundle(method, **options).models[""]


def write_trial(path, recording):
    rows = zip(recording.time_s, recording.samples.values, recording.labels, strict=True)
    lines = (",".join(map(str, [time_s, *values, CODES[name]])) for time_s, values, name in rows)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n")
    return path


def assert_same(decisions, expected):
    for column in ("time_us", "activity", "confidence", "abnormal"):
        np.testing.assert_array_equal(getattr(decisions, column), getattr(expected, column))
