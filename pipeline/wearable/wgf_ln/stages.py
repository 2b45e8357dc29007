"""The stages between a window and the network, each of which can be left out."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

import msgspec
import numpy as np

from pipeline.options import Seed
from pipeline.recogniser import Progress
from pipeline.recording import BoolArray, FloatArray, IntArray
from pipeline.wearable.examples import Examples
from pipeline.wearable.wgf_ln import bd_geo, cleaning, optimisers, scattering

COPIES = 4
WITHOUT_GYROSCOPE = 0.25
# Keeps whitening from magnifying directions that hold only noise.
SHRINKAGE = 0.1


class Settings(msgspec.Struct, frozen=True):
    miba: bool = True
    binning: cleaning.Binning = "mode"
    ecd: bool = True
    scattering: bool = True
    selection: Literal[optimisers.Name, "random", "all"] = "bd-geo"
    scatter_matrix: bool = True
    filters: Literal["lego", "plain"] = "lego"
    loss: Literal["local", "global"] = "local"
    steps: Annotated[int, msgspec.Meta(ge=10, le=100_000)] | None = None
    seed: Seed = 0


@dataclass(frozen=True)
class Stages:
    settings: Settings
    centres: list[FloatArray]
    """Of each channel's intervals."""
    chosen: IntArray
    mean: FloatArray
    whitening: FloatArray
    has_gyroscope: bool

    @classmethod
    def begun(cls, values: FloatArray, settings: Settings) -> Self:
        """Return stages that can give `features`, fitted to some windows."""
        sample = np.nan_to_num(values[:: 1 + len(values) // 4000])
        centres = [cleaning.interval_centres(sample[:, channel]) for channel in range(6)]
        none = np.empty(0)
        return cls(settings, centres, np.empty(0, np.int64), none, none, bool(sample[:, 3:].any()))

    def keeping(self, chosen: IntArray, features: FloatArray) -> Self:
        """Return stages that can give `inputs` too, whitened for these training ``features``."""
        some = features[:: 1 + len(features) // 8000, chosen].astype(np.float32)
        rows = some.transpose(0, 2, 1).reshape(-1, len(chosen))
        mean, whitening = whiten(rows, decorrelate=self.settings.scatter_matrix)
        return replace(self, chosen=chosen, mean=mean, whitening=whitening)

    @classmethod
    def fit(
        cls, taught: Examples, settings: Settings, progress: Progress
    ) -> tuple[Self, FloatArray, IntArray]:
        """Return the stages, and the inputs and classes that the network is to learn from."""
        rng = np.random.default_rng(settings.seed)
        stages = cls.begun(taught.values, settings)

        parts: list[FloatArray] = []
        for values in taught.copies(COPIES, rng):
            progress(
                "Scattering", 0.3 * sum(len(part) for part in parts) / (COPIES * len(taught.values))
            )
            values = values.copy()
            values[rng.random(len(values)) < WITHOUT_GYROSCOPE, 3:] = np.nan
            measured = np.ones(values.shape[::2], bool)
            parts.append(stages.features(values, measured).astype(np.float16))
        features, classes = np.concatenate(parts), np.tile(taught.classes, COPIES)

        chosen = np.arange(features.shape[1])
        if settings.selection != "all" and settings.scattering:
            cost = bd_geo.held_out_cost(halves(features), classes, np.tile(taught.people, COPIES))
            name = "bd-geo" if settings.selection == "random" else settings.selection
            mask = optimisers.search(
                name, cost, len(chosen), rng, lambda stage, done: progress(stage, 0.3 + 0.7 * done)
            )
            chosen = np.flatnonzero(
                rng.permutation(mask) if settings.selection == "random" else mask
            )
        stages = stages.keeping(chosen, features)
        return stages, np.concatenate([stages.inputs(p).astype(np.float16) for p in parts]), classes

    def features(self, values: FloatArray, measured: BoolArray) -> FloatArray:
        """Map windows (n, 6, length) to features at each moment, (n, n_features, n_moments)."""
        if self.settings.miba:
            values = cleaning.mend(values, measured, self.settings.binning)
        else:
            values = np.nan_to_num(values)
        if not self.has_gyroscope:
            values[:, 3:] = 0
        if self.settings.ecd:
            values = cleaning.discretise(values, self.centres)
        values = scattering.with_sizes(values)
        return scattering.scatter(values) if self.settings.scattering else values

    def inputs(self, features: FloatArray) -> FloatArray:
        """Keep the chosen features, and whiten them."""
        inputs: FloatArray = self.whitening @ (features[:, self.chosen] - self.mean[:, None])
        return inputs

    @property
    def names(self) -> tuple[str, ...]:
        return scattering.NAMES if self.settings.scattering else scattering.CHANNELS


def whiten(rows: FloatArray, *, decorrelate: bool = True) -> tuple[FloatArray, FloatArray]:
    """Return the mean (equation 26), and the inverse root of the scatter matrix (equation 25)."""
    mean = rows.mean(axis=0, dtype=np.float64)
    scatter = (rows - mean).T @ (rows - mean) / len(rows)
    spread = np.sqrt(scatter.diagonal()) + 1e-3
    whitening = np.diag(1 / spread)
    if decorrelate:
        sizes, directions = np.linalg.eigh(scatter / np.outer(spread, spread))
        whitening = directions / np.sqrt(sizes + SHRINKAGE) @ directions.T @ whitening
    return mean.astype(np.float32), whitening.astype(np.float32)


def halves(features: FloatArray) -> FloatArray:
    """Return each feature's mean over the older and the newer half of its window."""
    means: FloatArray = features.reshape(*features.shape[:2], 2, -1).mean(axis=3, dtype=np.float32)
    return means
