"""Carry out training runs."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from threading import Event, Thread

import msgspec
from django.db import DatabaseError, connection
from django.utils import timezone

from pipeline import bundles
from pipeline.errors import InputError, TooFewLabels
from pipeline.evaluation.results import Scores
from pipeline.recogniser import Progress
from pipeline.recording import Recording
from pipeline.signals import SIGNALS
from recognition import active_models, fall_cover
from recognition.models import (
    ModelVersion,
    Schedule,
    TrainingRun,
)
from recognition.training import comparing, discovery, registry, training_data

logger = logging.getLogger(__name__)
State = TrainingRun.State

PULSE_S = 1
DEAD_AFTER = timedelta(seconds=60)
TOO_FEW = (
    "There must be labelled recordings both to learn from and to test on, and there are {} and "
    "{}. Teach the room at least two rounds, or import recordings."
)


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
            work = discovery.find_states if run.resident_id else _train
            run.state, run.message = State.DONE, work(run, progress)
    except TooFewLabels as error:
        run.state, run.message = State.TOO_FEW_LABELS, str(error)
    except InputError as error:
        run.state, run.message = State.FAILED, str(error)
    except Exception:
        logger.exception("Training run %s failed", run.pk)
        run.state, run.message = State.FAILED, "Something went wrong. The server's log says what."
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
    found = training_data.gather(run.ward, run.room, run.signal, run.method, now=now)
    slot = registry.slot_of(run.method, run.signal)
    run.rival = registry.in_force(run.ward, run.room, run.signal, slot)
    seen = set(run.rival.learned_from) if run.rival else set()
    held_out = [recording for recording in found.held_out if recording.name not in seen]
    withheld = training_data.WITHHELD.format(found.withheld) * bool(found.withheld)
    if not found.learn or not held_out:
        raise TooFewLabels(TOO_FEW.format(len(found.learn), len(held_out)) + withheld)
    run.labels_digest = training_data.digest([*found.learn, *held_out])
    same = {name: getattr(run, name) for name in ("room", "method", "options", "labels_digest")}
    if not run.by and TrainingRun.objects.filter(ward=run.ward, state=State.DONE, **same).exists():
        return "No label has changed since the last run." + withheld

    bundle = bundles.train(
        run.method, found.learn, run.options, progress, simulated=found.simulated
    )
    progress("Scoring on the held-out recordings", 0.9)
    # What is scored is what a worker will load.
    [model] = bundles.unpack(bundles.pack(bundle)).models.values()
    scores, rival_scores = comparing.score(model, held_out), _score_rival(run, slot, held_out)
    [run.candidate] = registry.register(
        bundle,
        run.ward,
        run.room,
        f"Trained at the request of {run.by}" if run.by else "Trained on schedule",
        now=now,
        learned_from=[recording.name for recording in found.learn],
        scores=msgspec.to_builtins(scores),
    )
    fall_cover.note_taught(run.candidate, found.saw_falls, now=now)
    run.rival_scores = msgspec.to_builtins(rival_scores)
    return _decide(run, run.candidate, scores, rival_scores, slot) + withheld


def _score_rival(run: TrainingRun, slot: str, held_out: list[Recording]) -> Scores | None:
    if run.rival:
        return comparing.score(active_models.loaded(run.rival.pk), held_out)
    default = SIGNALS[run.signal].untrained.get(slot)
    return comparing.score(active_models.untrained(default), held_out) if default else None


def _decide(
    run: TrainingRun, candidate: ModelVersion, scores: Scores, rival: Scores | None, slot: str
) -> str:
    if not Schedule.objects.filter(ward=run.ward, promotes=True).exists():
        return "The candidate is ready. A person decides whether to promote it."
    rival_says = run.rival.activities if run.rival else []
    if doubt := comparing.objection(scores, candidate.activities, rival, rival_says):
        return f"Not promoted: {doubt}."
    rooms = [run.room] if run.room else list(run.ward.rooms.all())
    # It was measured against one rival, so it takes only that rival's place.
    beaten = [
        room for room in rooms if registry.in_force(run.ward, room, run.signal, slot) == run.rival
    ]
    if any(registry.lost_by_promoting(candidate, beaten).values()):
        return "Not promoted: it cannot raise every alert that the current model can."
    registry.promote(candidate, beaten, by=None, now=timezone.now())
    return "Promoted automatically: it did better on the held-out recordings, and nowhere worse."
