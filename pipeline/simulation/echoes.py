"""What simulated radars receive from point scatterers. There is no shadowing and no multipath."""

from dataclasses import dataclass

import numpy as np

from pipeline.radar.frames import Frames
from pipeline.radar.mmwave.antennas import Antennas
from pipeline.radar.mmwave.front_end import Scales
from pipeline.recording import FloatArray


def _noise(rng: np.random.Generator, shape: tuple[int, ...], level: float) -> Frames:
    return level * rng.standard_normal((*shape, 2), np.float32).view(np.complex64)[..., 0]


def _turned(turns: FloatArray) -> Frames:
    angles = (2 * np.pi * (turns % 1)).astype(np.float32)
    phasors: Frames = np.cos(angles) + 1j * np.sin(angles)
    return phasors


@dataclass(frozen=True)
class FmcwRadar:
    """A 60 GHz radar on the wall, with antennas as in `Antennas.usual`."""

    antennas: int = 12
    chirps: int = 16
    samples: int = 32
    range_bin_m: float = 0.18
    chirp_s: float = 625e-6
    wavelength_m: float = 0.005
    height_m: float = 1.8
    noise: float = 0.02

    @property
    def scales(self) -> Scales:
        return Scales(self.range_bin_m, self.wavelength_m / (2 * self.chirp_s * self.chirps))

    def frames(
        self,
        places: FloatArray,
        velocities: FloatArray,
        strengths: FloatArray,
        rng: np.random.Generator,
    ) -> Frames:
        """From places and velocities of shape (n_frames, n_scatterers, 3)."""
        offsets = places - [0, 0, self.height_m]
        distance = np.linalg.norm(offsets, axis=-1)
        towards = offsets / distance[..., None]
        speed = (velocities * towards).sum(axis=-1)
        layout, steps = Antennas.usual(self.antennas), np.zeros((self.antennas, 3))
        steps[layout.row, 0] = np.arange(len(layout.row))
        steps[layout.above] = steps[layout.below] + [0, 0, 1]
        by_antenna = _turned(towards @ steps.T / 2) * (strengths / distance**2)[..., None]
        travelled = distance[..., None] + speed[..., None] * self.chirp_s * np.arange(self.chirps)
        by_chirp = _turned(2 * travelled / self.wavelength_m)
        ramp = np.arange(self.samples) / self.samples
        by_sample = _turned(distance[..., None] / self.range_bin_m * ramp)
        slow = by_antenna.astype(np.complex64)[..., None] * by_chirp[:, :, None]
        frames = slow.reshape(*distance.shape, -1).transpose(0, 2, 1) @ by_sample
        shape = (len(places), self.antennas, self.chirps, self.samples)
        noisy: Frames = frames.reshape(shape) + _noise(rng, shape, self.noise)
        return noisy


@dataclass(frozen=True)
class UwbRadar:
    """One 4 GHz sender and three receivers high on the wall, which share no clock."""

    taps: int = 48
    tap_m: float = 0.3
    wavelength_m: float = 0.075
    sender: tuple[float, float, float] = (0, 0, 2.3)
    receivers: tuple[tuple[float, float, float], ...] = ((-1.5, 0, 2.3), (1.5, 0, 2.3), (0, 0, 0.8))
    noise: float = 0.001

    def frames(
        self,
        places: FloatArray,
        velocities: FloatArray,
        strengths: FloatArray,
        rng: np.random.Generator,
    ) -> Frames:
        receivers = np.array(self.receivers)
        out = np.linalg.norm(places - self.sender, axis=-1)[:, None]
        back = np.linalg.norm(places[:, None] - receivers[:, None], axis=-1)
        direct = np.linalg.norm(receivers - self.sender, axis=-1)[:, None]
        # The first path comes straight from the sender; every echo is later and weaker.
        first = np.zeros((*back.shape[:2], 1))
        extra_m = np.concatenate([first, out + back - direct], axis=-1)
        heights = np.concatenate([first + 1, 0.4 * strengths / (out * back)], axis=-1)
        arrival = rng.uniform(6, 9, first.shape) + extra_m / self.tap_m
        echoes = heights * _turned(rng.random(first.shape) - extra_m / self.wavelength_m)
        late = (np.arange(self.taps) - arrival[..., None]).astype(np.float32)
        pulses = np.exp(-np.minimum((late / 1.6) ** 2, 30))
        frames = (echoes.astype(np.complex64)[..., None] * pulses).sum(axis=2)
        noisy: Frames = frames + _noise(rng, frames.shape, self.noise)
        return noisy
