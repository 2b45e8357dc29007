"""Find the person among a cheap radar's points: drop the clutter, and follow what moves."""

from math import dist, exp

import numpy as np

from pipeline.radar.frames import SPEED, Frames
from pipeline.recording import BoolArray, FloatArray

SAME_PLACE_M = 0.05
BODY_REACH_M = 1.0
FOLLOW_S = 0.3
# Movement only outside the body's reach for this long is someone else, or a lost track.
LOST_S = 0.6


def clutter(frames: Frames, before: Frames) -> BoolArray:
    """Mark the points that are still, and where a still point was in the frame before."""
    both = np.concatenate([before[None], frames])
    still = np.where((both[..., SPEED] == 0)[..., None], both[..., :3], np.nan)
    used = int(np.flatnonzero(~np.isnan(still[..., 0]).all(axis=0)).max(initial=0)) + 1
    near = np.ones((len(frames), used, used), bool)
    for axis in range(3):
        near &= np.abs(still[1:, :used, None, axis] - still[:-1, None, :used, axis]) < SAME_PLACE_M
    marked = np.zeros(frames.shape[:2], bool)
    marked[:, :used] = near.any(axis=2)
    return marked


def follow(frames: Frames, frame_s: float, track: list[float]) -> tuple[FloatArray, list[float]]:
    """Return the person's place at each frame, shape (n_frames, 3), NaN until someone moves.

    ``track`` is x, y, z and the seconds for which it has missed; it is empty at first.
    """
    pull = 1 - exp(-frame_s / FOLLOW_S)
    moves = np.abs(frames[..., SPEED]) > 0
    places = np.full((len(frames), 3), np.nan, np.float32)
    for index, frame in enumerate(frames):
        if points := frame[moves[index], :3].tolist():
            near = [p for p in points if track and dist(p[:2], track[:2]) < BODY_REACH_M]
            if near:
                middle = _median(near)
                track = [*(a + pull * (b - a) for a, b in zip(track, middle, strict=False)), 0]
            elif track and track[3] < LOST_S:
                track = [*track[:3], track[3] + frame_s]
            else:
                track = [*_median(points), 0]
        if track:
            places[index] = track[:3]
    return places, track


def _median(points: list[list[float]]) -> list[float]:
    """Ghosts from the walls and floor lie far off, and would drag a mean."""
    ordered = [sorted(axis) for axis in zip(*points, strict=True)]
    return [(axis[len(axis) // 2] + axis[(len(axis) - 1) // 2]) / 2 for axis in ordered]
