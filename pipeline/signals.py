"""The kinds of sensor. Each declares what it measures and how it behaves, here and nowhere else."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pipeline.phrases import gettext_noop as _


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
    """Empty if a sample is a whole frame: see pipeline.radar.frames."""
    max_silence_s: float
    """How long a decision holds without a new sample. After that the activity is unknown."""
    method: str
    """What is trained for it, unless someone chooses another method."""
    untrained: Mapping[str, str] = field(default_factory=dict, compare=False)
    """The method that fills each slot until a trained model takes its place."""
    checks: tuple[str, ...] = ("frozen", "dropouts")
    """What `pipeline.live.sensor_health` looks for, besides a wrong clock."""
    worn: bool = False
    """It speaks for its wearer. Any other is fixed in a room, and speaks for a sole occupant."""
    has_accelerometer: bool = False
    """Its first three columns are that."""
    comes_and_goes: bool = False
    """Whichever reader is near hears it, so it is often quiet, and may be heard twice at once."""
    sees_falls: bool = True
    streams: bool = True
    """Any other speaks only when something changes, and is joined with the rest of its room."""
    silent_after_s: int = 300
    """It is a fault if nothing is heard from it for this long."""
    stoop_s: int = 0
    """To it, bending to the floor looks like lying for up to this long."""

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]


RFID = Signal(
    "rfid",
    _("RFID tag"),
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
    method="rfid",
    untrained={"activity": "posture"},
    checks=("range", "frozen", "stuck_accelerometer", "antenna"),
    worn=True,
    has_accelerometer=True,
    comes_and_goes=True,
    sees_falls=False,
)

IMU = Signal(
    "imu",
    _("Wearable"),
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
    method="imu",
    untrained={"activity": "imu", "falls": "falls"},
    checks=("range", "frozen", "dropouts"),
    worn=True,
    has_accelerometer=True,
    stoop_s=4,
)

UWB = Signal("uwb", _("UWB radar"), (), max_silence_s=10, method="uwb")
FMCW = Signal("fmcw", _("mmWave radar"), (), max_silence_s=10, method="mmwave")
POINTS = Signal("points", _("mmWave point cloud"), (), max_silence_s=10, method="point-cloud")

STATE = Signal(
    "state",
    _("Room sensor"),
    (Column("state", "What it said: see pipeline.rooms.states", 0, 5, whole=True),),
    max_silence_s=30,
    method="whereabouts",
    checks=(),
    streams=False,
    # A battery device calls in at least once a day.
    silent_after_s=26 * 3600,
)

SIGNALS = {signal.name: signal for signal in (RFID, IMU, UWB, FMCW, POINTS, STATE)}
STREAMS = {name: signal for name, signal in SIGNALS.items() if signal.streams}
"""Models are trained for these."""
