"""A ward with one of everything, each under the name that routes use for it."""

from datetime import timedelta

from django.utils import timezone

from harweb.access import stations
from harweb.alerts import actions, delivery, shifts
from harweb.alerts.models import Push
from harweb.alerts.rules.base import Reason
from harweb.care import checks, falls
from harweb.integrations import feed
from harweb.records.models import AuditEntry
from harweb.reports import days
from harweb.webhooks import sending
from pipeline.simulation.actors import record
from recognition.models import ImportedRecording
from recognition.training import labels, scheduling
from tests.harweb.faults.wiring import one_of_each_device
from tests.home import GETS_UP, Home

NAME, WARD = "Zdenka Secret", "Hiddenward"


def one_of_each_entry(home, resident, now):
    """Return what staff record in person."""
    who = {"by": home.nurse, "now": now}
    when = {"occurred_at": now, "raised_at": now, "room": resident.stay.room, "ward": home.ward}
    fall = resident.alerts.create(kind="fall", priority="log", state="logged", **when)
    record = falls.save_record(fall, {"witnessed": "no", "account": resident.name}, **who)
    falls.start_observations(record, **who)
    # A fall during this stay would stop it from being voided or shortened.
    resident.alerts.filter(pk=fall.pk).update(occurred_at=home.since - timedelta(days=1))
    check = checks.record_check(resident, "observation", note=resident.name, **who)
    return {
        "check": check,
        "round": check.rounds.get(),
        "note": check.note,
        "fall": fall,
        "fallrecord": record,
        "fallaction": falls.add_action(record, "Review footwear", resident.name, **who),
    }


def one_of_each_figure(home, resident, now):
    day = {"date": timezone.localdate(now) - timedelta(9), "started_at": now, "ended_at": now}
    totals = {"worn_hours": 13, "steps": 900, "sit_to_stands": 20}
    file = resident.logger_files.create(
        name=f"{resident.name}.csv",
        digest=str(resident.pk),
        started_at=now,
        ended_at=now,
        left_out_hours=0,
        uploaded_by=home.nurse,
        uploaded_at=now,
        **totals,
    )
    lists = {name: [] for name in ("walks", "rises", "sensed", "still")}
    resident.movements.create(file=file, hour=now, measured_at=now, **lists)
    resident.plan_changes.create(rules=["fall"], by=home.nurse, at=now)
    return {
        "night": resident.nights.create(summed_at=now, monitored_share=1, risings=2, **day),
        "mobility": resident.mobility.create(**day, **totals),
        "file": file,
        "loggerfile": file,
    }


def furnished(name=NAME):
    now = timezone.now()
    home = Home(WARD, since=now - timedelta(days=1))
    resident, by = home.resident(name), home.nurse
    home.act(resident, GETS_UP, now - timedelta(minutes=1))
    stations.add_station(home.ward, "Corridor", now=now)
    room = resident.stay.room
    recording = ImportedRecording.of(
        record("rfid", GETS_UP), ward=home.ward, room=room, imported_at=now
    )
    recording.save()
    deployment = room.deployments.get()
    contact = home.ward.contacts.create(name="On call", address="a@example.org", after_s=60)
    feed.publish(now=now)
    webhook = home.ward.webhooks.create(name="Nurse call", url="https://example.org/")
    days.bring_up_to_date(resident, now=now)
    things = {
        "ward": home.ward,
        "membership": by.memberships.get(),
        "token": by.tokens.create(name=WARD, key_digest="0"),
        "room": room,
        "sensor": resident.sensor,
        "resident": resident,
        "stay": resident.stay,
        "agreement": resident.agreements.get(),
        "assignment": resident.assignments.get(),
        "episode": resident.episodes.first(),
        "day": resident.days.get(),
        "pause": actions.pause_alerts(
            resident, Reason.WITH_THEM, timedelta(hours=1), by=by, now=now
        ),
        "correction": labels.correct(
            resident, "lying", now - timedelta(hours=1), now, by=by, now=now
        )[0],
        "alert": resident.alerts.get(),
        "auditentry": AuditEntry.objects.filter(resident=resident).first(),
        "contact": contact,
        "shift": shifts.start_shift(home.ward, [room], by=by, now=now),
        "subscription": (phone := by.subscriptions.create(closings=0, digest=WARD, created_at=now)),
        "push": Push.objects.create(
            subscription=phone,
            user=by,
            ward=home.ward,
            alert=resident.alerts.get(),
            kind=Push.Kind.ANSWERED,
            created_at=now,
        ),
        "delivery": delivery.queue_test(contact, now=now),
        "webhook": webhook,
        "webhookdelivery": sending.queue_test(webhook, now=now),
        "station": home.ward.stations.get(),
        "deployment": deployment,
        "version": deployment.model,
        "modelversion": deployment.model,
        "trainingrun": scheduling.ask(home.ward, room, "rfid", "rfid", {}, by=by, now=now),
        "recording": recording,
    } | one_of_each_device(home, resident, now)
    things |= one_of_each_entry(home, resident, now) | one_of_each_figure(home, resident, now)
    home.things, home.ids = things, {name: thing.pk for name, thing in things.items()}
    return home
