"""What a home stored with the first release opens whole today.

The release is taken from git and fills an installation through its own code (``fill_release``).
Today's code then opens its database, or restores its backup, and goes on (``carry_on``).
"""

import io
import json
import os
import pickle
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import psycopg
import pytest

from harweb.bench.processes import SETTINGS
from pipeline import bundles
from tests import needs
from tests.receiver import Receiver

RELEASE = "5fabe8d"
HERE = Path(__file__).parent
ROOT = HERE.parents[1]
# What a migration means to change or drop: "table" or "table.column", each with its reason.
CHANGED_ON_PURPOSE = {"alerts_spell.backfilled": "Late evidence now counts like any other."}
# Text that is now kept, word for word, as a phrase.
PHRASES = {
    "alerts_alert": "detail",
    "alerts_alertevent": "detail",
    "devices_circuit": "reason",
    "devices_fault": "reason",
    "devices_sensornotice": "refusal",
}
NOT_IN_A_BACKUP = {"django_migrations", "django_session"}


def run(script, *words, code, env):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(SETTINGS)}
    own = {"PYTHONPATH": code, "HARWEB_TIME_ZONE": "Europe/Berlin", "EMAIL_URL": "dummymail://"}
    done = subprocess.run(
        [sys.executable, HERE / script, *words],
        cwd=code,
        env=inherited | own | env,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr, done.stderr


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    git = [needs.program("git"), "-C", ROOT, "archive", RELEASE]
    if (packed := subprocess.run(git, capture_output=True)).returncode:
        needs.missing(f"this checkout's history does not reach back to {RELEASE}")
    with tarfile.open(fileobj=io.BytesIO(packed.stdout)) as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("release"), filter="data")
    return folder


@pytest.fixture(
    scope="module", params=[pytest.param("sqlite", marks=pytest.mark.long), "postgresql"]
)
def upgrade(request, release, postgres, tmp_path_factory):
    """What the release ``left``, and what was seen of its ``database`` and its ``backup``."""
    folder = tmp_path_factory.mktemp("installation")
    if request.param == "postgresql" and not postgres:
        needs.missing("the tests are not running on PostgreSQL")

    def place(name):
        env = {"HARWEB_DATA_DIR": str(folder / name)}
        if request.param == "postgresql":
            with psycopg.connect(postgres.url, autocommit=True) as server:
                server.execute(f"CREATE DATABASE {(database := f'{folder.name}_{name}')}")
            env["DATABASE_URL"] = f"{postgres.url.rpartition('/')[0]}/{database}"
        return env

    def read(name):
        return SimpleNamespace(**pickle.loads((folder / f"{name}.pickle").read_bytes()))

    def carry_on(way):
        run("carry_on.py", folder, way, code=ROOT, env=places[way])
        return way, read(f"seen-{way}")

    with Receiver() as receiver, ThreadPoolExecutor() as pool:
        places = {way: place(way) for way in ("database", "backup")}
        run("fill_release.py", folder, receiver.url, code=release, env=places["database"])
        receiver.got.clear()
        seen = dict(pool.map(carry_on, places))
    return SimpleNamespace(folder=folder, left=read("left"), sent=receiver.got, **seen)


def changes(before, after):
    """Return where an old row's old columns are no longer what they were."""
    found = set()
    for table, rows in before.items():
        for key, row in rows.items():
            if (now := after.get(table, {}).get(key)) is None:
                found.add(table)
            else:
                now = now | {PHRASES[table]: json.loads(now["phrase"])} if table in PHRASES else now
                found |= {f"{table}.{name}" for name in row if now.get(name, ...) != row[name]}
    return found - set(CHANGED_ON_PURPOSE)


def test_every_old_row_is_as_it_was(upgrade):
    rows = upgrade.left.rows
    backed_up = {table: rows[table] for table in rows.keys() - NOT_IN_A_BACKUP}

    assert changes(rows, upgrade.database.rows) == set()
    assert changes(backed_up, upgrade.backup.rows) == set()


def test_pages_and_the_api_open(upgrade):
    pages = upgrade.database.pages

    assert {path: status for path, status in pages.items() if status >= 400} == {}
    assert len(pages) > 100


def test_the_night_goes_on_where_it_stopped(upgrade):
    seen = upgrade.database

    assert (set(seen.answers), seen.unrecognised) == ({202}, 0)
    assert seen.new_alerts == {
        "Wearer down": ["still_down"],
        "Tag out of bed": ["not_back_in_bed"],
        "Wearer walking": ["fall"],
        "Behind an edge": ["fall"],
        **{name: ["bed_exit"] for name in ("Tag in bed", "UWB", "mmWave", "Point cloud")},
    }
    assert {request.path for request in upgrade.sent} == {"/webhook", "/pager"}


def test_displays_stay_paired_and_only_a_restore_signs_people_out(upgrade):
    assert upgrade.database.station == upgrade.backup.station == "/wards/1/"
    assert (upgrade.database.session, upgrade.backup.session) == (200, 401)
    assert upgrade.backup.rows["django_session"] == {}


def test_an_erased_residents_number_is_never_given_again(upgrade):
    assert upgrade.database.next_id == upgrade.backup.next_id == upgrade.left.erased_id + 1


def test_the_releases_model_files_open(upgrade):
    methods = {bundles.read(file).method for file in upgrade.folder.glob("*.harweb")}

    assert methods == {"uwb", "mmwave", "point-cloud"}
