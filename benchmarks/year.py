"""Time every page and report over a simulated year of 100 residents.

    python benchmarks/year.py DATA_DIR [--wards 4]

The first run fills DATA_DIR, or the empty database that DATABASE_URL names. Each address is asked
three times in this process, through all middleware, and the median is shown.
"""

import os
import statistics
import time
from datetime import timedelta
from pathlib import Path

import click
import numpy as np

from harweb.core import startup

RESIDENTS, DAYS = 100, 365
CHECK_EVERY = timedelta(hours=2)
EPISODES_A_DAY, ALERTS_A_DAY, AUDITED_A_DAY = 60, 4, 6


def fill(wards):
    from django.db import connection, transaction
    from django.utils import timezone

    from devices.models import Sensor, Ward
    from harweb.accounts.models import User
    from harweb.residents import admissions

    now = timezone.now()
    manager = User.objects.create_user("manager", role="manager")
    for number in range(RESIDENTS):
        with transaction.atomic():
            ward, _ = Ward.objects.get_or_create(name=f"Ward {number % wards + 1}")
            manager.memberships.get_or_create(ward=ward)
            gateway, _ = ward.gateways.get_or_create(name="Gateway")
            room, since = ward.rooms.create(name=str(number + 1)), now - timedelta(DAYS)
            resident = admissions.admit(f"Resident {number + 1}", room, at=since, simulated=True)
            sensor = Sensor.objects.create(
                gateway=gateway, serial=f"sim-{number}", signal="imu", simulated=True
            )
            admissions.assign_sensor(resident, sensor, at=since)
            live_a_year(resident, sensor, room, manager, since)
            care_for_a_year(resident, room, manager, since)
        click.echo(f"\rResident {number + 1} of {RESIDENTS}", nl=False, err=True)
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")


def live_a_year(resident, sensor, room, nurse, since):
    from django.db import connection

    from harweb.alerts.models import Alert, AlertEvent, Spell
    from harweb.records.models import AuditEntry
    from harweb.reports.models import Day

    rng = np.random.default_rng(resident.pk)

    def moments(a_day):
        return [since + timedelta(day) for day in np.sort(rng.uniform(0, DAYS, a_day * DAYS))]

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
            kind="fall" if rng.random() < 0.003 else "bed_exit",
            priority="medium",
            state="resolved",
            outcome="false" if rng.random() < 0.2 else "real",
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
        for n in range(DAYS)
    )
    figures_of_a_year(resident, since, rng)


def figures_of_a_year(resident, since, rng):
    """Give every measure a figure on every day."""
    from harweb.reports import measures, nights
    from harweb.reports.models import Mobility, Night

    def rows(table, **more):
        for day in (since.date() + timedelta(n) for n in range(DAYS)):
            start, end = nights.bounds(day)
            row = table(resident=resident, date=day, started_at=start, ended_at=end, **more)
            for measure in (own for own in measures.MEASURES if own.table is table):
                value = rng.uniform(4, 6) * measure.least
                is_time = measure.show is measures.clock
                setattr(row, measure.field, start + timedelta(hours=value) if is_time else value)
            yield row

    Night.objects.bulk_create(rows(Night, monitored_share=1, summed_at=since + timedelta(DAYS + 1)))
    Mobility.objects.bulk_create(rows(Mobility, worn_hours=20))


def care_for_a_year(resident, room, nurse, since):
    """Checks all day and night, a note a day, and a record of each fall."""
    from harweb.alerts.models import CarePlan
    from harweb.care import falls
    from harweb.care.models import Check, Note, Round

    rule = {"priority": "low", "delay_s": CHECK_EVERY.seconds}
    CarePlan.objects.create(resident=resident, rules={"check_overdue": rule})
    times = [since + CHECK_EVERY * n for n in range(timedelta(DAYS) // CHECK_EVERY)]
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


def addresses():
    from django.urls import reverse
    from django.utils import timezone

    from harweb.api.urls import router
    from recognition.models import Resident

    resident = Resident.objects.earliest("pk")
    ward, year = resident.ward_id, f"?first={timezone.localdate() - timedelta(DAYS)}"
    of_ward = "board rounds residents alerts handover devices models reach staff webhooks reports"
    yield from (reverse(name, args=[ward]) for name in of_ward.split())
    of_resident = "resident timeline notes days care_plan stay agreement pack"
    yield from (reverse(name, args=[resident.pk]) for name in of_resident.split())
    yield reverse("alert", args=[resident.alerts.first().pk])
    fall = resident.ward.alerts.filter(fall_record__isnull=False).first()
    yield from (reverse(name, args=[fall.pk]) for name in ("alert", "fall_record"))
    for part in ("falls", "rounds", "alerts", "sensors"):
        yield reverse("reports", args=[ward]) + f"{year}&part={part}"
    yield f"/api/v1/wards/{ward}/report/{year}"
    yield reverse("reports", args=[ward]) + year + "&csv=responses"
    yield reverse("pack", args=[resident.pk]) + year
    yield reverse("ward_trends", args=[ward])
    trends = reverse("trends", args=[resident.pk])
    yield from (trends + query for query in ("", year, year + "&csv"))
    yield reverse("alerts", args=[ward]) + "?page=500"
    yield from (
        reverse("audit") + query for query in ("", "?q=resident+17", "?q=nothing", "?kind=export")
    )
    yield from (f"/api/v1/{prefix}/" for prefix, _, _ in router.registry)
    yield f"/api/v1/episodes/?resident={resident.pk}"
    yield from ("/api/v1/events/", "/api/v1/fhir/Patient", "/api/v1/fhir/Observation")
    yield f"/api/v1/fhir/Observation?patient={resident.pk}&code=activity"


@click.command()
@click.argument("data_dir", type=click.Path(path_type=Path))
@click.option("--wards", default=4)
def main(data_dir, wards):
    os.environ["HARWEB_DATA_DIR"] = str(data_dir)
    startup.set_up_django()
    startup.migrate()
    from django.core.cache import cache
    from django.test import Client

    from harweb.accounts.models import User

    if not User.objects.exists():
        fill(wards)
    client, rows = Client(SERVER_NAME="localhost"), []
    client.force_login(User.objects.get())
    for url in addresses():
        times = []
        for _ in range(3):
            cache.clear()
            wall, cpu = time.perf_counter(), time.process_time()
            if (status := client.get(url).status_code) != 200:
                raise click.ClickException(f"{url} answered {status}")
            times.append((time.perf_counter() - wall, time.process_time() - cpu))
        rows.append((*(1000 * statistics.median(own) for own in zip(*times, strict=True)), url))
    click.echo("\nwall ms  CPU ms  address")
    for wall_ms, cpu_ms, url in sorted(rows, reverse=True):
        click.echo(f"{wall_ms:7.0f} {cpu_ms:7.0f}  {url}")


if __name__ == "__main__":
    main()
