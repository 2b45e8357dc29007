from celery import shared_task
from django.utils import timezone

from recognition.training import retraining, scheduling


@shared_task
def retrain() -> None:
    """Start the runs that the schedules call for, and work through all that are waiting."""
    scheduling.ask_scheduled(now=timezone.now())
    while run := retraining.take_next(now=timezone.now()):
        retraining.carry_out(run)
