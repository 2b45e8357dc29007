"""Erase a resident for good."""

from datetime import datetime

from django.db import transaction

from devices.merging import split_at
from harweb.accounts.models import User
from harweb.core.push import refresh_on_commit
from harweb.integrations import feed
from harweb.privacy import scrubbing
from harweb.privacy.held_data import sensed_times, unnamed_rows
from harweb.privacy.retention import delete_in_steps
from harweb.records import audit
from pipeline.errors import InputError
from recognition.models import Resident, Track


def erase(resident: Resident, confirmation: str, *, by: User, now: datetime) -> None:
    """Erase a discharged resident for good. ``confirmation`` is their name, typed again."""
    if confirmation.casefold().split() != resident.name.casefold().split():
        raise InputError("That is not their name, so nothing was erased.")
    _check_discharged(resident)
    audit.record(audit.Kind.ERASURE, "Began to erase a resident", resident, by=by, now=now)
    # The bulk goes first, in short steps. If this is cut off, erasing again finishes the job.
    for sensed in sensed_times(resident, now):
        # A row may also hold the samples of whoever had the sensor before or after.
        split_at(sensed.batches, sensed.start)
        split_at(sensed.batches, sensed.end)
        delete_in_steps(sensed.batches)
        Track.objects.filter(sensor=sensed.sensor, last_at__lte=sensed.end).delete()
    many = (resident.episodes, resident.alerts, resident.rounds, resident.checks)
    for rows in (*unnamed_rows(resident, now), *(each.all() for each in many)):
        delete_in_steps(rows)
    with transaction.atomic():
        Resident.objects.select_for_update().get(pk=resident.pk)
        _check_discharged(resident)
        audit.record(audit.Kind.ERASURE, "Erased a resident", resident, by=by, now=now)
        feed.announce_erasure(resident, now=now)
        refresh_on_commit([resident.ward_id])
        resident.delete()
        transaction.on_commit(scrubbing.empty_the_log)


def _check_discharged(resident: Resident) -> None:
    if resident.stay:
        raise InputError("They are still staying here. Discharge them first.")
