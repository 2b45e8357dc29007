"""Where a radar's antennas are, in steps of half a wavelength."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pipeline.radar.frames import Frames


@dataclass(frozen=True)
class Antennas:
    row: list[int]
    """The antennas of the level row, from left to right."""
    below: list[int]
    above: list[int]
    """Each of these stands over the one in the same place of ``below``; none on a flat array."""

    @classmethod
    def usual(cls, count: int) -> Self:
        """Return the layout of the common boards with ``count`` antennas."""
        if count == 3:  # Infineon's L, with the third antenna at the corner.
            return cls([2, 0], [2], [1])
        if count == 12:  # TI's three transmitters, the last raised over the middle of the row.
            return cls(list(range(8)), [2, 3, 4, 5], [8, 9, 10, 11])
        return cls(list(range(count)), [], [])

    def beams(self, values: Frames, count: int, axis: int) -> Frames:
        """Steer the row, along ``axis``, to ``count`` even steps of sin(azimuth) from -1."""
        row = np.take(values, self.row, axis)
        steps = max(1, -(-len(self.row) // count))
        spectrum = np.fft.fftshift(np.fft.fft(row, count * steps, axis), axis)
        beams: Frames = np.take(spectrum, np.arange(count) * steps, axis)
        return beams

    def stacked_beams(self, values: Frames, count: int, axis: int) -> tuple[Frames, Frames]:
        """Return the `beams` of the raised antennas, and of those below them."""
        above, below = (Antennas(row, [], []) for row in (self.above, self.below))
        return above.beams(values, count, axis), below.beams(values, count, axis)

    def rise(self, values: Frames, axis: int) -> Frames:
        """Return a product along ``axis`` whose phase is pi sin(elevation); 0 on a flat array."""
        above, below = (np.take(values, np.array(k, int), axis) for k in (self.above, self.below))
        rise: Frames = (above * below.conj()).sum(axis)
        return rise
