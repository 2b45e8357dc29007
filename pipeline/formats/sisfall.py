"""SisFall: acted falls and daily activities, from the waist (Sucerquia, Lopez, Vargas-Bonilla).

A row is nine raw counts at 200 Hz: an accelerometer, a gyroscope and a second accelerometer
of smaller range, which is not used. A label covers a whole trial.
"""

import re
from pathlib import Path

import numpy as np

from pipeline.activities import FALL, NO_FALL
from pipeline.formats import Reader
from pipeline.formats.imu_files import imu_samples, read_numbers
from pipeline.recording import Recording
from pipeline.signals import IMU

RATE_HZ = 200
G_PER_COUNT = 1 / 256
RAD_S_PER_COUNT = np.radians(4000 / 65536)
NAME = re.compile(r"([DF])\d\d_(S[AE]\d\d)_R\d\d", re.IGNORECASE)
PERSON = re.compile(r"S[AE]\d\d", re.IGNORECASE)


class SisFall(Reader):
    file_name = NAME.pattern
    looks_for = "SisFall trial (a file named like F01_SA01_R01.txt)"

    def read(self, path: Path, *, labels: bool) -> Recording:
        counts = read_numbers(path, 6)
        time_s = np.arange(len(counts)) / RATE_HZ
        samples = imu_samples(
            path, time_s, counts[:, :3] * G_PER_COUNT, counts[:, 3:] * RAD_S_PER_COUNT
        )
        name, folder = NAME.match(path.name), path.absolute().parent.name
        # Some files are named after the wrong person, so the folder comes first.
        person = folder if PERSON.fullmatch(folder) else name[2] if name else ""
        given = None
        if labels and name:
            given = np.full(len(counts), FALL if name[1].upper() == "F" else NO_FALL)
        return Recording(IMU, samples, str(path), labels=given, group=person.upper())
