"""Checks of an installation. Each finding says what to do about it."""

import shutil
from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial
from typing import NamedTuple

import redis
from django.conf import settings
from django.core import checks
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from devices.models import Fault, FaultKind, Ward
from harweb.accounts.models import Role, User
from harweb.alerts.models import Contact
from harweb.alerts.transports import mail
from harweb.core.limits import DATABASE_DOWN
from harweb.integrations.models import Webhook
from harweb.monitoring import health, heartbeat
from pipeline.errors import InputError
from recognition import active_models
from recognition.models import Deployment, Schedule, TrainingRun

MOST_SKEW_S = 2
TRAINING_LATE = timedelta(minutes=30)
LOW_DISK_GB, FULL_DISK_GB = 5, 0.5


class Finding(NamedTuple):
    level: str
    text: str


ok, warning, failed = (partial(Finding, level) for level in ("ok", "warning", "failed"))


def examine() -> Iterator[tuple[str, Finding]]:
    for topic, check in CHECKS.items():
        try:
            findings = list(check())
        except DATABASE_DOWN as error:
            findings = [failed(f"The database cannot be used: {str(error).strip()}")]
        yield from ((topic, finding) for finding in findings)
        if check is _database and findings[0].level == "failed":
            return


def _settings() -> Iterator[Finding]:
    if settings.DEBUG:
        yield failed("HARWEB_DEBUG is on, which shows secrets on error pages.")
    if settings.PUBLIC_URL.startswith("https://"):
        found = checks.run_checks(include_deployment_checks=True)
        yield from (failed(message.msg) for message in found if not message.is_silenced())
    else:
        yield warning("HARWEB_URL is not an https:// address, so only this machine is served.")
    yield ok(f"{'Cluster' if settings.CLUSTER else 'Embedded'} mode, in {settings.TIME_ZONE}.")


def _disk() -> Iterator[Finding]:
    free_gb = shutil.disk_usage(settings.DATA_DIR).free / 1e9
    level = failed if free_gb < FULL_DISK_GB else warning if free_gb < LOW_DISK_GB else ok
    yield level(f"{free_gb:.1f} GB free at {settings.DATA_DIR}.")


def _redis() -> Iterator[Finding]:
    if not settings.CLUSTER:
        return
    client = redis.Redis.from_url(settings.REDIS_URL, socket_timeout=3, socket_connect_timeout=3)
    try:
        client.ping()
        yield ok("It answers.")
    except redis.RedisError as error:
        yield failed(f"It does not answer: {error}")


def _database() -> Iterator[Finding]:
    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        yield failed("Its tables are missing or old. harweb serve brings them up to date.")
    else:
        yield ok(f"{connection.display_name} answers, and is up to date.")


def _workers() -> Iterator[Finding]:
    now = timezone.now()
    if not health.up_since(now=now):
        start = "harweb worker and harweb beat" if settings.CLUSTER else "harweb serve"
        yield failed(f"The sweep is not running, so no alert can be raised. Start {start}.")
    elif (delay := health.delay(Ward.objects.all(), now=now)) > health.BEHIND_AFTER:
        yield failed(f"Recognition is {delay.total_seconds():.0f} s behind. Add a live worker.")
    else:
        yield ok("The sweep is running, and recognition keeps up.")
    late = now - TRAINING_LATE
    waiting = TrainingRun.objects.filter(state=TrainingRun.State.WAITING, asked_at__lt=late)
    if waiting.exists() or Schedule.objects.filter(next_at__lt=late).exists():
        yield warning("Training is overdue. Is harweb worker --queue training running?")


def _clocks() -> Iterator[Finding]:
    wrong = Fault.objects.filter(kind=FaultKind.WRONG_CLOCK, ended_at=None)
    problems = [warning(f"{fault.device}: {fault.reason}") for fault in wrong]
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT clock_timestamp()")
            skew_s = abs(cursor.fetchone()[0] - timezone.now()).total_seconds()
        if skew_s > MOST_SKEW_S:
            problems.append(failed(f"The database's clock is {skew_s:.0f} s off. Run NTP."))
    yield from problems or [ok("No clock is known to be wrong.")]


def _models() -> Iterator[Finding]:
    running = Deployment.objects.filter(ended_at=None).values_list("model", flat=True)
    versions, problems = sorted(set(running)), []
    for version in versions:
        try:
            active_models.read(version)
        except InputError as error:
            problems.append(failed(f"Version {version} cannot run; roll it back. {error}"))
    yield from problems or [ok(f"All {len(versions)} in use load and run.")]


def _people() -> Iterator[Finding]:
    if not User.objects.filter(role=Role.ADMINISTRATOR, is_active=True).exists():
        yield warning("There is no administrator. Run harweb createsuperuser.")


def _messages() -> Iterator[Finding]:
    for ward in Ward.objects.filter(contacts=None):
        yield warning(f"{ward} has no contact, so alerts stop at its screens. See Escalation.")
    now = timezone.now()
    for table in (Contact, Webhook):
        for one in table.objects.filter(table.failing(now)):
            yield warning(f"Messages to {one} in {one.ward} are not getting through. {one.error}")
    if shortfall := heartbeat.shortfall():
        yield warning(f"{shortfall} An administrator sets it at /heartbeat/.")
    else:
        yield ok("A heartbeat is set.")


def _mail() -> Iterator[Finding]:
    if not settings.EMAIL_URL:
        yield warning(
            "EMAIL_URL is not set, so alerts and password links by email need a mail server on "
            "this machine, port 25. A container has none."
        )
    elif trouble := mail.trouble():
        yield failed(f"{trouble} Check EMAIL_URL.")
    else:
        yield ok("The server in EMAIL_URL lets harweb in. No message was sent.")


CHECKS: dict[str, Callable[[], Iterator[Finding]]] = {
    "Settings": _settings,
    "Disk": _disk,
    "Redis": _redis,
    "Database": _database,
    "Workers": _workers,
    "Clocks": _clocks,
    "Models": _models,
    "People": _people,
    "Mail": _mail,
    "Messages": _messages,
}
