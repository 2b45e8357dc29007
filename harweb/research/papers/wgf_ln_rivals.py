"""The WGF-LN paper's rivals to HS-WSFE, each as features for one linear classifier."""

import numpy as np
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import StandardScaler

from pipeline.recording import BoolArray, FloatArray, IntArray
from pipeline.wearable.posture import RECENT
from pipeline.wearable.wgf_ln import scattering

HIDDEN = 128
EPOCHS = 15


def morlet_scattering(values: FloatArray) -> FloatArray:
    """The usual wavelet scattering: the paths of HS-WSFE, with Morlet wavelets and a plain mean."""
    from scipy import fft

    hertz = fft.fftfreq(values.shape[2]).astype(np.float32)
    centres = 0.35 / 2 ** np.arange(scattering.SCALES, dtype=np.float32)
    wavelets = [np.exp(-(((hertz - c) / (0.4 * c)) ** 2) / 2) * (hertz > 0) for c in centres]
    moduli: dict[tuple[int, ...], FloatArray] = {(): scattering.with_sizes(values)}
    for path in scattering.PATHS[1:]:
        moduli[path] = np.abs(fft.ifft(fft.fft(moduli[path[:-1]]) * wavelets[path[-1]]))
    level, *rest = (own.reshape(*own.shape[:2], 2, -1).mean(axis=3) for own in moduli.values())
    parts = [level, *(np.arcsinh(own / scattering.KNEE) for own in rest)]
    return np.concatenate(parts, axis=1).reshape(len(values), -1)


def hidden_layer(values: FloatArray, classes: IntArray | None, seen: BoolArray) -> FloatArray:
    """Return the hidden layer of a dense network or, without ``classes``, of an autoencoder."""
    rows = values[:, :, -RECENT:].reshape(len(values), -1)
    rows = StandardScaler().fit(rows[seen]).transform(rows)
    kind, targets = (MLPRegressor, rows) if classes is None else (MLPClassifier, classes)
    network = kind(hidden_layer_sizes=(HIDDEN,), max_iter=EPOCHS, random_state=0)
    network.fit(rows[seen], targets[seen])
    hidden: FloatArray = np.maximum(rows @ network.coefs_[0] + network.intercepts_[0], 0)
    return hidden
