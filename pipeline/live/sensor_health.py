"""Tell from a sensor's own data that it is unwell.

Healthy data costs a few comparisons a batch and leaves the state unchanged, so that there is
nothing to store.
"""

import zlib
from typing import Literal

import msgspec
import numpy as np

from pipeline.activities import NOBODY, ON_FEET
from pipeline.phrases import Phrase, say
from pipeline.radar.frames import SPEED
from pipeline.recording import US_PER_S, Samples
from pipeline.signals import POINTS, RFID, Signal

FROZEN, OUT_OF_RANGE = SET_ASIDE = ("frozen", "out_of_range")
FLAPPING, DROPOUTS, WRONG_CLOCK, WEAK = "flapping", "dropouts", "wrong_clock", "weak_antenna"
UNCHANGING = "unchanging"

# Noise never repeats. A coarse sensor on a still sleeper does, so it gets far longer.
FROZEN_S, STATIC_POINTS_S, COARSE_S = 60, 600, 2 * 3600
ON_FEET_S, AT_REST_S, RESTARTS_AFTER_S = 3600, 12 * 3600, 600
LEAST_SAMPLES = 20
LEAST_G, MOST_G, OUT_OF_RANGE_S = 0.3, 3.0, 10
WEAK_DBM, STRONG_DBM, WEAK_S = -75, -72, 300
AHEAD_S, BEHIND_S, SKEWED_S = 5, 30, 120
STEADY_S, SET_BACK_S = 3, 10
RSSI, PHASE = RFID.names.index("rssi_dbm"), RFID.names.index("phase_rad")
# So many events of one kind within so many seconds. It ends after as long without one.
FLAPS = {FLAPPING: (4, 60), DROPOUTS: (4, 300)}


class Stretch(msgspec.Struct):
    since_us: int
    mark: float = 0
    count: int = 0


class Vitals(msgspec.Struct, omit_defaults=True):
    problems: dict[str, Phrase] = {}
    """Each kind that holds now, with its reason."""
    stretches: dict[str, Stretch] = {}
    events: dict[str, list[int]] = {}

    def check(self, signal: Signal, samples: Samples, received_us: int, last_us: int | None) -> str:
        """Look at a sensor's newest batch. Return why it must be set aside, or nothing."""
        first_us, end_us = samples.time_us.item(0), samples.time_us.item(-1)
        if "range" in signal.checks:
            self._check_range(samples)
        if "frozen" in signal.checks:
            self._check_frozen(signal, samples)
        self._check_clock((end_us - received_us) / US_PER_S, received_us)
        if "antenna" in signal.checks:
            self._check_antenna(samples)
        was_silent = last_us and first_us - last_us > signal.max_silence_s * US_PER_S
        if "dropouts" in signal.checks and last_us and was_silent:
            self.count(DROPOUTS, "often_silent", last_us)
        if self.events:
            self._forget(end_us)
        return next((k for k in SET_ASIDE if k in self.problems), "") if self.problems else ""

    def check_decisions(self, samples: Samples, received_us: int) -> str:
        """The same, for a device that sends only its decisions."""
        end_us, said = int(samples.time_us[-1]), set(samples.values[:, 0])
        self._check_unchanging(samples)
        stuck = len(said) == 1 and said <= ON_FEET
        lasted_s = self._lasted_s(
            FROZEN, samples, zlib.crc32(min(said).encode()) if stuck else None
        )
        self._set(FROZEN, lasted_s >= ON_FEET_S and say("always_up"))
        self.problems.pop(OUT_OF_RANGE, None)
        self._check_clock((end_us - received_us) / US_PER_S, received_us)
        if self.events:
            self._forget(end_us)
        return FROZEN if FROZEN in self.problems else ""

    def _check_unchanging(self, samples: Samples) -> None:
        """Someone may really lie all day, so this asks for a look, and sets nothing aside."""
        said = {(activity, float(confidence)) for activity, confidence in samples.values[:, :2]}
        mark = zlib.crc32(repr(said).encode()) if len(said) == 1 else -1
        stretch, end_us = self.stretches.get(UNCHANGING), int(samples.time_us[-1])
        lasted_s = (end_us - stretch.since_us) / US_PER_S if stretch else RESTARTS_AFTER_S
        same = stretch and stretch.mark == mark != -1 and min(said)[0] not in NOBODY
        # Not at every change, or a healthy device's state would be stored with every batch.
        if not same and not 0 <= lasted_s < RESTARTS_AFTER_S:
            self.stretches[UNCHANGING] = Stretch(end_us, mark)
        reason = say("unchanging", hours=AT_REST_S // 3600)
        self._set(UNCHANGING, bool(same) and lasted_s >= AT_REST_S and reason)

    def check_late(self, end_us: int, received_us: int) -> None:
        """Look at a batch that is older than the newest. A stream of them is a clock set back."""
        skew_s, stretch = (end_us - received_us) / US_PER_S, self.stretches.get(WRONG_CLOCK)
        if not stretch or abs(skew_s - stretch.mark) > STEADY_S:
            self.stretches[WRONG_CLOCK] = Stretch(received_us, skew_s)
        elif received_us - stretch.since_us >= SET_BACK_S * US_PER_S:
            self._set(WRONG_CLOCK, say("clock_back", seconds=round(-skew_s)))

    def count(self, kind: str, code: str, at_us: int) -> None:
        """Note an event of which a few in a row are more than a person or a link would cause."""
        most, within_s = FLAPS[kind]
        times = self.events.setdefault(f"{kind}:{code}", [])
        if at_us not in times:
            times[:] = [*(t for t in times if at_us - t <= within_s * US_PER_S), at_us][-most:]
            if len(times) == most:
                self.problems.setdefault(kind, say(code, times=most, minutes=within_s // 60))

    def bad_since_us(self, kind: str) -> int:
        """Return when the data began that is now set aside as ``kind``."""
        return (self.stretches.get(kind) or self.stretches["accelerometer"]).since_us

    def _forget(self, now_us: int) -> None:
        for kind, (_, within_s) in FLAPS.items():
            own = [name for name in self.events if name.startswith(kind)]
            if all(now_us - self.events[name][-1] > within_s * US_PER_S for name in own):
                self.problems.pop(kind, None)
                for name in own:
                    del self.events[name]

    def _lasted_s(self, name: str, samples: Samples, mark: float | None) -> float:
        """Return how long ``mark`` has held, over enough samples. None means that nothing holds."""
        if mark is None:
            self.stretches.pop(name, None)
            return 0
        stretch = self.stretches.get(name)
        if not stretch or stretch.mark != mark:
            stretch = self.stretches[name] = Stretch(int(samples.time_us[0]), mark)
        stretch.count = min(stretch.count + len(samples), LEAST_SAMPLES)
        enough = stretch.count == LEAST_SAMPLES
        return enough * (int(samples.time_us[-1]) - stretch.since_us) / US_PER_S

    def _set(self, kind: str, reason: Phrase | Literal[False]) -> None:
        if reason:
            self.problems.setdefault(kind, reason)
        else:
            self.problems.pop(kind, None)

    def _check_range(self, samples: Samples) -> None:
        size_g = _size_g(samples)
        wrong = not LEAST_G <= size_g <= MOST_G
        if wrong:
            sizes_g = np.linalg.norm(samples.values[:, :3], axis=1)
            wrong = bool(((sizes_g < LEAST_G) | (sizes_g > MOST_G)).all())
        lasted_s = self._lasted_s(OUT_OF_RANGE, samples, 0 if wrong else None)
        reason = lasted_s >= OUT_OF_RANGE_S and say("out_of_range", size_g=round(size_g, 1))
        self._set(OUT_OF_RANGE, reason)

    def _check_frozen(self, signal: Signal, samples: Samples) -> None:
        values, frozen_s = samples.values, 0.0
        lasted_s = self._lasted_s(FROZEN, samples, _repeated(values))
        if lasted_s >= FROZEN_S and lasted_s >= _may_repeat_s(signal, samples):
            frozen_s = lasted_s
        if "stuck_accelerometer" in signal.checks:
            lasted_s = self._lasted_s("accelerometer", samples, _repeated(values[:, :3]))
            frozen_s = lasted_s if lasted_s >= COARSE_S else frozen_s
        self._set(FROZEN, frozen_s > 0 and say("frozen", minutes=round(frozen_s / 60)))

    def _check_clock(self, skew_s: float, received_us: int) -> None:
        slack = 0.5 if WRONG_CLOCK in self.problems else 1
        if -BEHIND_S * slack <= skew_s <= AHEAD_S * slack:
            self.stretches.pop(WRONG_CLOCK, None)
            self.problems.pop(WRONG_CLOCK, None)
            return
        # A backlog catches up, while a wrong clock stays as wrong.
        stretch = self.stretches.get(WRONG_CLOCK)
        if not stretch or abs(skew_s - stretch.mark) > 10:
            self.stretches[WRONG_CLOCK] = Stretch(received_us, skew_s)
        elif received_us - stretch.since_us >= SKEWED_S * US_PER_S:
            way = "clock_fast" if skew_s > 0 else "clock_slow"
            self._set(WRONG_CLOCK, say(way, seconds=round(abs(skew_s))))

    def _check_antenna(self, samples: Samples) -> None:
        limit_dbm = STRONG_DBM if WEAK in self.problems else WEAK_DBM
        values = samples.values
        weak = values.item(0, RSSI) < limit_dbm and values[:, RSSI].max() < limit_dbm
        lasted_s = self._lasted_s(WEAK, samples, 0 if weak else None)
        reason = lasted_s >= WEAK_S and say(WEAK, dbm=WEAK_DBM, minutes=WEAK_S // 60)
        self._set(WEAK, reason)


def _size_g(samples: Samples) -> float:
    x, y, z = samples.values[-1, :3].tolist()
    return float((x * x + y * y + z * z) ** 0.5)


def _repeated(values: np.ndarray) -> int | None:
    """Return a digest of the one reading that ``values`` repeats, if it does."""
    first = values[0].tobytes()
    same = first == values[-1].tobytes() and values.tobytes() == first * len(values)
    return zlib.crc32(first) if same else None


def _may_repeat_s(signal: Signal, samples: Samples) -> float:
    """Return how long a working sensor might go on giving this very reading."""
    reading = np.nan_to_num(samples.values[-1])
    if signal is POINTS:
        # An empty room has no points, hour after hour.
        moving = reading.reshape(-1, 5)[:, SPEED].any()
        return FROZEN_S if moving else STATIC_POINTS_S if reading.any() else np.inf
    if not signal.has_accelerometer:
        return FROZEN_S
    has_noise = reading[PHASE] if signal is RFID else reading[3:].any()
    return FROZEN_S if has_noise or abs(_size_g(samples) - 1) > 0.3 else COARSE_S
