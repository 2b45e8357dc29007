"""Fill a database with simulated residents and their records. Set Django up first."""

from datetime import timedelta

import numpy as np
from django.db import connection, transaction
from django.utils import timezone

from devices.models import Sensor, Ward
from harweb.accounts.models import User
from harweb.alerts.models import Alert, AlertEvent, CarePlan, Spell
from harweb.care import falls
from harweb.care.models import Check, Note, Round
from harweb.records.models import AuditEntry
from harweb.reports import measures, nights
from harweb.reports.models import Day, Mobility, Night
from harweb.residents import admissions

CHECK_EVERY = timedelta(hours=2)
EPISODES_A_DAY, ALERTS_A_DAY, AUDITED_A_DAY = 60, 4, 6


def fill(wards, residents, days):
    now = timezone.now()
    manager = User.objects.create_user("manager", role="manager")
    for number in range(wards * residents):
        with transaction.atomic():
            ward, _ = Ward.objects.get_or_create(name=f"Ward {number % wards + 1}")
            manager.memberships.get_or_create(ward=ward)
            gateway, _ = ward.gateways.get_or_create(name="Gateway")
            room, since = ward.rooms.create(name=str(number + 1)), now - timedelta(days)
            resident = admissions.admit(f"Resident {number + 1}", room, at=since, simulated=True)
            sensor = Sensor.objects.create(
                gateway=gateway, serial=f"sim-{number}", signal="imu", simulated=True
            )
            admissions.assign_sensor(resident, sensor, at=since)
            live(resident, sensor, room, manager, since, days)
            care_for(resident, room, manager, since, days)
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")


def live(resident, sensor, room, nurse, since, days):
    rng = np.random.default_rng(resident.pk)

    def moments(a_day):
        return [since + timedelta(day) for day in np.sort(rng.uniform(0, days, a_day * days))]

    edges = list(map(connection.ops.adapt_datetimefield_value, moments(EPISODES_A_DAY)))
    doing = ["lying", "sitting", "walking", "standing"]
    connection.cursor().executemany(
        "INSERT INTO recognition_episode (resident_id, sensor_id, room_id, activity, started_at, "
        "ended_at, confidence, decisions, note) VALUES (%s, %s, %s, %s, %s, %s, 1, 1, '')",
        [
            (resident.pk, sensor.pk, room.pk, doing[n % 4], *edges[n : n + 2])
            for n in range(len(edges) - 1)
        ],
    )
    whose = {"resident": resident, "room": room, "ward": room.ward}
    spells = Spell.objects.bulk_create(
        Spell(kind="out_of_bed", sensor=sensor, earliest_at=at, started_at=at, ended_at=at, **whose)
        for at in moments(ALERTS_A_DAY)
    )
    alerts = Alert.objects.bulk_create(
        Alert(
            kind="fall" if spell is spells[0] or rng.random() < 0.003 else "bed_exit",
            priority="medium",
            state="resolved",
            outcome="false" if spell is not spells[0] and rng.random() < 0.2 else "real",
            spell=spell,
            occurred_at=spell.started_at,
            raised_at=spell.started_at,
            claimed_at=spell.started_at + timedelta(seconds=rng.lognormal(3.4, 0.7)),
            resolved_at=spell.started_at + timedelta(minutes=9),
            claimed_by=nurse,
            resolved_by=nurse,
            **whose,
        )
        for spell in spells
    )
    AlertEvent.objects.bulk_create(
        AlertEvent(alert=alert, move=move, at=getattr(alert, f"{move}_at"), published=True)
        for alert in alerts
        for move in ("raised", "claimed", "resolved")
    )
    AuditEntry.objects.bulk_create(
        AuditEntry(at=at, kind="view", text="Viewed", by=nurse, resident=resident, ward=room.ward)
        for at in moments(AUDITED_A_DAY)
    )
    hours = {"staying_hours": 24, "monitored_hours": 23, "gap_hours": {"silent": 1}}
    doings = {"in_bed_hours": 9, "night_risings": 2, "active_minutes": 80}
    Day.objects.bulk_create(
        Day(resident=resident, ward=room.ward, date=since.date() + timedelta(n), **hours, **doings)
        for n in range(days)
    )
    add_figures(resident, since, days, rng)


def add_figures(resident, since, days, rng):
    """Give every measure a figure on every day."""

    def rows(table, **more):
        for day in (since.date() + timedelta(n) for n in range(days)):
            start, end = nights.bounds(day)
            row = table(resident=resident, date=day, started_at=start, ended_at=end, **more)
            for measure in (own for own in measures.MEASURES if own.table is table):
                value = rng.uniform(4, 6) * measure.least
                is_time = measure.show is measures.clock
                setattr(row, measure.field, start + timedelta(hours=value) if is_time else value)
            yield row

    Night.objects.bulk_create(rows(Night, monitored_share=1, summed_at=since + timedelta(days + 1)))
    Mobility.objects.bulk_create(rows(Mobility, worn_hours=20))


def care_for(resident, room, nurse, since, days):
    """Checks all day and night, a note a day, and a record of each fall."""
    rule = {"priority": "low", "delay_s": CHECK_EVERY.seconds}
    CarePlan.objects.create(resident=resident, rules={"check_overdue": rule})
    times = [since + CHECK_EVERY * n for n in range(timedelta(days) // CHECK_EVERY)]
    theirs = {"resident": resident, "task": "check"}
    checks = Check.objects.bulk_create(
        Check(room=room, by=nurse, at=at, recorded_at=at, **theirs) for at in times
    )
    Round.objects.bulk_create(
        Round(ward=room.ward, due_at=c.at, late_at=c.at, result="on_time", met_by=c, **theirs)
        for c in checks
    )
    Note.objects.bulk_create(
        Note(resident=resident, text="Slept well. " * 9, by=nurse, at=at, recorded_at=at)
        for at in times[11::12]
    )
    answers = {"place": "bedroom", "witnessed": "no", "head_struck": "no", "injury": "minor"}
    for fall in resident.alerts.filter(kind="fall", outcome="real"):
        falls.save_record(fall, answers, finish=True, by=nurse, now=fall.resolved_at)
