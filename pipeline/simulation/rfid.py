"""A simulated RFID tag on the chest, with antennas over the bed, bedside, chair and door."""

import numpy as np

from pipeline.activities import FALL, LYING, SITTING_ON_BED, SITTING_ON_CHAIR, STANDING, WALKING
from pipeline.recording import FloatArray, IntArray, Samples, StrArray

# The trunk's lean backward in degrees, the noise in g, each antenna's share of reads, and the RSSI.
LOOKS = {
    LYING: (82, 0.02, (0.85, 0.15, 0, 0), -56),
    SITTING_ON_BED: (14, 0.03, (0.25, 0.7, 0, 0.05), -58),
    SITTING_ON_CHAIR: (30, 0.03, (0, 0.05, 0.9, 0.05), -54),
    STANDING: (2, 0.04, (0, 0.15, 0.15, 0.7), -62),
    WALKING: (4, 0.1, (0, 0.15, 0.15, 0.7), -64),
    FALL: (85, 0.02, (0, 0.3, 0, 0.7), -69),
}


def rfid_samples(
    time_us: IntArray, activity: StrArray, since_s: FloatArray, rng: np.random.Generator
) -> Samples:
    """Return a reading at each time, given the true activity then."""
    values = np.empty((len(time_us), 7), np.float32)
    for kind in np.unique(activity):
        rows = np.flatnonzero(activity == kind)
        lean_deg, noise_g, shares, rssi_dbm = LOOKS[kind]
        lean = np.radians(lean_deg)
        values[rows, :3] = rng.normal([np.sin(lean), np.cos(lean), 0], noise_g, (len(rows), 3))
        values[rows, 3] = rng.choice(4, len(rows), p=shares) + 1
        values[rows, 4] = np.round(2 * rng.normal(rssi_dbm, 1.5, len(rows))) / 2
    values[:, 5] = rng.uniform(0, 2 * np.pi, len(values))
    values[:, 6] = 920.25 + rng.integers(0, 12, len(values)) / 2
    return Samples(time_us, values)
