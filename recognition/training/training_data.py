"""Turn the labels that people gave into recordings to learn from. No model's output is used."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import groupby
from typing import NamedTuple

import numpy as np
from django.db.models import Q, QuerySet

from devices.clock import as_us
from devices.models import Room, Ward
from devices.readings import samples_between, usable_batches
from pipeline.activities import FALL, IN_BED, IN_CHAIR, NO_FALL
from pipeline.errors import TooFewLabels
from pipeline.live.runner import FALLS
from pipeline.placements import LIMBS
from pipeline.recording import Recording
from pipeline.signals import SIGNALS
from recognition.models import Agreement, Correction, ImportedRecording
from recognition.periods import holding_at
from recognition.training.registry import slot_of

# Models look back, so each lesson starts with some unlabelled samples.
LEAD_IN = timedelta(seconds=20)
APART = timedelta(seconds=60)
HELD_OUT_EVERY = 4
WITHHELD = " Labels left out because their resident has not agreed to training: {}."


class Lessons(NamedTuple):
    learn: list[Recording]
    held_out: list[Recording]
    simulated: bool
    withheld: int
    """How many labels were left out for want of a resident's agreement."""
    saw_falls: set[tuple[int, int]]
    """The ids of each radar, and of its room, that has a fall among those to learn from."""


class _Sources(NamedTuple):
    imported: QuerySet[ImportedRecording]
    sittings: list[list[Correction]]
    simulated: bool
    withheld: int


def check_enough(ward: Ward, room: Room | None, signal: str, *, now: datetime) -> None:
    """Refuse if the labels can't give both sides of a split. Their readings may be yet to come."""
    imported, sittings, _, withheld = _sources(ward, room, signal, now)
    if max(len(sittings), imported.count()) < 2:
        lack = "One round is too little" if sittings else "Nothing has been taught"
        raise TooFewLabels(
            f"{lack}, so training has not started. Go round at least twice."
            + WITHHELD.format(withheld) * bool(withheld)
        )


def gather(ward: Ward, room: Room | None, signal: str, method: str, *, now: datetime) -> Lessons:
    """Return the lessons of one room, or of the whole ward.

    Every fourth is held out, counting from the oldest, so a lesson keeps its side as new ones
    come, and an earlier model has never learnt from what a later one is tested on.
    """
    imported, sittings, simulated, withheld = _sources(ward, room, signal, now)
    taught = [_recording(sitting, now) for sitting in sittings]
    sources = [[row.recording for row in imported], taught]
    lessons = Lessons([], [], simulated, withheld, set())
    for recordings in sources:
        groups = list(dict.fromkeys(recording.group for recording in recordings))
        held_out = set(groups[1::HELD_OUT_EVERY])
        for recording in recordings:
            if usable := _for_method(recording, method):
                (lessons.held_out if recording.group in held_out else lessons.learn).append(usable)
    learnt = {recording.name for recording in lessons.learn if FALL in recording.given_labels}
    for (first, *_), recording in zip(sittings, taught, strict=True):
        if recording.name in learnt and not first.sensor.is_worn:
            lessons.saw_falls.add((first.sensor_id, first.room_id))
    return lessons


def _sources(ward: Ward, room: Room | None, signal: str, now: datetime) -> _Sources:
    where = Q(room=room) if room else Q(room__ward=ward)
    labels = Correction.objects.filter(where, sensor__signal=signal, started_at__lt=now)
    # An alert's outcome in a shared room names nobody, but is still some resident's data.
    acted = Q(resident=None, source=Correction.Source.TEACHING)
    agreed = acted | Q(resident__in=Agreement.allowing_training().values("resident"))
    labels, withheld = labels.filter(agreed), labels.exclude(agreed).count()
    imported = ImportedRecording.objects.filter(where | Q(room=None, ward=ward), signal=signal)
    real = labels.filter(sensor__simulated=False)
    # Simulated lessons count only where there is nothing else, and then mark the model.
    simulated = not real.exists() and not imported.exists()
    sittings = sorted(
        _sittings(list((labels if simulated else real).select_related("sensor"))),
        key=lambda sitting: min(label.pk for label in sitting),
    )
    return _Sources(imported, sittings, simulated, withheld)


def _sittings(labels: Sequence[Correction]) -> Iterator[list[Correction]]:
    """Group labels that touch. Teaching starts a new sitting with each round."""
    ordered = sorted(labels, key=lambda label: (label.sensor_id, label.room_id, label.started_at))
    for _, own in groupby(ordered, key=lambda label: (label.sensor_id, label.room_id)):
        sitting: list[Correction] = []
        for label in own:
            if sitting and (
                label.started_at - max(earlier.ended_at for earlier in sitting) > APART
                or _starts_round(label, sitting)
            ):
                yield sitting
                sitting = []
            sitting.append(label)
        yield sitting


def _starts_round(label: Correction, sitting: list[Correction]) -> bool:
    """A round runs from a rest to that rest again, so that no exit lies between two sittings."""
    if not label.source == sitting[0].source == Correction.Source.TEACHING:
        return False
    acted = [earlier.activity for earlier in sitting]
    rest = next((activity for activity in acted if activity in IN_BED | IN_CHAIR), acted[0])
    return label.activity == rest and len(set(acted[acted.index(rest) :])) > 2


def _recording(sitting: list[Correction], now: datetime) -> Recording:
    first, end = sitting[0], min(max(label.ended_at for label in sitting), now)
    samples = samples_between(usable_batches(first.sensor_id), first.started_at - LEAD_IN, end)
    labels = np.full(len(samples), "", "U64")
    # Where two people labelled the same moment, the later word stands.
    for label in sorted(sitting, key=lambda label: (label.made_at, label.pk)):
        edges = np.searchsorted(samples.time_us, [as_us(label.started_at), as_us(label.ended_at)])
        labels[slice(*edges)] = label.activity
    name = f"{first.sensor.serial} {first.started_at:%F %T}"
    given = first.sensor.assignments.filter(holding_at(first.ended_at)).first()
    placement = given.placement if given else first.sensor.worn_at
    signal = SIGNALS[first.sensor.signal]
    return Recording(signal, samples, name, labels, group=name, placement=placement)


def _for_method(recording: Recording, method: str) -> Recording | None:
    """Keep the labels that are this method's business, if there are any."""
    labels = np.asarray(recording.labels)
    signal = recording.signal.name
    if slot_of(method, signal) == FALLS:
        labels = np.where(np.isin(labels, ["", FALL]), labels, NO_FALL)
    elif recording.placement in LIMBS:
        return None
    else:
        # Only a radar's one model says both what someone is doing and that they fell.
        others = [NO_FALL, FALL] if recording.signal.has_accelerometer else [NO_FALL]
        labels = np.where(np.isin(labels, others), "", labels)
    return replace(recording, labels=labels, room="") if (labels != "").any() else None


def digest(recordings: Sequence[Recording]) -> str:
    """Return a value that changes whenever a label does."""
    hashed = hashlib.sha256()
    for recording in recordings:
        hashed.update(recording.name.encode() + np.asarray(recording.labels).tobytes())
    return hashed.hexdigest()
