from django.utils import timezone

from devices import metering
from harweb.celery import app


@app.task
def prune_power() -> None:
    metering.prune(now=timezone.now())
