"""Take a logger's file into a resident's mobility, at its own dates. It raises no alert."""

import hashlib
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from django.db import IntegrityError, transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from devices.clock import EPOCH, as_us
from devices.readings import MAX_AHEAD
from harweb.accounts.models import User
from harweb.alerts.states import WrongMoveError
from harweb.core import words
from harweb.records import audit
from harweb.records.models import Retention
from harweb.reports import mobility
from harweb.reports.models import LoggerFile, Movement
from pipeline.errors import InputError
from pipeline.formats import Reader, reader_named
from pipeline.options import Options
from pipeline.recording import Samples
from pipeline.wearable import gait
from pipeline.wearable.gait.totals import during, seconds, totals, without, worn
from recognition.models import Agreement, Resident
from recognition.training.uploads import store_file

MOST_DAYS = 31
MOST_SAMPLES = 70_000_000


class Measured(NamedTuple):
    name: str
    digest: str
    hours: dict[datetime, gait.Gait]


def upload(
    resident: Resident,
    file: Any,
    *,
    placement: str,
    started_at: datetime | None = None,
    options: Options | None = None,
    by: User,
    now: datetime,
) -> list[LoggerFile]:
    """Measure a file, or each recording in a zip: all or none.

    ``started_at`` is for a file that has no dates of its own, or whose clock was wrong.
    """
    if placement not in gait.PLACEMENTS:
        raise InputError(_("Mobility can be measured only at the waist, lower back or chest."))
    _check_agreement(resident)
    reader = reader_named("imu-csv", options or {})
    with tempfile.TemporaryDirectory() as scratch:
        try:
            paths = reader.find([store_file(file, Path(scratch))])
            if started_at and len(paths) > 1:
                raise InputError(_("A start time fits one recording. Upload them one at a time."))
            measured = [_measure(reader, path, started_at, now) for path in paths]
        except InputError as error:
            raise InputError(str(error).replace(f"{scratch}/", "")) from error
    with transaction.atomic():
        Resident.objects.select_for_update(no_key=True).get(pk=resident.pk)
        _check_agreement(resident)
        rows = [_store(resident, own, by, now) for own in measured]
        hours = (hour for own in measured for hour in own.hours)
        mobility.store(resident, mobility.dates_of(hours), now=now)
        audit.change("Uploaded a logger's file", resident, by=by, now=now)
    return rows


@transaction.atomic
def remove(file: LoggerFile, reason: str, *, by: User, now: datetime) -> None:
    """Take a file out of every figure. That it was uploaded stays on the record."""
    resident = Resident.objects.select_for_update(no_key=True).get(pk=file.resident_id)
    if not reason.strip():
        raise InputError(_("Say why the file is removed."))
    standing = LoggerFile.objects.filter(pk=file.pk, removed_at=None)
    if not standing.update(removed_at=now, removed_by=by, removed_for=reason.strip()):
        raise WrongMoveError(_("This file has been removed already."))
    file.movements.all().delete()
    hours = (file.ended_at - file.started_at) // mobility.HOUR + 1
    dates = mobility.dates_of(file.started_at + n * mobility.HOUR for n in range(hours))
    mobility.store(resident, dates, now=now)
    audit.change("Removed a logger's file", resident, by=by, now=now)


def _check_agreement(resident: Resident) -> None:
    if Agreement.withdrawn().filter(resident=resident).exists():
        raise InputError(_("They have not agreed to be monitored, so no file can be added."))


def _measure(reader: Reader, path: Path, started_at: datetime | None, now: datetime) -> Measured:
    pieces, digest = reader.pieces(path), hashlib.sha256()
    first = next(pieces)
    if not (began_at := started_at or first.began_at):
        refusal = _("%(file)s has no dates, or they can be read two ways. Say when it began.")
        raise InputError(refusal % {"file": path})
    began_at = began_at if began_at.tzinfo else timezone.make_aware(began_at)
    shift_us = as_us(began_at) - int(first.samples.time_us[0])

    def dated() -> Iterator[Samples]:
        count = 0
        for own in (piece.samples for piece in chain([first], pieces)):
            count, time_us = count + len(own), own.time_us + shift_us
            if count > MOST_SAMPLES or time_us[-1] > as_us(began_at + timedelta(MOST_DAYS)):
                limits = {"file": path, "days": MOST_DAYS, "millions": MOST_SAMPLES // 10**6}
                refusal = _("%(file)s has over %(days)d days or %(millions)d million rows.")
                raise InputError(refusal % limits)
            if time_us[-1] > as_us(now + MAX_AHEAD):
                refusal = _("%(file)s would end in the future. Say when it really began.")
                raise InputError(refusal % {"file": path})
            digest.update(own.values[:, :3].tobytes())
            yield Samples(time_us, own.values)

    hours = {datetime.fromtimestamp(at, UTC): own for at, own in gait.by_the_hour(dated())}
    return Measured(path.name[:200], digest.hexdigest(), hours)


def _store(resident: Resident, measured: Measured, by: User, now: datetime) -> LoggerFile:
    """Nothing is stored of a time outside their stay and their agreement."""
    allowed = without(mobility.permitted(resident), mobility.as_times([(EPOCH, _kept_from(now))]))
    hours = {hour: during(own, allowed) for hour, own in measured.hours.items()}
    whole, counted = gait.joined(measured.hours.values()), gait.joined(hours.values())
    if not whole.sensed:
        refusal = _("%(file)s has too many gaps for any walk to be seen.")
        raise InputError(refusal % {"file": measured.name})
    if not counted.sensed:
        refusal = _(
            "%(file)s begins on %(time)s, which is outside their stay or their agreement, or older "
            "than this home keeps. If its clock was wrong, say when it really began."
        )
        began_at = datetime.fromtimestamp(whole.sensed[0][0], UTC)
        raise InputError(refusal % {"file": measured.name, "time": words.when(began_at)})
    figures = totals(on_them := worn(counted))
    row = LoggerFile(
        resident=resident,
        name=measured.name,
        digest=measured.digest,
        started_at=datetime.fromtimestamp(counted.sensed[0][0], UTC),
        ended_at=datetime.fromtimestamp(counted.sensed[-1][1], UTC),
        worn_hours=seconds(on_them.sensed) / 3600,
        left_out_hours=max(seconds(whole.sensed) - seconds(counted.sensed), 0) / 3600,
        steps=figures.steps,
        cadence_spm=figures.cadence_spm,
        sit_to_stands=figures.sit_to_stands,
        uploaded_by=by,
        uploaded_at=now,
    )
    _save_once(row)
    Movement.objects.bulk_create(
        Movement(resident=resident, file=row, hour=hour, measured_at=now, **mobility.as_fields(own))
        for hour, own in hours.items()
        if own.sensed
    )
    return row


def _kept_from(now: datetime) -> datetime:
    kinds = [Retention.Kind.EPISODES, Retention.Kind.DAYS]
    kept = Retention.objects.filter(kind__in=kinds).values_list("days", flat=True)
    return max([EPOCH, *(now - timedelta(days) for days in kept if days)])


def _save_once(row: LoggerFile) -> None:
    try:
        with transaction.atomic():
            row.save()
    except IntegrityError:
        if row.resident.logger_files.filter(digest=row.digest, removed_at=None).exists():
            refusal = _("%(file)s was uploaded before, and is counted once.")
        else:
            refusal = _("%(file)s was uploaded for someone else. Remove it there first.")
        raise WrongMoveError(refusal % {"file": row.name}) from None
