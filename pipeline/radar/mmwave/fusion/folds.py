"""Inner folds, so that the final classifier learns from outputs on unseen windows only."""

from typing import NamedTuple

import numpy as np

from pipeline.errors import TooFewLabels
from pipeline.recording import IntArray, StrArray


class Fold(NamedTuple):
    train: IntArray
    held: IntArray


def inner_folds(
    classes: IntArray, recording: IntArray, people: StrArray | IntArray, count: int, overlap: int
) -> list[Fold]:
    """Hold out whole people, or else whole recordings, or else stretches of each activity.

    The arrays describe windows in time order; one shares frames with ``overlap`` on each side.
    """
    place = np.unique(people, return_inverse=True)[1] % count
    members = [np.flatnonzero(classes == number) for number in np.unique(classes)]
    if any(len(np.unique(place[own])) < count for own in members):
        for own in members:
            units = np.unique(recording[own], return_inverse=True)[1]
            if units.max() + 1 < count:
                units = np.arange(len(own))
            place[own] = units * count // (units.max() + 1)
    folds = []
    for number in np.unique(place):
        held = np.flatnonzero(place == number)
        near = (held[:, None] + np.arange(-overlap, overlap + 1)).clip(0, len(place) - 1)
        train = np.setdiff1d(np.arange(len(place)), near[recording[near] == recording[held, None]])
        folds.append(Fold(train, held))
    if any(len(np.unique(classes[fold.train])) < len(members) for fold in folds):
        raise TooFewLabels(
            f"mmwave-fusion needs {count} recordings, or about 15 s, of every activity; "
            "record more, or use the method mmwave."
        )
    return folds
