"""``point-cloud``: activities and falls from the points that cheap TI boards send."""

import numpy as np

from pipeline.radar.frames import SNR, SPEED, Frames, Z
from pipeline.radar.mmwave import tracking
from pipeline.radar.recogniser import DefaultRecogniser
from pipeline.radar.windows import SPREAD, STAY_DOWN_S, FrontEnd, named, spread, stretches
from pipeline.recogniser import State
from pipeline.recording import BoolArray, FloatArray
from pipeline.signals import POINTS

MOVING, NEARING, LEAVING, FLOW, REPEATS = range(5)
TRACK = slice(5, 8)
FRESH = 8
FALLING_SHARE = 0.2
CALM_SHARE = 0.5
SETTLING_SHARE = 0.65
CALM_PACE_M_S = 0.2
RHYTHM_HZ = (0.5, 0.75, 1.0, 1.33, 1.75, 2.25)


class PointsFrontEnd(FrontEnd, frozen=True):
    hop_s = 0.2
    first_s = 0.2
    fall_leads_s = 0.6

    def reduce(self, frames: Frames, carry: State) -> tuple[FloatArray, State]:
        before = carry.get("before", np.full_like(frames[0], np.nan))
        places, track = tracking.follow(frames, self.frame_s, carry.get("track", []))
        points = np.nan_to_num(frames)
        speed, offsets = points[..., SPEED], frames[..., :3] - places[:, None]
        moves = speed != 0
        body = np.hypot(offsets[..., 0], offsets[..., 1]) < tracking.BODY_REACH_M
        fresh = ~np.isnan(frames[..., 0]) & ~tracking.clutter(frames, before)
        body &= fresh
        earlier = np.concatenate([np.nan_to_num(before)[None], points[:-1]])
        repeats = (points == earlier).all(axis=(1, 2)) & points.any(axis=(1, 2))
        columns = [moves.sum(1), (speed < 0).sum(1), (speed > 0).sum(1), speed.sum(1), repeats]
        columns += [np.nan_to_num(places), fresh.sum(1), body.sum(1), np.abs(speed).max(1)]
        offsets = np.nan_to_num(offsets)
        values = np.dstack([offsets[..., :2], points[..., [Z, SPEED, SNR]]])
        for chosen in (body, body & moves):
            columns += _moments(values, chosen)
        columns.append((body * speed * offsets[..., Z]).sum(1))
        return np.column_stack(columns), {"before": frames[-1], "track": track}

    def describe(self, rows: FloatArray) -> FloatArray:
        return np.concatenate([self._manner(rows), self._event(rows)])

    def names(self) -> list[str]:
        track = ["track_x", "track_y", "track_z"]
        columns = ["moving", "nearing", "leaving", "flow", *track, "fresh", "body", "fastest"]
        for points in ("body", "moving"):
            own = [f"{points}_{name}" for name in ("x", "y", "z", "speed", "snr")]
            columns += named(own, "centre", "width")
        rhythms = [f"{hertz}_hz" for hertz in RHYTHM_HZ]
        shares = ("share", "against_peak", "frames", "direction", "flow", "leaving")
        return [
            *named([*columns, "upward_flow"], *SPREAD, "smooth_deviation", "latest", *rhythms),
            "movement_length",
            "latest_against_peak",
            *(f"{part}_{own}" for part in ("whole", "before", "burst", "after") for own in shares),
            *named(track, "from_highest", "from_lowest", "from_first", "latest_reach"),
        ]

    def _manner(self, rows: FloatArray) -> FloatArray:
        """How the body is shaped and moves, and in what rhythm."""
        columns = np.delete(rows, REPEATS, axis=1)
        centred = columns - columns.mean(axis=0)
        # Tenths of a second, whatever the frame rate, average out the flicker of single points.
        smooth = stretches(centred, max(2, round(len(rows) * self.frame_s * 10)))
        turns = np.outer(RHYTHM_HZ, np.arange(len(smooth)) / 10)
        rhythm = np.abs(np.exp(2j * np.pi * turns) @ smooth) / len(smooth)
        latest = columns[-self._frames(1) :].mean(axis=0)
        parts = [spread(columns), smooth.std(axis=0), latest, rhythm]
        return np.concatenate([part.ravel() for part in parts])

    def _event(self, rows: FloatArray) -> FloatArray:
        """The busiest second against what followed, in shares: people differ in their echo."""
        moving, (start, stop) = rows[:, MOVING], self._busiest(rows)
        before, burst, after = np.split(rows, [start, stop])
        total, peak = moving.sum() + 1, burst[:, MOVING].mean() + 0.1
        ages_s = np.arange(len(rows))[::-1] * self.frame_s
        mean_age_s = (moving * ages_s).sum() / total
        features = [
            np.sqrt((moving * (ages_s - mean_age_s) ** 2).sum() / total),
            moving[start - stop :].mean() / peak,
        ]
        for part in (rows, before, burst, after):
            moved, nearing, leaving, flow = part[:, :REPEATS].sum(axis=0)
            count = max(len(part), 1)
            features += [moved / total, moved / count / peak, (part[:, MOVING] > 0).sum() / count]
            features += [(leaving - nearing) / (moved + 1), flow / (moved + 1), leaving / total]
        # Boards are mounted every way up, so a drop may show on any axis.
        path = rows[int((moving > 0).argmax()) :, TRACK]
        shifts = [path[-1] - path.max(axis=0), path[-1] - path.min(axis=0), path[-1] - path[0]]
        return np.concatenate([features, *shifts, np.ptp(rows[start - stop :, TRACK], axis=0)])

    def _busiest(self, rows: FloatArray) -> tuple[int, int]:
        second = min(self._frames(1), len(rows))
        start = int(np.convolve(rows[:, MOVING], np.ones(second), "valid").argmax())
        return start, start + second

    def stays_down(self, rows: FloatArray) -> bool:
        """The busiest second is well past, little has moved since, and nobody is walking."""
        start, stop = self._busiest(rows)
        since_s = (len(rows) - (start + stop) / 2) * self.frame_s
        lately, now = (rows[-self._frames(seconds) :] for seconds in (STAY_DOWN_S, 1))
        pace_m_s = np.abs(now[:, FLOW] / np.maximum(now[:, MOVING], 1)).mean()
        busy = rows[start:stop, FRESH].mean()
        # Calm must have begun two seconds ago, not only be true of their mean.
        earlier = lately[: len(now), FRESH].mean()
        calm = lately[:, FRESH].mean() <= CALM_SHARE * busy and earlier <= SETTLING_SHARE * busy
        # A falling body moves as a whole, which a few stray moving points do not show.
        whole = rows[start:stop, MOVING].mean() >= FALLING_SHARE * busy
        return bool(since_s >= STAY_DOWN_S and whole and calm and pace_m_s < CALM_PACE_M_S)

    def _frames(self, seconds: float) -> int:
        return max(1, round(seconds / self.frame_s))

    def is_frozen(self, rows: FloatArray) -> bool:
        return len(rows) > 10 and bool(rows[:, REPEATS].all())

    def is_empty(self, rows: FloatArray) -> bool:
        return not rows[:, MOVING].any() and rows[:, FRESH].mean() < 1


def _moments(values: FloatArray, chosen: BoolArray) -> list[FloatArray]:
    weights = (chosen / np.maximum(chosen.sum(axis=1, keepdims=True), 1))[..., None]
    means = (weights * values).sum(axis=1)
    return [means, np.sqrt((weights * (values - means[:, None]) ** 2).sum(axis=1))]


class PointCloud(DefaultRecogniser):
    signals = (POINTS,)
    front_end = PointsFrontEnd
