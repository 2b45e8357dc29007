"""What each kind of sensor measures: its columns, their units and their possible values."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Column:
    name: str
    meaning: str
    low: float
    high: float
    whole: bool = False
    optional: bool = False
    """A sensor may lack this column altogether; it is then NaN throughout."""

    def first_impossible(self, values: NDArray[np.floating]) -> int | None:
        """Return the index of the first value that no working sensor reports, NaN included."""
        possible = (values >= self.low) & (values <= self.high)
        if self.whole:
            possible &= values == np.round(values)
        return None if possible.all() else int(possible.argmin())

    def refusal(self, value: float) -> str:
        kind = "a whole number" if self.whole else "a number"
        return f"{self.name} is {value:g}, but must be {kind} from {self.low:g} to {self.high:g}"


@dataclass(frozen=True)
class Signal:
    name: str
    title: str
    columns: tuple[Column, ...]
    max_silence_s: float
    """How long a decision holds without a new sample. After that the activity is unknown."""

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def has_accelerometer(self) -> bool:
        return self.names[:3] == ["ax_g", "ay_g", "az_g"]


RFID = Signal(
    "rfid",
    "RFID tag",
    (
        Column("ax_g", "Acceleration out of the chest, in g, gravity included", -8, 8),
        Column("ay_g", "Acceleration towards the head, in g: about 1 when upright", -8, 8),
        Column("az_g", "Acceleration from side to side, in g", -8, 8),
        Column("antenna", "Number of the room's antenna that read the tag", 1, 32, whole=True),
        Column("rssi_dbm", "Received signal strength, in dBm", -120, 0),
        Column("phase_rad", "Phase of the reply, in radians", -6.3, 6.3),
        Column("frequency_mhz", "The reader's channel, in MHz", 840, 960),
    ),
    max_silence_s=30,
)

IMU = Signal(
    "imu",
    "Wearable",
    (
        *(
            Column(f"a{axis}_g", f"Acceleration along {axis}, in g, gravity included", -400, 400)
            for axis in "xyz"
        ),
        *(
            Column(f"g{axis}_rad_s", f"Turning about {axis}, in rad/s", -100, 100, optional=True)
            for axis in "xyz"
        ),
    ),
    max_silence_s=10,
)

# A radar's sample is a whole frame, not a row of columns: see pipeline.radar.frames.
UWB = Signal("uwb", "UWB radar", (), max_silence_s=10)
FMCW = Signal("fmcw", "mmWave radar", (), max_silence_s=10)
POINTS = Signal("points", "mmWave point cloud", (), max_silence_s=10)

SIGNALS = {signal.name: signal for signal in (RFID, IMU, UWB, FMCW, POINTS)}
