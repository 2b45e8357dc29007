"""Checks of an installation. Each finding says what to do about it."""

import shutil
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import Literal, NamedTuple

import redis
from django.conf import settings
from django.core import checks
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from devices.models import Fault, FaultKind, Ward
from harweb.accounts.models import Role, User
from harweb.guards import DATABASE_DOWN
from harweb.monitoring import health
from pipeline.errors import InputError
from recognition import lineup
from recognition.models import ModelVersion, Schedule, TrainingRun

MOST_SKEW = timedelta(seconds=2)
TRAINING_LATE = timedelta(minutes=30)
LOW_DISK_GB, FULL_DISK_GB = 5, 0.5


class Finding(NamedTuple):
    level: Literal["ok", "warning", "failed"]
    text: str


def examine() -> Iterator[tuple[str, Finding]]:
    for topic, check in CHECKS.items():
        try:
            findings = list(check())
        except DATABASE_DOWN as error:
            findings = [Finding("failed", f"The database cannot be used: {str(error).strip()}")]
        yield from ((topic, finding) for finding in findings)
        if topic == "Database" and findings[0].level == "failed":
            return


def _settings() -> Iterator[Finding]:
    if settings.DEBUG:
        yield Finding("failed", "HARWEB_DEBUG is on, which shows secrets on error pages.")
    if not settings.PUBLIC_URL.startswith("https://"):
        yield Finding(
            "warning", "HARWEB_URL is not an https:// address, so only this machine is served."
        )
    else:
        found = [
            m for m in checks.run_checks(include_deployment_checks=True) if not m.is_silenced()
        ]
        yield from (Finding("failed", message.msg) for message in found)
    yield Finding(
        "ok", f"{'Cluster' if settings.CLUSTER else 'Embedded'} mode, in {settings.TIME_ZONE}."
    )


def _disk() -> Iterator[Finding]:
    free_gb = shutil.disk_usage(settings.DATA_DIR).free / 1e9
    text = f"{free_gb:.1f} GB free at {settings.DATA_DIR}."
    yield Finding(
        "failed" if free_gb < FULL_DISK_GB else "warning" if free_gb < LOW_DISK_GB else "ok", text
    )


def _redis() -> Iterator[Finding]:
    if settings.CLUSTER:
        try:
            redis.Redis.from_url(
                settings.REDIS_URL, socket_timeout=3, socket_connect_timeout=3
            ).ping()
            yield Finding("ok", "It answers.")
        except redis.RedisError as error:
            yield Finding("failed", f"It does not answer: {error}")


def _database() -> Iterator[Finding]:
    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        yield Finding(
            "failed", "Its tables are missing or old. harweb serve brings them up to date."
        )
    else:
        yield Finding("ok", f"{connection.display_name} answers, and is up to date.")


def _workers() -> Iterator[Finding]:
    now = timezone.now()
    start = "harweb worker and harweb beat" if settings.CLUSTER else "harweb serve"
    if not health.up_since(now=now):
        yield Finding(
            "failed", f"The sweep is not running, so no alert can be raised. Start {start}."
        )
    elif (
        delay := health.delay(list(Ward.objects.values_list("pk", flat=True)), now=now)
    ) > health.BEHIND_AFTER:
        yield Finding(
            "failed", f"Recognition is {delay.total_seconds():.0f} s behind. Add a live worker."
        )
    else:
        yield Finding("ok", "The sweep is running, and recognition keeps up.")
    waiting = TrainingRun.objects.filter(
        state=TrainingRun.State.WAITING, asked_at__lt=now - TRAINING_LATE
    )
    if waiting.exists() or Schedule.objects.filter(next_at__lt=now - TRAINING_LATE).exists():
        yield Finding("warning", "Training is overdue. Is harweb worker --queue training running?")


def _clocks() -> Iterator[Finding]:
    problems = []
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT clock_timestamp()")
            if (skew := abs(cursor.fetchone()[0] - timezone.now())) > MOST_SKEW:
                problems.append(
                    Finding(
                        "failed",
                        f"The database's clock is {skew.total_seconds():.0f} s off. Run NTP.",
                    )
                )
    for fault in Fault.objects.filter(kind=FaultKind.WRONG_CLOCK, ended_at=None):
        problems.append(Finding("warning", f"{fault.device}: {fault.reason}"))
    yield from problems or [Finding("ok", "No clock is known to be wrong.")]


def _models() -> Iterator[Finding]:
    running = ModelVersion.objects.filter(deployments__isnull=False, deployments__ended_at=None)
    versions, problems = set(running.values_list("pk", flat=True)), []
    for version in sorted(versions):
        try:
            lineup.loaded.__wrapped__(version)
        except InputError as error:
            problems.append(
                Finding("failed", f"Version {version} cannot run; roll it back. {error}")
            )
    yield from problems or [Finding("ok", f"All {len(versions)} in use load and run.")]


def _people() -> Iterator[Finding]:
    if not User.objects.filter(role=Role.ADMINISTRATOR, is_active=True).exists():
        yield Finding("warning", "There is no administrator. Run harweb createsuperuser.")
    for ward in Ward.objects.filter(contacts=None):
        yield Finding("warning", f"{ward} has no escalation chain, so alerts stop at its screens.")


CHECKS: dict[str, Callable[[], Iterator[Finding]]] = {
    "Settings": _settings,
    "Disk": _disk,
    "Redis": _redis,
    "Database": _database,
    "Workers": _workers,
    "Clocks": _clocks,
    "Models": _models,
    "People": _people,
}
