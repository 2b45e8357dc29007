import csv
import io
import logging
import zipfile
from datetime import timedelta

import numpy as np
import pytest
from django.db import IntegrityError, transaction
from django.urls import reverse
from django.utils import timezone

from devices.models import ReadingBatch
from harweb.alerts import actions
from harweb.alerts.states import Outcome
from harweb.core.logs import Formatter
from harweb.inventory.enrolment import save_device
from harweb.privacy import export as privacy_export
from harweb.privacy import retention
from harweb.privacy.erasure import erase
from harweb.records.models import AuditEntry
from harweb.reports import new_samples
from harweb.residents import admissions
from pipeline.errors import InputError
from recognition.models import Episode, Resident
from recognition.training import labels
from tests.harweb.access.furnished import NAME, furnished
from tests.harweb.access.test_routes import stored
from tests.home import GETS_UP, IN_BED, NIGHT, acted, later


def test_only_old_samples_expire_and_not_those_around_an_alert_or_under_a_label(home):
    resident = home.resident()
    for hours, script in enumerate([[IN_BED], [IN_BED], [IN_BED], GETS_UP]):
        home.send(resident.sensor, acted(script, later(hours=hours)))
    labels.correct(
        resident, "lying", later(hours=1), later(5, hours=1), by=home.nurse, now=later(hours=5)
    )
    new_samples.keep_up(now=later(hours=5))
    before = stored()

    retention.expire(now=NIGHT + timedelta(29))
    assert stored() == before
    retention.expire(now=NIGHT + timedelta(3000))

    kept = [batch.first_at - NIGHT for batch in ReadingBatch.objects.all()]
    assert {age // timedelta(hours=1) for age in kept} == {1, 3}
    assert stored() | {ReadingBatch: None} == before | {ReadingBatch: None}


def test_an_administrator_sets_periods_and_an_open_alert_outlives_them(home, client):
    closed, waiting = home.resident(), home.resident()
    home.act(waiting, GETS_UP)
    now = home.act(closed, GETS_UP)
    actions.resolve_alert(closed.alerts.get().pk, Outcome.REAL, by=home.nurse, now=now)
    client.force_login(home.staff("administrator"))

    assert "at least 46" in client.post(reverse("retention"), {"episodes": 2}).text
    periods = {"episodes": 50, "alerts": 50, "days": 50, "messages": 1}
    client.post(reverse("retention"), periods | {"confirmed": ""})
    retention.expire(now=NIGHT + timedelta(51))

    assert not Episode.objects.exists()
    assert home.ward.alerts.get().resident == waiting


def test_an_export_holds_their_samples_and_nobody_elses(home):
    first, second = home.resident("First"), home.resident("Second", signal=None)
    home.send(first.sensor, samples := acted([("lying", 40)], NIGHT))
    admissions.take_back(first.assignments.get(), now=later(20))
    admissions.assign_sensor(second, first.sensor, at=later(20))

    archive = zipfile.ZipFile(privacy_export.export(first, by=home.nurse, now=later(60)))

    [name] = [name for name in archive.namelist() if name.endswith(".npz")]
    theirs = samples[samples.time_us < later(20).timestamp() * 1e6]
    np.testing.assert_allclose(np.load(archive.open(name))["values"], theirs.values, atol=1e-3)
    assert {"residents.csv", "episodes.csv", "agreements.csv", "audit_entries.csv"} <= set(
        archive.namelist()
    )
    assert b"Second" not in b"".join(map(archive.read, archive.namelist()))


def test_what_a_sensor_saw_in_another_room_is_neither_exported_nor_erased_with_them(home):
    resident, by = home.resident(signal=None), home.nurse
    moved = home.sensor(room=home.room())
    home.send(moved, acted([IN_BED], NIGHT))
    moved.room = resident.stay.room
    save_device(moved, by=by, now=later(60))
    admissions.discharge(resident, now=later(120))

    archive = zipfile.ZipFile(privacy_export.export(resident, by=by, now=later(180)))
    erase(resident, resident.name, by=by, now=later(180))

    assert not [name for name in archive.namelist() if name.endswith(".npz")]
    assert moved.batches.exists()


def test_a_formula_stays_text_in_every_export(db, client):
    home = furnished("=1+1")
    manager, alert, ids = home.staff("manager", "=1+1"), home.things["alert"], home.ids
    actions.resolve_alert(alert.pk, Outcome.REAL, "=1+1", by=manager, now=timezone.now())
    client.force_login(manager)
    pages = [reverse("reports", args=[ids["ward"]]), reverse("pack", args=[ids["resident"]])]

    files = [
        client.get(page, {"csv": t}).content for page in pages for t in ("monitored", "alerts")
    ]
    files += [
        client.get(url, {"csv": 1}).content
        for url in (reverse("audit"), reverse("alert", args=[alert.pk]))
    ]
    export = client.post(reverse("export_resident", args=[ids["resident"]]))
    archive = zipfile.ZipFile(io.BytesIO(export.getvalue()))
    files.append(b"".join(archive.read(n) for n in archive.namelist() if n.endswith(".csv")))

    for content in files:
        cells = [
            cell for row in csv.reader(io.StringIO(content.decode("utf-8-sig"))) for cell in row
        ]
        assert "'=1+1" in cells
        assert not [cell for cell in cells if cell.startswith(("=", "+", "@"))]


def test_erasure_needs_a_discharge_and_their_name_and_leaves_only_the_audit_log(db, client):
    home = furnished()
    resident, manager, now = home.things["resident"], home.staff("manager"), timezone.now()
    other = home.resident("Stays Here")
    home.act(other, GETS_UP, now - timedelta(minutes=1))
    fixed = home.sensor(room=resident.stay.room)
    home.send(fixed, acted([IN_BED], now - timedelta(minutes=1)))
    labels.teach(fixed, fixed.room, "lying", by=manager, now=now - timedelta(minutes=1))
    with pytest.raises(InputError, match="Discharge them first"):
        erase(resident, NAME, by=manager, now=now)
    admissions.discharge(resident, now=now)
    client.force_login(manager)
    url = reverse("erase_resident", args=[resident.pk])

    assert "nothing was erased" in client.post(url, {"confirmation": "Someone"}).text
    client.post(url, {"confirmation": NAME.upper()})

    assert Resident.objects.get() == other
    assert NAME not in str([stored(), list(AuditEntry.objects.values_list())])
    assert {batch.sensor for batch in ReadingBatch.objects.all()} == {other.sensor}
    assert not fixed.corrections.exists()
    assert {episode.resident for episode in Episode.objects.all()} == {other}
    assert (
        f"Erased resident {resident.pk}" in client.get(reverse("audit"), {"kind": "erasure"}).text
    )


def test_no_log_line_holds_a_name_or_a_secret_that_an_error_quoted(home, caplog):
    caplog.handler.setFormatter(Formatter())
    log = logging.getLogger("harweb")
    try:
        with transaction.atomic():
            Resident.objects.create(name=NAME, ward_id=None)
    except IntegrityError:
        log.exception("It failed")
    log.error("Internal Server Error: /password/set/MQ/abc-123/")
    log.error("%s at redis://user:hunter2@host/", home.key)

    assert "It failed" in caplog.text
    for private in (NAME, "abc-123", home.key, "hunter2"):
        assert private not in caplog.text
