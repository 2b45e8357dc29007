"""What an operator does: first run, doctor, backup and restore, the benchmark, the compose file."""

import json
import re
import sqlite3
import zipfile
from contextlib import ExitStack
from datetime import time, timedelta

import httpx
import psycopg
import pytest
from django.utils import timezone

from harweb.alerts import actions, shifts
from harweb.alerts.models import PushKey
from harweb.alerts.notifications import subscriptions
from harweb.bench import processes
from harweb.gateway.client import Uplink, batch_of
from harweb.operations.doctor import examine
from pipeline.signals import RFID
from recognition.models import ModelVersion, TrainingRun
from tests import needs
from tests.home import GETS_UP, acted, cut
from tests.live.acting import until
from tests.live.composed import DOCKER, compose_services
from tests.push_service import Phone

NOT_IN_A_BACKUP = ("django_migrations", "django_session")


@pytest.fixture
def run(tmp_path):
    def command(*words, env, status=0):
        (log := tmp_path / "command.log").unlink(missing_ok=True)
        with processes.harweb(*words, log=log, env=env) as process:
            assert process.child.wait(400) == status, log.read_text()
        return log.read_text()

    return command


@pytest.fixture
def on_postgres(postgres):
    return postgres or needs.missing("the tests are not running on PostgreSQL")


def tables_of(database):
    """Return every row of every table, read with no help from harweb."""
    names = database.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    wanted = sorted(name for (name,) in names if name not in NOT_IN_A_BACKUP)
    return {
        name: database.execute(f"SELECT to_jsonb(t)::text FROM {name} t ORDER BY 1").fetchall()
        for name in wanted
    }


def test_a_backup_goes_from_cluster_to_embedded_and_back_with_every_table_whole(
    client, home, on_postgres, server_env, run, tmp_path
):
    now, resident = timezone.now(), home.resident("Zoë O'Neill\n=1+1")
    home.plan(resident, sitting_up=["low"])
    home.act(resident, GETS_UP, now - timedelta(minutes=1))
    actions.claim_alert(resident.alerts.get(kind="bed_exit").pk, by=home.nurse, now=now)
    home.ward.contacts.create(
        name="On call",
        address="a@example.org",
        after_s=60,
        hours_from=time(22),
        hours_until=time(7),
    )
    subscriptions.subscribe(Phone("https://push.example.org/1").address, by=home.nurse, now=now)
    shifts.start_shift(home.ward, [resident.stay.room], by=home.nurse, now=now)
    push_key = PushKey.get()
    # Only the sequence remembers this one's number.
    deleted_id = home.ward.contacts.create(name="Left", address="b@example.org", after_s=0).pk
    home.ward.contacts.filter(pk=deleted_id).delete()
    client.force_login(home.nurse)
    embedded = {"HARWEB_DATA_DIR": str(tmp_path / "embedded")}
    cluster = server_env | {"DATABASE_URL": f"{on_postgres.url.rpartition('/')[0]}/restored"}
    with psycopg.connect(on_postgres.url, autocommit=True) as database:
        database.execute("CREATE DATABASE restored")

    run("backup", first := tmp_path / "first.zip", env=server_env)
    run("restore", first, env=embedded)
    run("backup", second := tmp_path / "second.zip", env=embedded)
    run("restore", second, env=cluster)

    with (
        psycopg.connect(server_env["DATABASE_URL"]) as before,
        psycopg.connect(cluster["DATABASE_URL"]) as after,
    ):
        assert tables_of(after) == tables_of(before)
        assert after.execute("SELECT private FROM alerts_pushkey").fetchall() == [(push_key,)]
        assert (
            after.execute("SELECT nextval('alerts_alert_id_seq')").fetchone()[0]
            > resident.alerts.first().pk
        )
        assert after.execute("SELECT nextval('alerts_contact_id_seq')").fetchone()[0] > deleted_id
    with zipfile.ZipFile(first) as archive:
        stored = b"".join(map(archive.read, archive.namelist()))
    assert client.session.session_key.encode() not in stored
    assert first.stat().st_mode & 0o777 == 0o600
    assert "in use" in run("restore", first, env=embedded, status=2)

    with (
        zipfile.ZipFile(first) as whole,
        zipfile.ZipFile(cut_short := tmp_path / "cut.zip", "w") as part,
    ):
        for name in whole.namelist():
            if not name.startswith("recognition.episode/"):
                part.writestr(name, whole.read(name))
    fresh = {"HARWEB_DATA_DIR": str(tmp_path / "fresh")}
    assert "rows of recognition.episode are missing" in run(
        "restore", cut_short, env=fresh, status=2
    )
    run("restore", first, env=fresh)


@pytest.mark.long
def test_the_embedded_server_on_sqlite_loses_nothing_when_it_is_killed(
    home, server_env, run, tmp_path
):
    resident, env = home.resident(), {"HARWEB_DATA_DIR": str(tmp_path / "embedded")}
    token = home.bearer(home.nurse)
    run("backup", tmp_path / "home.zip", env=server_env)
    run("restore", tmp_path / "home.zip", env=env)
    batches = cut(acted(GETS_UP * 2, timezone.now() - timedelta(minutes=2)), 2)

    with processes.Web(tmp_path, env) as web:
        uplink = Uplink(web.wait().url, home.key)
        for number, samples in enumerate(batches):
            assert (
                uplink.send([batch_of(resident.sensor.serial, RFID, samples)], patience_s=120) == []
            )
            if number == 13:
                web.kill()
                web.start()
        stored = sqlite3.connect(tmp_path / "embedded/harweb.sqlite3")
        until(
            lambda: (
                stored.execute("SELECT sum(NOT pending) FROM devices_readingbatch").fetchone()
                == (len(batches),)
            )
        )
        alerts = httpx.get(f"{web.url}/api/v1/alerts/?kind=bed_exit", headers=token).json()[
            "results"
        ]
        assert "failed" not in run("doctor", env=env)

    assert len(alerts) == 2


def test_the_doctor_names_a_stopped_sweep_and_a_model_that_cannot_run(home):
    home.resident()
    ModelVersion.objects.update(bundle=b"spoilt")

    failed = {topic: text for topic, (level, text) in examine() if level == "failed"}

    assert "no alert can be raised" in failed["Workers"]
    assert "roll it back" in failed["Models"]


@pytest.mark.long
def test_the_compose_files_commands_make_a_working_installation(
    home, on_postgres, server_env, run, tmp_path
):
    needs.program("redis-server")
    resident, port = home.resident(), processes.free_port()
    typed = {"POSTGRES_PASSWORD": "x", "HARWEB_HOST": "ward.example.org", "HARWEB_TIME_ZONE": "UTC"}
    ours = [s for s in compose_services(typed).values() if s["image"] == "harweb"]
    assert re.search(r"^USER harweb$", (DOCKER / "Dockerfile").read_text(), re.MULTILINE)
    # Only the addresses differ: everything here stays on loopback.
    local = {"0.0.0.0": "127.0.0.1", "8000": port}
    proxied = {"Host": typed["HARWEB_HOST"], "X-Forwarded-Proto": "https"}

    with ExitStack() as stack:
        redis = stack.enter_context(processes.Redis(tmp_path)).wait()
        here = server_env | {"REDIS_URL": redis.url, "HARWEB_METRICS_TOKEN": "counted"}
        for number, service in enumerate(ours):
            words = [local.get(word, word) for word in service["command"][1:]]
            env = service["environment"] | here
            stack.enter_context(
                process := processes.harweb(*words, log=tmp_path / f"{number}.log", env=env)
            )
            stack.callback(
                lambda p=process: None if p.child.poll() is None else pytest.fail(p.log.read_text())
            )
        web = httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=proxied, timeout=60)
        process.is_ready = lambda: httpx.get(f"http://localhost:{port}/healthz").is_success
        process.wait()

        uplink = Uplink(str(web.base_url), home.key)
        uplink.http.headers.update(proxied)
        uplink.send(
            [
                batch_of(
                    resident.sensor.serial,
                    RFID,
                    acted(GETS_UP, timezone.now() - timedelta(seconds=40)),
                )
            ]
        )
        until(resident.alerts.filter(kind="bed_exit").exists)
        asked = TrainingRun.objects.create(
            ward=home.ward, method="imu", signal="imu", asked_at=timezone.now()
        )
        until(TrainingRun.objects.filter(pk=asked.pk, state="too_few_labels").exists, 180)

        login = web.get("/login/")
        assert "Secure" in login.headers["Set-Cookie"]
        assert "Strict-Transport-Security" in login.headers
        assert web.get("/login/", headers={"X-Forwarded-Proto": "http"}).status_code == 301
        assert web.get("/metrics").status_code == 401
        assert (
            "harweb_residents 1.0"
            in web.get("/metrics", headers={"Authorization": "Bearer counted"}).text
        )
        # The doctor runs Django's deployment checks, and fails on any warning of theirs.
        run("doctor", env=env)


def test_serving_beyond_this_machine_without_tls_is_refused(run, tmp_path):
    assert "--certfile" in run(
        "serve", "--host", "0.0.0.0", "--port", 0, "--data-dir", tmp_path, env={}, status=2
    )


@pytest.mark.long
def test_the_benchmark_reports_latency_and_counts_losses(on_postgres, run):
    report = json.loads(run("bench", "--sensors", 3, "--seconds", 2, "--json", env={}))

    assert (report["batches"], report["lost"], report["refused"]) == (6, 0, 0)
    assert 0 < report["p50_ms"] <= report["p99_ms"]
