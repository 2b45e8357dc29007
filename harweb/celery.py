import os
from datetime import datetime
from pkgutil import resolve_name

from celery import Celery
from celery.schedules import schedstate, schedule

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "harweb.settings")

LIVE, TRAINING = QUEUES = ("live", "training")
# This one runs when new batches wake it.
RECOGNISE = "harweb.monitoring.tasks.recognise"
# Task, seconds between runs, and queue. Beat follows this in a cluster; threads do when embedded.
SCHEDULE = (
    ("harweb.monitoring.tasks.sweep", 1, LIVE),
    ("recognition.tasks.retrain", 5, TRAINING),
    ("harweb.reports.tasks.summarise_days", 600, TRAINING),
    ("harweb.reports.tasks.summarise_last_night", 120, TRAINING),
    ("harweb.reports.tasks.take_in_samples", 60, TRAINING),
    ("harweb.records.tasks.audit_promotions", 60, TRAINING),
    ("harweb.monitoring.tasks.merge_batches", 60, TRAINING),
    ("harweb.privacy.tasks.expire", 3600, TRAINING),
    ("harweb.faults.tasks.prune_power", 3600, TRAINING),
)


class Every(schedule):
    """An interval that goes on when the clock is set back. Celery's waits for it to come round."""

    def is_due(self, last_run_at: datetime) -> schedstate:
        if self.maybe_make_aware(last_run_at) > self.now():
            return schedstate(is_due=True, next=self.seconds)
        return super().is_due(last_run_at)


app = Celery("harweb", include=sorted({task.rpartition(".")[0] for task, _, _ in SCHEDULE}))
app.conf.update(
    broker_url=os.environ.get("REDIS_URL") or "memory://",
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    broker_transport_options={"socket_timeout": 5, "socket_connect_timeout": 5},
    task_default_queue=LIVE,
    task_ignore_result=True,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    # Intervals in UTC are not troubled by the clocks changing.
    timezone="UTC",
    beat_scheduler="celery.beat:Scheduler",
    beat_schedule={
        task: {
            "task": task,
            "schedule": Every(every_s),
            "options": {"queue": queue, "expires": 2 * every_s},
        }
        for task, every_s, queue in SCHEDULE
    },
)


def load_tasks() -> None:
    """Call this before any thread runs one: Celery cannot bind tasks while more are being added."""
    for task, _, _ in SCHEDULE:
        resolve_name(task)
    app.finalize()
