"""Ways to keep what is tested apart from what is trained on."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pipeline.errors import InputError
from pipeline.recording import BoolArray, IntArray, Recording, StrArray

MOST_GROUP_FOLDS = 10
RECORDING_FOLDS = 5


class Fold(NamedTuple):
    train: Sequence[Recording]
    test: Sequence[Recording]


@dataclass(frozen=True)
class Split:
    words: str
    folds: Callable[[Sequence[Recording]], list[Fold]]
    """Divides one room's recordings."""
    leaky: bool = False


def chosen(
    recordings: Sequence[Recording],
    *,
    folds: int | None = None,
    test_groups: Collection[str] | None = None,
    split: str | None = None,
) -> Split:
    """Return the split that a user asked for, or else whole groups held out."""
    if test_groups:
        return named_groups(recordings, _names(test_groups))
    if split and split not in WITHIN_PEOPLE:
        raise InputError(f"There is no split {split!r}; choose {' or '.join(WITHIN_PEOPLE)}.")
    if folds is not None and folds < 2:
        raise InputError("There must be at least 2 folds.")
    return WITHIN_PEOPLE[split]() if split else by_group(recordings, folds)


def only_activities(
    recordings: Sequence[Recording], activities: Collection[str]
) -> list[Recording]:
    """Take away every other label, so that it is neither learnt nor scored. Its samples stay."""
    kept = _names(activities)
    known = {name for own in recordings for name in np.unique(own.given_labels).tolist()} - {""}
    if absent := [name for name in kept if name not in known]:
        raise InputError(
            f"No reading is labelled {absent[0]!r}; the labels are {', '.join(sorted(known))}."
            if known
            else "The recordings have no labels to choose from."
        )
    return [
        replace(own, labels=np.where(np.isin(own.given_labels, kept), own.given_labels, ""))
        for own in recordings
    ]


def _names(given: Collection[str]) -> list[str]:
    return [name.strip() for name in (given.split(",") if isinstance(given, str) else given)]


def by_group(recordings: Sequence[Recording], most_folds: int | None = None) -> Split:
    """Hold out each group in turn or, if none is known, runs of neighbouring recordings."""
    if any(recording.group for recording in recordings):
        return Split("groups held out", lambda room: _by_group(room, most_folds))
    return Split(
        "whole recordings held out; one person may be on both sides",
        lambda room: _by_recording(room, most_folds or RECORDING_FOLDS),
    )


def named_groups(recordings: Sequence[Recording], groups: Collection[str]) -> Split:
    known = sorted({recording.group for recording in recordings} - {""})
    if absent := [group for group in groups if group.casefold() not in map(str.casefold, known)]:
        raise InputError(
            f"No recording is in the group {absent[0]!r}; "
            f"the groups are {', '.join(known) or 'not known, so pass --groups'}."
        )
    held = set(map(str.casefold, groups))
    words = f"groups {', '.join(groups)} held out"
    return Split(words, lambda room: [_fold(room, [_person(r) in held for r in room])])


def named_recordings(recordings: Sequence[Recording], names: Collection[str]) -> Split:
    def fold(room: Sequence[Recording]) -> Fold:
        return _fold(room, [recording.name in names for recording in room])

    train, test = (set(map(_person, side)) - {""} for side in fold(recordings))
    shared = "; some of the same people are on both sides" * bool(train & test)
    return Split(f"test recordings held out{shared}", lambda room: [fold(room)])


def by_time() -> Split:
    def last_quarter(members: IntArray) -> IntArray:
        return members[len(members) * 3 // 4 :]

    words = "each activity's last quarter held out; the same people are on both sides"
    return Split(words, lambda room: [_within_activities(room, last_quarter)])


def shuffled() -> Split:
    def a_fifth(members: IntArray) -> IntArray:
        return np.random.default_rng(0).permutation(members)[len(members) * 4 // 5 :]

    words = "shuffled 80:20; leaky, because neighbouring readings fall on both sides"
    return Split(words, lambda room: [_within_activities(room, a_fifth)], leaky=True)


WITHIN_PEOPLE = {"time": by_time, "shuffled": shuffled}


def _person(recording: Recording) -> str:
    """The files ``Ann_1`` and ``ann_2`` are one person's."""
    return recording.group.casefold()


def _fold(recordings: Sequence[Recording], held: Sequence[bool]) -> Fold:
    return Fold(
        [recording for recording, out in zip(recordings, held, strict=True) if not out],
        [recording for recording, out in zip(recordings, held, strict=True) if out],
    )


def _by_group(recordings: Sequence[Recording], most_folds: int | None) -> list[Fold]:
    groups = [_person(recording) or recording.name for recording in recordings]
    n_folds = most_folds or MOST_GROUP_FOLDS
    place = {group: index % n_folds for index, group in enumerate(sorted(set(groups)))}
    return [_fold(recordings, [place[g] == fold for g in groups]) for fold in set(place.values())]


def _by_recording(recordings: Sequence[Recording], n_folds: int) -> list[Fold]:
    # Neighbouring files tend to be one person's, so they stay together. Clips are dealt out
    # activity by activity, or a fold would take the whole of one.
    alike = defaultdict(list)
    for index, recording in enumerate(recordings):
        alike[_only_label(recording)].append(index)
    place = np.zeros(len(recordings), int)
    for turn, members in enumerate(alike.values()):
        place[members] = (np.arange(len(members)) * n_folds // len(members) + turn) % n_folds
    return [_fold(recordings, (place == fold).tolist()) for fold in np.unique(place)]


def _only_label(recording: Recording) -> str:
    labels = recording.given_labels
    return str(labels[0]) if (labels == labels[0]).all() else ""


def _within_activities(
    recordings: Sequence[Recording], pick: Callable[[IntArray], IntArray]
) -> Fold:
    """Hold out part of each activity: whole clips if it has several, otherwise readings."""

    def held(labels: StrArray) -> BoolArray:
        out = np.zeros(len(labels), bool)
        for label in np.unique(labels):
            out[pick(np.flatnonzero(labels == label))] = True
        return out

    clips = np.array([_only_label(recording) for recording in recordings])
    if "" not in clips and np.unique(clips, return_counts=True)[1].min() > 1:
        return _fold(recordings, held(clips).tolist())
    labels = [recording.given_labels for recording in recordings]
    masks = np.split(held(np.concatenate(labels)), np.cumsum([len(own) for own in labels])[:-1])
    parts = list(zip(recordings, labels, masks, strict=True))
    return Fold(
        [replace(r, labels=np.where(out, "", own)) for r, own, out in parts if not out.all()],
        [replace(r, labels=np.where(out, own, "")) for r, own, out in parts if out.any()],
    )
