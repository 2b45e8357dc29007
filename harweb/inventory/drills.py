"""Commissioning: someone goes to the bed, the chair and the door, and the sensor must see them."""

from datetime import datetime, timedelta
from typing import Any

import numpy as np
from django.db import transaction
from django.db.models import Exists, F, OuterRef, QuerySet
from django.utils.translation import gettext as _

from devices.models import Commissioning, Room, Sensor
from devices.readings import samples_between, usable_batches
from devices.reasons import reason_words
from harweb.accounts.models import User
from harweb.alerts.states import WrongMoveError
from harweb.core.languages import english, of_the_record
from harweb.faults.actions import log
from pipeline.activities import NO_ACTIVITY, UNKNOWN, is_fall
from pipeline.conditions import Kind
from pipeline.errors import InputError
from pipeline.live.sensor_health import RSSI, WEAK_DBM
from pipeline.phrases import say
from pipeline.recording import US_PER_S
from pipeline.rooms.sensors import BEDROOM, DOOR
from pipeline.rooms.states import LOCATING
from pipeline.signals import SIGNALS
from recognition import fall_cover
from recognition.active_models import Lineups
from recognition.episodes import overlapping
from recognition.models import Assignment, Episode, Track
from recognition.training.labels import sensors_at_hand

LASTS = timedelta(minutes=20)
LOOKS_BACK = timedelta(seconds=10)
LEAST_SECONDS = 5
# Time to lie down as in a fall, to stay there until the radar is sure, and to reach the phone.
FALL_WITHIN = timedelta(seconds=60)


def sensors_for(room: Room) -> QuerySet[Sensor]:
    """Return the sensors that are fixed or worn in a room, and then the ward's spares."""
    usable = sensors_at_hand(room)
    given = Assignment.objects.filter(sensor=OuterRef("pk"), ended_at=None)
    return usable.alias(given=Exists(given)).order_by(
        "-given", F("room").asc(nulls_last=True), "serial"
    )


@transaction.atomic
def start(sensor: Sensor, room: Room, *, by: User, now: datetime) -> Commissioning:
    # Otherwise the real alerts of someone in another room would pass for a drill.
    if sensor not in sensors_for(room):
        raise InputError(f"{sensor} does not cover {room}.")
    sensor.drills.filter(ends_at__gt=now).update(ends_at=now)
    log(sensor, f"Drill started in {english(room)}", by, now)
    return sensor.drills.create(room=room, by=by, started_at=now, ends_at=now + LASTS)


@transaction.atomic
def check(drill_id: int, spot: str, *, by: User, now: datetime) -> Commissioning:
    """Judge the last ten seconds as spent at ``spot``. The drill ends once all have passed."""
    drill = Commissioning.objects.select_for_update().get(pk=drill_id)
    if drill.ends_at <= now:
        raise WrongMoveError("This drill is over. Start another.")
    if spot == drill.FALL:
        return _note(drill, spot, _judge_fall(drill, now), by, now)
    begun = [drill.started_at]
    begun += [datetime.fromisoformat(c["at"]) for name, c in drill.spots.items() if name != spot]
    if now - max(begun) < LOOKS_BACK:
        raise WrongMoveError(f"Stay at the {spot} for ten seconds, and then check.")
    result = (
        _judge(drill.sensor, now) if drill.sensor.streams else _judge_room(drill.room, max(begun))
    )
    return _note(drill, spot, result, by, now)


def tests_falls(drill: Commissioning) -> bool:
    """Say whether it is of a radar that raises falls."""
    sensor, lineups = drill.sensor, Lineups([drill.room_id])
    is_radar = sensor.streams and not sensor.is_worn
    return is_radar and Kind.DOWN in lineups.reported(sensor, drill.room_id)


def awaits_fall(sensor: Sensor) -> bool:
    room_id = sensor.room_id
    return room_id is not None and Lineups([room_id]).awaits_fall_drill(sensor, room_id)


def _judge_fall(drill: Commissioning, now: datetime) -> dict[str, Any]:
    """A person says when the fall was acted. Otherwise a false alarm would pass for one."""
    if not tests_falls(drill):
        raise InputError(_("Only a radar whose model knows falls is tested with one."))
    sensor, since = drill.sensor, max(drill.started_at, now - FALL_WITHIN)
    model_id = Lineups([drill.room_id]).radar_model(sensor, drill.room_id)
    said = Episode.objects.filter(sensor=sensor, model=model_id, started_at__range=(since, now))
    if not any(map(is_fall, said.values_list("activity", flat=True))):
        fall_cover.forget(sensor, drill.room, model_id)
        return {"passed": False, "detail": say("drill_no_fall")}
    fall_cover.note_drilled(sensor, drill.room, model_id, now=now)
    return {"passed": True, "detail": say("drill_fall")}


def _note(
    drill: Commissioning, spot: str, result: dict[str, Any], by: User, now: datetime
) -> Commissioning:
    drill.spots[spot] = result | {"at": now.isoformat()}
    if drill.passed and not awaits_fall(drill.sensor):
        drill.ends_at = now
    drill.save()
    verdict = "passed" if result["passed"] else "failed"
    with of_the_record():
        text = f"Drill in {drill.room}: {spot} {verdict}. {reason_words(result['detail'])}"
    log(drill.sensor, text, by, now)
    return drill


@transaction.atomic
def finish(drill: Commissioning, *, by: User, now: datetime) -> None:
    if Commissioning.objects.filter(pk=drill.pk, ends_at__gt=now).update(ends_at=now):
        log(drill.sensor, f"Drill in {english(drill.room)} ended", by, now)


def _judge_room(room: Room, since: datetime) -> dict[str, Any]:
    """Room sensors cover a room between them, so any of those in the bedroom may answer.

    It must have gone on since the last spot, or it might only be holding what it saw there.
    """
    own = Track.objects.filter(sensor__room=room, sensor__place=BEDROOM, sensor__retired_at=None)
    tracks = own.filter(sensor__kind__in=[*LOCATING, DOOR]).select_related("sensor")
    said = [(track.sensor, last) for track in tracks if (last := track.last_said)]
    active = [
        sensor.name or sensor.serial
        for sensor, (on, at) in said
        if at > since and (on or sensor.kind == DOOR)
    ]
    detail = say("drill_noticed", names=", ".join(active)) if active else say("drill_unnoticed")
    return {"passed": bool(active), "detail": detail}


def _judge(sensor: Sensor, now: datetime) -> dict[str, Any]:
    start = now - LOOKS_BACK
    samples = samples_between(usable_batches(sensor.pk), start, now)
    time_us, needed = samples.time_us, LEAST_SECONDS
    if sensor.reports:
        # A device that sends only its decisions sends them some seconds apart.
        decided = sensor.batches.filter(last_at__range=(start, now), error="")
        time_us, needed = np.array([t for b in decided for t in b.samples.time_us], np.int64), 2
    seconds = min(len(np.unique(time_us // US_PER_S)), LOOKS_BACK.seconds)
    passed, detail = seconds >= needed, [say("drill_heard", seconds=seconds)]
    if len(samples) and "antenna" in SIGNALS[sensor.signal].checks:
        rssi_dbm = float(np.median(samples.values[:, RSSI]))
        passed = passed and rssi_dbm >= WEAK_DBM
        detail.append(say("drill_strength", dbm=round(rssi_dbm)))
    if sensor.room_id:
        # A sensor in the room sends data whether or not it can see the spot.
        episodes = overlapping(Episode.objects.filter(sensor=sensor), start, now)
        seen_s = sum(
            (episode.ended_at - max(episode.started_at, start)).total_seconds()
            for episode in episodes.exclude(activity__in=[UNKNOWN, NO_ACTIVITY])
        )
        passed = passed and seen_s >= LEAST_SECONDS
        detail.append(say("drill_saw", seconds=round(seen_s)))
    return {"passed": passed, "detail": detail}
