"""The hourly deletion of what has been kept long enough."""

from django.utils import timezone

from harweb.celery import app
from harweb.forms import once
from harweb.privacy import retention


@app.task
def expire() -> None:
    once.expire(now=timezone.now())
    retention.expire(now=timezone.now())
