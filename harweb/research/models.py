"""Trained models, whether of harweb's methods or of your own classifier."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from harweb.research.data import Place, Recordings, listed
from pipeline import bundles, streams
from pipeline.errors import InputError
from pipeline.recogniser import Decisions, Fit, Progress, Recogniser, quietly
from pipeline.recording import US_PER_S, Recording

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


@dataclass(frozen=True, repr=False)
class Model:
    bundle: bundles.Bundle

    def __repr__(self) -> str:
        return f"<Model {self.bundle.method}: {', '.join(self.activities)}>"

    @property
    def activities(self) -> list[str]:
        return sorted({name for own in self.bundle.models.values() for name in own.activities})

    def predict(self, recordings: Recordings) -> pd.DataFrame:
        """Return the decisions that a live ward would get, as ``harweb predict`` prints them."""
        frames = [
            decisions_frame(own, streams.predict(self.bundle.model_for(own), own))
            for own in listed(recordings)
        ]
        return pd.concat(frames, ignore_index=True)

    def figures(self, room: str | None = None) -> "dict[str, Figure]":
        """Return the charts that explain the model, by title."""
        return self._in(room).figures()

    def rules(self, room: str | None = None) -> pd.DataFrame:
        """Return the rules of a ``cpe-ipca`` or ``ppsa`` model."""
        return self._in(room).rule_table()

    def save(self, path: Place) -> Path:
        """Write a bundle, which ``predict``, a server and an edge all take."""
        packed, file = bundles.pack(self.bundle), Path(path).expanduser()
        # What a server would refuse is refused here, before a file is replaced.
        bundles.unpack(packed)
        file.write_bytes(packed)
        return file

    def _in(self, room: str | None) -> Recogniser:
        models = self.bundle.models
        if room is None and len(models) == 1:
            return next(iter(models.values()))
        if room not in models:
            raise InputError(f"Name one of the model's rooms: {', '.join(map(repr, models))}.")
        return models[room]


def train(
    estimator: Any,
    recordings: Recordings,
    *,
    features: str | None = None,
    options: Mapping[str, object] | None = None,
    simulated: bool = False,
    progress: Progress = quietly,
) -> Model:
    """Fit a copy of a scikit-learn classifier, or a method by its name and ``options``.

    A model that is marked ``simulated`` never serves a real sensor.
    """
    own = listed(recordings)
    method, fit = how_to_fit(estimator, own, features, options)
    return Model(bundles.train_with(fit, method, own, progress, simulated=simulated))


def from_fitted(
    estimator: Any, recordings: Recordings, *, features: str | None = None, simulated: bool = False
) -> Model:
    """Make a model of a classifier that you fitted yourself, to the `windows` of ``recordings``."""
    from pipeline.custom import training

    training.check_classifier(estimator)
    training.check_fitted(estimator)
    own = listed(recordings)
    method = training.custom_method(own)
    # Its columns are those of all the recordings together, so every room gets the same model.
    model = training.Trainer(method, estimator, features, fitted=True)(own, quietly)
    bundle = bundles.train_with(lambda *_: model, method, own, quietly)
    return Model(replace(bundle, simulated=simulated))


def load_model(path: Place) -> Model:
    if not (file := Path(path).expanduser()).is_file():
        raise InputError(f"The model bundle {file} does not exist.")
    return Model(bundles.read(file))


def as_text(options: Mapping[str, object] | None) -> dict[str, str]:
    return {name: str(value) for name, value in (options or {}).items()}


def how_to_fit(
    estimator: Any,
    recordings: list[Recording],
    features: str | None,
    options: Mapping[str, object] | None,
) -> tuple[str, Fit]:
    """Return the method's name, and what fits it."""
    if isinstance(estimator, str):
        if features:
            raise InputError(f"{estimator} makes its own features; set it with options.")
        return estimator, bundles.fit_of(estimator, as_text(options))
    from pipeline.custom import training

    training.check_classifier(estimator)
    if options:
        raise InputError("options are for harweb's methods; set a classifier's own parameters.")
    method = training.custom_method(recordings)
    return method, training.Trainer(method, estimator, features)


def decisions_frame(recording: Recording, decisions: Decisions) -> pd.DataFrame:
    columns = {
        "file": recording.name,
        "time_s": (decisions.time_us - recording.samples.time_us[0]) / US_PER_S,
        "activity": decisions.activity,
        "confidence": decisions.confidence,
        "note": decisions.note,
    }
    return pd.DataFrame(columns)
