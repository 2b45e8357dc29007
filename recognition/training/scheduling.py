"""Ask for training runs: on schedule, or because a person did."""

from datetime import UTC, datetime, timedelta

from django.db import transaction
from django.utils import timezone

from devices.models import Room, Ward
from pipeline import bundles
from pipeline.activities import FALL
from pipeline.errors import InputError
from pipeline.live.runner import ACTIVITY, FALLS
from pipeline.methods import METHODS, method_named
from pipeline.options import Options
from pipeline.signals import SIGNALS, STREAMS
from recognition.models import (
    Correction,
    ImportedRecording,
    Schedule,
    TrainingRun,
)
from recognition.training import discovery, registry, training_data
from recognition.training.labels import Person

State = TrainingRun.State
NO_LABELS = "Nobody has given any label yet. Teach a room, or import labelled recordings."


def next_time(schedule: Schedule, after: datetime, *, days: int) -> datetime | None:
    """Return the schedule's time of day, ``days`` days on, and always later than ``after``."""
    if not schedule.every_days:
        return None
    local = timezone.localtime(after)
    moments = (
        datetime.combine(local.date() + timedelta(days + n), schedule.at, local.tzinfo)
        for n in (0, 1)
    )
    return next(moment.astimezone(UTC) for moment in moments if moment.astimezone(UTC) > after)


def save_schedule(schedule: Schedule, *, now: datetime) -> None:
    schedule.next_at = next_time(schedule, now, days=0)
    schedule.save()


@transaction.atomic
def ask_scheduled(*, now: datetime) -> None:
    for ward in Ward.objects.filter(schedule=None):
        Schedule.objects.get_or_create(ward=ward)
    active = Schedule.objects.select_for_update().exclude(every_days=0)
    for schedule in active.exclude(next_at__gt=now):
        if is_due := schedule.next_at is not None:
            ask_for_all(schedule.ward, by=None, now=now)
        schedule.next_at = next_time(schedule, now, days=schedule.every_days if is_due else 0)
        schedule.save(update_fields=["next_at"])


def ask_for_all(ward: Ward, *, by: Person, now: datetime) -> None:
    """Ask for a run wherever the ward has labels."""
    # Room sensors learn nothing.
    labels = Correction.objects.in_wards([ward]).filter(sensor__signal__in=list(STREAMS))
    labelled = {
        *labels.values_list("room", "sensor__signal"),
        *ImportedRecording.objects.in_wards([ward]).values_list("room", "signal"),
    }
    rooms = ward.rooms.in_bulk()
    for room_id, signal in sorted(labelled, key=str):
        _ask_as_before(ward, rooms.get(room_id), signal, by, now)
    for signal in set(labels.filter(activity=FALL).values_list("sensor__signal", flat=True)):
        if method := SIGNALS[signal].untrained.get(FALLS):
            ask(ward, None, signal, method, {}, by=by, now=now)
    if not labelled:
        # Even then there is a run, so that the page says why no model came of it.
        TrainingRun.objects.create(
            ward=ward, state=State.TOO_FEW_LABELS, message=NO_LABELS, by=by, asked_at=now
        )


def ask_for_room(room: Room, signal: str, *, by: Person, now: datetime) -> None:
    method, _ = _recipe(room.ward, room, signal)
    training_data.check_enough(
        room.ward, room if method_named(method).per_room else None, signal, now=now
    )
    _ask_as_before(room.ward, room, signal, by, now)


def _recipe(ward: Ward, room: Room | None, signal: str) -> tuple[str, Options]:
    """Return the method that runs there now, with its options, or else the default."""
    current = registry.in_force(ward, room, signal, ACTIVITY)
    # States that were found in one resident's days are no recipe for the whole ward.
    # Nor can a researcher's own classifier be trained here: the default is tried against it.
    if current and current.method in METHODS and current.method != discovery.METHOD:
        return current.method, current.runs.values_list("options", flat=True).first() or {}
    return SIGNALS[signal].method, {}


def _ask_as_before(ward: Ward, room: Room | None, signal: str, by: Person, now: datetime) -> None:
    method, options = _recipe(ward, room, signal)
    own_room = room if method_named(method).per_room else None
    ask(ward, own_room, signal, method, options, by=by, now=now)


def ask(
    ward: Ward,
    room: Room | None,
    signal: str,
    method: str,
    options: Options,
    *,
    by: Person,
    now: datetime,
) -> TrainingRun:
    bundles.check_reads(method, SIGNALS[signal])
    if method_named(method).per_room and not room:
        raise InputError(f"A model of the method {method} knows one room; say which.")
    same = {"ward": ward, "room": room, "signal": signal, "method": method, "options": options}
    waiting = TrainingRun.objects.filter(state=State.WAITING, **same).first()
    return waiting or TrainingRun.objects.create(by=by, asked_at=now, **same)
