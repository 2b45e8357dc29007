import os
import tarfile
from functools import cache

import pytest
from click.testing import CliRunner
from django.conf import settings as django_settings
from django.core.cache import cache as django_cache
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.utils import translation
from hypothesis import settings

from harweb.bench.processes import Postgres
from harweb.cli import main
from pipeline import bundles
from pipeline.formats import reader_named
from recognition import active_models
from tests import needs
from tests.home import Home
from tests.tls import Authority

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def dataset(tmp_path_factory):
    """Return a function that gives a public data set's folder, unpacking it if need be."""

    @cache
    def folder(name):
        root = needs.datasets_folder()
        if (root / name).exists():
            return root / name
        if not (root / f"{name}.tar.xz").exists():
            needs.missing(f"{root} does not hold {name}")
        unpacked = tmp_path_factory.mktemp("datasets")
        with tarfile.open(root / f"{name}.tar.xz") as archive:
            archive.extractall(unpacked, filter="data")
        return unpacked / name

    return folder


@pytest.fixture(scope="session")
def harweb():
    """Return a function that runs the harweb command in this process."""
    return lambda *words: CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


@pytest.fixture(scope="session")
def postgres():
    """The tests' own PostgreSQL, or None where they run on SQLite."""
    if not django_settings.DATABASE_URL:
        yield None
        return
    with Postgres(
        django_settings.DATABASES["default"]["PORT"],
        "fsync=off",
        parent=os.environ.get("HARWEB_TEST_DISK"),
    ) as server:
        yield server.wait()


@pytest.fixture(scope="session")
def django_db_modify_db_settings(postgres):
    """Have PostgreSQL up before pytest-django makes the test database."""


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    """Mark the migrations as applied, or a server that a test starts would run them."""
    with django_db_blocker.unblock():
        graph, recorder = MigrationLoader(None).graph, MigrationRecorder(connection)
        plans = (step for leaf in graph.leaf_nodes() for step in graph.forwards_plan(leaf))
        for app, name in dict.fromkeys(plans):
            recorder.record_applied(app, name)


@pytest.fixture(autouse=True)
def _fresh_caches():
    active_models.forget_models(unused_for_s=0)
    django_cache.clear()
    # The test client leaves the language of its last request active.
    translation.deactivate()


@pytest.fixture(autouse=True)
def _emptiable_audit_log(request):
    """SQLite has no TRUNCATE, so the log's seal would refuse the flush after such a test."""
    is_flushed = "transactional_db" in request.fixturenames and not django_settings.DATABASE_URL
    if is_flushed:
        request.getfixturevalue("transactional_db")
    yield
    if is_flushed:
        connection.cursor().execute("DROP TRIGGER audit_no_delete")


@pytest.fixture
def home(db):
    return Home()


@pytest.fixture(scope="session")
def held_out(dataset):
    """Return a function that gives a room's real model, and a trial that it has not seen."""

    @cache
    def of_room(number):
        reader = reader_named("older-people", {})
        files = reader.find([dataset("older-people") / f"S{number}_Dataset"])
        # The training trials are from blocks before the held-out one's.
        learned, shown = {1: (files[7:35], "d1p49F"), 2: (files[:17], "d2p23F")}[number]
        bundle = bundles.train("rfid", [reader.read(f, labels=True) for f in learned], {})
        return bundle, reader.read(next(f for f in files if f.name == shown), labels=True)

    return of_room


@pytest.fixture
def authority(tmp_path, monkeypatch):
    return Authority(tmp_path, monkeypatch)
