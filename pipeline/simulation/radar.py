"""Simulated radar rooms: one resident for the demo, and clips of the two papers' classes."""

from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement

import numpy as np

from pipeline import activities as act
from pipeline.radar.frames import Frames
from pipeline.recording import FloatArray, IntArray, Recording, Samples, StrArray, to_us
from pipeline.signals import FMCW, UWB, Signal
from pipeline.simulation.bodies import STRENGTHS, Person, Spot, scatterers
from pipeline.simulation.echoes import FmcwRadar, UwbRadar

UWB_ACTIVITIES = (
    act.NO_ACTIVITY,
    act.WALKING,
    act.STAND_TO_SIT,
    act.SIT_TO_STAND,
    act.STAND_TO_LIE,
    act.LIE_TO_STAND,
)
ACTIONS = (act.BENDING, act.FALL, act.SQUATTING, act.STANDING, act.WALKING)
PAIRS = tuple(combinations_with_replacement(ACTIONS, 2))

RATE_HZ = {UWB: 25, FMCW: 10}
SPOTS = {
    act.LYING: Spot(-1.5, 3.2, 0),
    act.SITTING_ON_BED: Spot(-0.9, 2.9, np.pi / 2),
    act.SITTING_ON_CHAIR: Spot(1.4, 1.7, -0.6),
    act.STANDING: Spot(-0.3, 1.6, 0),
    act.WALKING: Spot(0.2, 2.4, 0.3),
    act.FALL: Spot(0.8, 3.4, -0.4),
}
FURNITURE = 8
INSTANT_S = 0.002
PIECE_FRAMES = 250

Radar = FmcwRadar | UwbRadar


def _furnished(
    radar: Radar, room: int, bodies: FloatArray, echoes: Sequence[float], rng: np.random.Generator
) -> Frames:
    """From ``bodies``, shape (2, n_frames, n_scatterers, 3): at each frame, and an instant on."""
    furnish = np.random.default_rng([room, 2])
    things = furnish.uniform((-2.5, 1.5, 0.2), (2.5, 4.5, 2), (FURNITURE, 3))
    things = np.broadcast_to(things, (*bodies.shape[:2], FURNITURE, 3))
    now, then = np.concatenate([bodies, things], axis=2)
    strengths = np.append(np.outer(echoes, STRENGTHS), furnish.uniform(1, 3, FURNITURE))
    return radar.frames(now, (then - now) / INSTANT_S, strengths, rng)


def _body(person: Person, activity: str, spot: Spot, since_s: FloatArray) -> FloatArray:
    both = scatterers(person, activity, spot, np.append(since_s, since_s + INSTANT_S))
    return both.reshape(2, len(since_s), -1, 3)


class RadarRoom:
    """One simulated resident in a bedroom, seen by a ``uwb`` or an ``fmcw`` radar."""

    def __init__(self, signal: Signal, seed: int) -> None:
        self.signal, self.seed = signal, seed
        self.rate_hz = RATE_HZ[signal]
        self.radar = UwbRadar() if signal == UWB else FmcwRadar(antennas=4, chirps=8)
        self.person = Person.seeded(seed)

    def samples(self, time_us: IntArray, activity: StrArray, since_s: FloatArray) -> Samples:
        """Return a frame for each time, given the activity then and how long it has lasted.

        The activities are those in `SPOTS`. Frames should come at `rate_hz`.
        """
        activity, since_s = np.asarray(activity), np.asarray(since_s, float)
        bodies = np.empty((2, len(time_us), len(STRENGTHS), 3))
        for name in np.unique(activity).tolist():
            own = activity == name
            bodies[:, own] = _body(self.person, name, SPOTS[name], since_s[own])
        rng = np.random.default_rng([self.seed, int(time_us[0]) % 2**63])
        pieces = np.array_split(bodies, -(-len(time_us) // PIECE_FRAMES), axis=1)
        frames = [_furnished(self.radar, self.seed, own, [self.person.echo], rng) for own in pieces]
        return Samples(np.asarray(time_us, np.int64), np.concatenate(frames))

    def recording(self, script: Sequence[tuple[str, float]]) -> Recording:
        """Return a labelled recording of each activity for its number of seconds, in turn."""
        counts = [round(seconds * self.rate_hz) for _, seconds in script]
        labels = np.repeat([activity for activity, _ in script], counts)
        since_s = np.concatenate([np.arange(count) for count in counts]) / self.rate_hz
        samples = self.samples(to_us(np.arange(len(labels)) / self.rate_hz), labels, since_s)
        return Recording(self.signal, samples, f"simulated room {self.seed}", labels)

    def lesson(self) -> Recording:
        """Return four minutes that show every activity, enough to train a default method."""
        rng = np.random.default_rng([self.seed, 3])
        names = [name for _ in range(3) for name in rng.permutation(list(SPOTS)).tolist()]
        return self.recording([(name, rng.uniform(10, 16)) for name in names])


def _clip(signal: Signal, frames: Frames, label: str, group: int, take: int) -> Recording:
    samples = Samples(to_us(np.arange(len(frames)) / RATE_HZ[signal]), frames)
    name = f"simulated/{label}/S{group}_{take}"
    return Recording(signal, samples, name, np.full(len(frames), label), f"S{group}")


def uwb_clips(people: int, takes: int, seed: int = 0) -> Iterator[Recording]:
    """Yield 4 s clips of `UWB_ACTIVITIES`, anywhere in a room that is furnished anew for each."""
    time_s = np.arange(4 * RATE_HZ[UWB]) / RATE_HZ[UWB]
    for number, take in np.ndindex(people, takes):
        own = 1000 * seed + number
        person, rng = Person.seeded(own), np.random.default_rng([own, take, 4])
        for activity in UWB_ACTIVITIES:
            spot = Spot(*rng.uniform((-1, 2, -np.pi), (1, 3.2, np.pi)).tolist())
            body = _body(person, activity, spot, time_s - rng.uniform(0.2, 0.8))
            frames = _furnished(UwbRadar(), own, body, [person.echo], rng)
            yield _clip(UWB, frames, activity, number, take)


def pair_clips(couples: int, takes: int, seed: int = 0) -> Iterator[Recording]:
    """Yield 5 s FMCW clips of `PAIRS`: two people side by side, about 45 degrees apart."""
    time_s = np.arange(5 * RATE_HZ[FMCW]) / RATE_HZ[FMCW]
    for number, take in np.ndindex(couples, takes):
        own = 1000 * seed + number
        people = [Person.seeded(2 * own), Person.seeded(2 * own + 1)]
        rng = np.random.default_rng([own, take, 5])
        for pair in PAIRS:
            bodies = []
            for person, action, side in zip(people, rng.permutation(pair), (-1, 1), strict=True):
                x_m, y_m, heading = rng.uniform((0.9, 2.5, -0.4), (1.3, 3, 0.4)).tolist()
                start_s = rng.uniform(0.2, 0.8) if action == act.FALL else -rng.uniform(0, 7)
                spot = Spot(side * x_m, y_m, heading)
                bodies.append(_body(person, str(action), spot, time_s - start_s))
            echoes = [person.echo for person in people]
            frames = _furnished(FmcwRadar(), own, np.concatenate(bodies, axis=2), echoes, rng)
            yield _clip(FMCW, frames, act.pair(*pair), number, take)
