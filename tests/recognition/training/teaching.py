"""Teach a room as staff would, and train on it."""

from datetime import timedelta

from django.urls import reverse

from recognition.models import TrainingRun
from recognition.tasks import retrain
from recognition.training import labels
from tests.home import NIGHT, acted

ROUND = [
    ("lying", 30),
    ("sitting_on_bed", 20),
    ("walking", 20),
    ("sitting_on_chair", 30),
    ("walking", 20),
    ("sitting_on_bed", 20),
]


def teach(home, resident, rounds=4, start=NIGHT, swap=None, script=ROUND):
    home.send(resident.sensor, acted(script * rounds, start))
    for activity, seconds in [*script * rounds, (None, 0)]:
        said = (swap or {}).get(activity, activity)
        labels.teach(resident.sensor, resident.stay.room, said, by=home.nurse, now=start)
        start += timedelta(seconds=seconds)


def train_now(manager, home):
    manager.post(reverse("train_now", args=[home.ward.pk]))
    retrain()
    return TrainingRun.objects.first()


def running(room):
    return [d.model for d in room.deployments.filter(ended_at=None)]
