"""Labels that people gave: by teaching a room, correcting a timeline or closing an alert."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import numpy as np
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from devices.clock import as_datetime
from devices.models import Room, Sensor
from devices.readings import samples_between, usable_batches
from pipeline.activities import (
    FALL,
    IN_BED,
    IN_CHAIR,
    NO_FALL,
    ON_CHAIR,
    ON_FEET,
    PLACES,
    SITTING,
    TEACHABLE,
    UNKNOWN,
)
from pipeline.conditions import Kind
from pipeline.errors import InputError
from pipeline.live.runner import FALLS
from pipeline.placements import LIMBS
from pipeline.signals import SIGNALS, STREAMS
from pipeline.wearable.falls import WAITS_US
from recognition.attribution import tenures_since
from recognition.episodes import overlapping
from recognition.models import Correction, Episode, Resident
from recognition.periods import during

# The user model belongs to the package above this one.
Person = Any
Source = Correction.Source
# A phone that is put away mid-lesson must not label the rest of the day.
LESSON_LASTS = timedelta(minutes=3)
UNDO_WITHIN = timedelta(minutes=15)
LONGEST_CORRECTION = timedelta(hours=12)
AROUND_EVENT = timedelta(seconds=5)
LONGEST_WAIT = timedelta(microseconds=WAITS_US)
# Staff know the time of a fall that they did not see only roughly.
MISSED_FALL_WITHIN = timedelta(minutes=2)


def lesson_sensors(room: Room) -> QuerySet[Sensor]:
    """Room sensors, and wearables on a limb, have no postures to learn, so they are left out."""
    return sensors_at_hand(room).filter(signal__in=list(STREAMS)).exclude(placement__in=LIMBS)


def sensors_at_hand(room: Room) -> QuerySet[Sensor]:
    """Return the room's sensors, its residents', and the spares."""
    here = Q(assignments__resident__stays__room=room, assignments__resident__stays__ended_at=None)
    own = Sensor.objects.filter(here & Q(assignments__ended_at=None) | Q(room=room))
    taken = Sensor.objects.filter(assignments__isnull=False, assignments__ended_at=None)
    spare = Q(room=None) & ~Q(pk__in=taken) & ~Q(place=Sensor.Place.EXIT)
    return Sensor.objects.in_wards([room.ward_id]).filter(Q(pk__in=own) | spare, retired_at=None)


def teachable(sensor: Sensor) -> list[str]:
    # A radar learns falls as it learns the rest; a worn sensor knows them already, or never can.
    return [*TEACHABLE, *[FALL] * (not sensor.is_worn)]


@transaction.atomic
def teach(sensor: Sensor, room: Room, activity: str | None, *, by: Person, now: datetime) -> None:
    """End the activity being acted, and start the next unless it is None."""
    sensor.corrections.filter(source=Source.TEACHING, ended_at__gt=now).update(ended_at=now)
    if activity:
        wearer = sensor.assignments.filter(ended_at=None).values_list("resident", flat=True).first()
        sensor.corrections.create(
            resident_id=wearer,
            room=room,
            activity=activity,
            started_at=now,
            ended_at=now + LESSON_LASTS,
            source=Source.TEACHING,
            by=by,
            made_at=now,
        )


class Tap(NamedTuple):
    label: Correction
    is_stop: bool
    """It ended the label. Otherwise it began it."""


def last_tap(sensor: Sensor, room: Room, *, by: Person, now: datetime) -> Tap | None:
    """Return the tap that ``by`` can undo."""
    label = sensor.corrections.filter(source=Source.TEACHING).last()
    if not label or (label.room_id, label.by_id) != (room.pk, by.pk):
        return None
    is_stop = label.ended_at < label.started_at + LESSON_LASTS
    within = LESSON_LASTS if is_stop else UNDO_WITHIN
    return Tap(label, is_stop) if now - label.started_at < within else None


def undo_tap(sensor: Sensor, room: Room, *, by: Person, now: datetime) -> None:
    """Go on as if the last tap had not been made: the label that it ended runs again."""
    if not (tap := last_tap(sensor, room, by=by, now=now)):
        raise InputError(_("There is no recent tap of yours to undo."))
    tapped_at = tap.label.ended_at if tap.is_stop else tap.label.started_at
    if not tap.is_stop:
        tap.label.delete()
    before = sensor.corrections.filter(source=Source.TEACHING, ended_at=tapped_at).last()
    # Once its time has run out, nobody is watching whether it is still being acted.
    if before and before.started_at + LESSON_LASTS > now:
        before.ended_at = before.started_at + LESSON_LASTS
        before.save(update_fields=["ended_at"])


def correctable(resident: Resident) -> list[str]:
    """Return the words that fit the sensors that they have had."""
    streams = {one.sensor.streams for one in resident.assignments.select_related("sensor")}
    if False not in streams:
        return list(TEACHABLE)
    # One word for the chair is enough.
    return [*TEACHABLE, *(p for p in PLACES if p != ON_CHAIR)] if True in streams else list(PLACES)


def correct(
    resident: Resident, activity: str, start: datetime, end: datetime, *, by: Person, now: datetime
) -> list[Correction]:
    """Say what a resident was really doing, for every sensor that they had at the time."""
    if not start < end <= now:
        raise InputError(_("A correction must end after it starts, and cannot be in the future."))
    if end - start > LONGEST_CORRECTION:
        raise InputError(_("A correction can cover 12 hours at most."))
    theirs = Sensor.objects.filter(assignments__resident=resident).distinct()
    # A place is no posture, and must not be taught to a wearable or a radar as one.
    sensors = list(theirs.exclude(signal__in=list(STREAMS)) if activity in PLACES else theirs)
    corrections = [
        Correction(
            sensor_id=sensor_id,
            resident=resident,
            room_id=tenure.room_id,
            activity=activity,
            started_at=max(start, tenure.started_at),
            ended_at=min(end, tenure.ended_at or end),
            source=Source.TIMELINE,
            by=by,
            made_at=now,
        )
        for sensor_id, tenures in tenures_since(sensors, start).items()
        for tenure in tenures
        if tenure.resident_id == resident.pk and tenure.started_at < end
    ]
    if not corrections:
        if activity in PLACES:
            raise InputError(_("They had no room sensor at that time."))
        raise InputError(_("They had no sensor at that time."))
    return Correction.objects.bulk_create(corrections)


def label_event(
    sensor: Sensor,
    at: datetime,
    kind: Kind,
    really: bool,
    *,
    waited: bool = False,
    by: Person,
    now: datetime,
) -> None:
    """Label the moments around an exit or a fall that a person confirmed or denied.

    Only what the outcome vouches for is labelled: a few seconds, and no finer than the alert.
    A fall that ``waited`` for stillness began earlier.
    """
    around = list(overlapping(Episode.objects.filter(sensor=sensor), at - AROUND_EVENT, at))
    if not around:
        return
    start, end, activity = at, at + AROUND_EVENT, around[-1].activity
    if kind == Kind.DOWN:
        start = at - (LONGEST_WAIT if waited else AROUND_EVENT)
        activity = FALL if really else NO_FALL
    elif not really:
        # They never left, so they were where they had been.
        place = IN_BED if kind == Kind.OUT_OF_BED else IN_CHAIR | {SITTING}
        stayed = [episode.activity for episode in around if episode.activity in place]
        activity = stayed[-1] if stayed else UNKNOWN
    elif activity not in ON_FEET:
        return
    else:
        end = min(end, around[-1].ended_at)
    if activity != UNKNOWN and start < end:
        sensor.corrections.create(
            resident_id=around[-1].resident_id,
            room_id=around[-1].room_id,
            activity=activity,
            started_at=start,
            ended_at=end,
            source=Source.OUTCOME,
            by=by,
            made_at=now,
        )


def forget_event(
    sensor: Sensor, at: datetime, said_at: Iterable[datetime], *, is_fall: bool
) -> None:
    """Take back what `label_event` made of an outcome that was given at one of ``said_at``."""
    said = sensor.corrections.filter(source=Source.OUTCOME, made_at__in=said_at)
    around = said.filter(started_at__lte=at, ended_at__gte=at)
    of_falls = Q(activity__in=[FALL, NO_FALL])
    around.filter(of_falls if is_fall else ~of_falls).delete()


def forget_missed_fall(resident: Resident, at: datetime, said_at: Iterable[datetime]) -> None:
    near = during(at - MISSED_FALL_WITHIN, at + MISSED_FALL_WITHIN)
    resident.corrections.filter(near, source=Source.OUTCOME, made_at__in=said_at).delete()


def label_missed_fall(resident: Resident, at: datetime, *, by: Person, now: datetime) -> None:
    """Label the hardest impact near ``at`` as a fall, on each sensor that looks for falls."""
    sensors = Sensor.objects.filter(assignments__resident=resident).distinct()
    watchful = [sensor for sensor in sensors if FALLS in SIGNALS[sensor.signal].untrained]
    start, end = at - MISSED_FALL_WITHIN, at + MISSED_FALL_WITHIN
    for sensor_id, tenures in tenures_since(watchful, start).items():
        nearby = samples_between(usable_batches(sensor_id), start, end)
        for tenure in tenures:
            if tenure.resident_id == resident.pk and len(own := tenure.clip(nearby)):
                hardest = np.linalg.norm(own.values[:, :3], axis=1).argmax()
                impact = as_datetime(own.time_us[hardest])
                resident.corrections.create(
                    sensor_id=sensor_id,
                    room_id=tenure.room_id,
                    activity=FALL,
                    started_at=impact - AROUND_EVENT,
                    ended_at=impact + AROUND_EVENT,
                    source=Source.OUTCOME,
                    by=by,
                    made_at=now,
                )
