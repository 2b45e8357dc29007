"""Training runs: when they are due, what they do, and when a result may take over by itself."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from threading import Event, Thread

import msgspec
from django.db import DatabaseError, connection, transaction
from django.utils import timezone

from devices.models import Room, Ward
from pipeline import bundles
from pipeline.errors import InputError
from pipeline.evaluation.results import Scores
from pipeline.evaluation.scores import score
from pipeline.methods import DEFAULT_METHODS, UNTRAINED, method_named
from pipeline.options import Options
from pipeline.recogniser import Progress
from pipeline.recording import Recording
from pipeline.watching import FALLS
from recognition import lessons, lineup, registry
from recognition.labels import Person
from recognition.models import (
    Correction,
    Deployment,
    ImportedRecording,
    ModelVersion,
    Schedule,
    TrainingRun,
)

logger = logging.getLogger(__name__)
State = TrainingRun.State

PULSE_S = 1
DEAD_AFTER = timedelta(seconds=60)
TOO_FEW = (
    "There must be labelled recordings both to learn from and to test on, and there are {} and "
    "{}. Teach the room at least two rounds, or import recordings."
)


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


def ask_for_all(ward: Ward, *, by: Person, now: datetime) -> list[TrainingRun]:
    """Ask for a run wherever the ward has labels, by the method that runs there now."""
    labelled = {
        *Correction.objects.in_wards([ward]).values_list("room", "sensor__signal"),
        *ImportedRecording.objects.in_wards([ward]).values_list("room", "signal"),
    }
    rooms, wanted = ward.rooms.in_bulk(), {}
    for room_id, signal in sorted(labelled, key=str):
        method, options = DEFAULT_METHODS[signal], dict[str, str]()
        if current := _running(ward, rooms.get(room_id), signal, registry.slot_of(method, signal)):
            method = current.method
            options = current.runs.values_list("options", flat=True).first() or {}
        wanted[room_id if method_named(method).per_room else None, signal, method] = options
        falls = Correction.objects.in_wards([ward]).filter(sensor__signal=signal, activity="fall")
        if (fall_method := UNTRAINED.get(signal, {}).get(FALLS)) and falls.exists():
            wanted[None, signal, fall_method] = {}
    runs = [
        ask(ward, rooms.get(room_id), signal, method, options, by=by, now=now)
        for (room_id, signal, method), options in wanted.items()
    ]
    # Even then there is a run, so that the page says why no model came of it.
    return runs or [ask(ward, None, "rfid", DEFAULT_METHODS["rfid"], {}, by=by, now=now)]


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
    same = {"ward": ward, "room": room, "signal": signal, "method": method, "options": options}
    waiting = TrainingRun.objects.filter(state=State.WAITING, **same).first()
    return waiting or TrainingRun.objects.create(by=by, asked_at=now, **same)


def take_next(*, now: datetime) -> TrainingRun | None:
    TrainingRun.objects.filter(state=State.RUNNING, alive_at__lt=now - DEAD_AFTER).update(
        state=State.FAILED,
        message="The training process stopped: it was killed or ran out of memory.",
    )
    for run in TrainingRun.objects.filter(state=State.WAITING).order_by("pk"):
        if TrainingRun.objects.filter(pk=run.pk, state=State.WAITING).update(
            state=State.RUNNING, alive_at=now
        ):
            return run
    return None


def carry_out(run: TrainingRun) -> None:
    try:
        with _reporting(run) as progress:
            run.state, run.message = State.DONE, _train(run, progress)
    except InputError as error:
        too_few = "label" in str(error)
        run.state, run.message = State.TOO_FEW_LABELS if too_few else State.FAILED, str(error)
    except Exception as error:
        logger.exception("Training run %s failed", run.pk)
        run.state, run.message = State.FAILED, f"{type(error).__name__}: {error}"
    run.progress, run.alive_at = 1, timezone.now()
    run.save()


@contextmanager
def _reporting(run: TrainingRun) -> Iterator[Progress]:
    """Store the run's progress every second, which also shows that it is alive."""
    latest, finished = {"message": "Reading the labels", "progress": 0.0}, Event()

    def pulse() -> None:
        while not finished.wait(PULSE_S):
            try:
                TrainingRun.objects.filter(pk=run.pk).update(alive_at=timezone.now(), **latest)
            except DatabaseError:
                logger.warning("The progress of training run %s was not stored", run.pk)
            connection.close()

    thread = Thread(target=pulse, name="training pulse", daemon=True)
    thread.start()
    try:
        yield lambda stage, done: latest.update(message=stage, progress=done)
    finally:
        finished.set()
        thread.join()


def _train(run: TrainingRun, progress: Progress) -> str:
    now = timezone.now()
    found = lessons.gather(run.ward, run.room, run.signal, run.method, now=now)
    slot = registry.slot_of(run.method, run.signal)
    run.rival = _running(run.ward, run.room, run.signal, slot)
    seen = set(run.rival.learned_from) if run.rival else set()
    held_out = [recording for recording in found.held_out if recording.name not in seen]
    if not found.learn or not held_out:
        raise InputError(TOO_FEW.format(len(found.learn), len(held_out)))
    run.labels_digest = lessons.digest([*found.learn, *held_out])
    same = {name: getattr(run, name) for name in ("room", "method", "options", "labels_digest")}
    if not run.by and TrainingRun.objects.filter(ward=run.ward, state=State.DONE, **same).exists():
        return "No label has changed since the last run."

    bundle = bundles.train(
        run.method, found.learn, run.options, progress, simulated=found.simulated
    )
    progress("Scoring on the held-out recordings", 0.9)
    # What is scored is what a worker will load.
    [model] = bundles.unpack(bundles.pack(bundle)).models.values()
    scores, rival_scores = score(model, held_out), _score_rival(run, slot, held_out)
    [run.candidate] = registry.register(
        bundle,
        run.ward,
        run.room,
        f"Trained at the request of {run.by}" if run.by else "Trained on schedule",
        now=now,
        learned_from=[recording.name for recording in found.learn],
        scores=msgspec.to_builtins(scores),
    )
    run.rival_scores = msgspec.to_builtins(rival_scores)
    return _decide(run, run.candidate, scores, rival_scores, slot)


def _score_rival(run: TrainingRun, slot: str, held_out: list[Recording]) -> Scores | None:
    if run.rival:
        return score(lineup.loaded(run.rival.pk), held_out)
    default = UNTRAINED.get(run.signal, {}).get(slot)
    return score(lineup.untrained(default), held_out) if default else None


def _decide(
    run: TrainingRun, candidate: ModelVersion, scores: Scores, rival: Scores | None, slot: str
) -> str:
    if not Schedule.objects.filter(ward=run.ward, promotes=True).exists():
        return "The candidate is ready. A person decides whether to promote it."
    rival_says = run.rival.activities if run.rival else []
    if doubt := objection(scores, candidate.activities, rival, rival_says):
        return f"Not promoted: {doubt}."
    rooms = [run.room] if run.room else list(run.ward.rooms.all())
    # It was measured against one rival, so it takes only that rival's place.
    beaten = [room for room in rooms if _running(run.ward, room, run.signal, slot) == run.rival]
    registry.promote(candidate, beaten, by=None, now=timezone.now())
    return "Promoted automatically: it did better on the held-out recordings, and nowhere worse."


def objection(new: Scores, says: list[str], old: Scores | None, old_says: list[str]) -> str:
    """Return why a candidate may not take over by itself, or nothing."""
    if set(old_says) - set(says):
        return "it knows fewer activities than the current model"
    if set(says) - set(new.activities):
        return "the held-out recordings do not test all of its activities"
    if old is None:
        return "there is no current model to measure it against"
    for kind, before in old.events.items():
        after = new.events.get(kind)
        if after is None or after.caught < before.caught:
            return f"it catches fewer of the events of kind {kind.replace('_', ' ')}"
        if after.false_alarms > before.false_alarms:
            return f"it raises more false alarms of kind {kind.replace('_', ' ')}"
    return "" if new.macro_f1 > old.macro_f1 else "it is no better than the current model"


def _running(ward: Ward, room: Room | None, signal: str, slot: str) -> ModelVersion | None:
    """Return the model in force in a room, or the one most lately promoted in the ward."""
    running = Deployment.objects.in_wards([ward]).filter(signal=signal, slot=slot, ended_at=None)
    deployment = (running.filter(room=room) if room else running).first()
    return deployment.model if deployment else None
