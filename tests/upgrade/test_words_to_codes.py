"""What the first release knew only by its English words is given its code."""

from importlib import import_module

from django.db import connection
from django.db.migrations.loader import MigrationLoader

from tests.harweb.faults.wiring import circuit
from tests.home import NIGHT


def run_on_old_words(row, words, migration, function):
    """Give ``row`` the column that it had then, and run one step of that migration."""
    module = import_module(migration)
    app, [(column, text)] = row._meta.app_label, words.items()
    apps = MigrationLoader(None).project_state((app, migration.rpartition(".")[2])).apps
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SET CONSTRAINTS ALL IMMEDIATE")
        cursor.execute(f"ALTER TABLE {row._meta.db_table} ADD {column} text DEFAULT '{text}'")
    getattr(module, function)(apps, None)
    row.refresh_from_db()


def test_an_old_notice_of_a_change_of_routine_gets_its_topic(home):
    detail = "Night risings: about 4 a night over the last 5 days. Usually 0 to 2."
    notice = home.ward.alerts.create(kind="routine_change", occurred_at=NIGHT, raised_at=NIGHT)

    run_on_old_words(
        notice, {"detail": detail}, "harweb.alerts.migrations.0007_alert_topic", "fill_topics"
    )

    assert notice.topic == "night_risings"


def test_a_plug_that_had_tripped_is_marked(home):
    circuit(home, "shelly1", memory={"amps": 0})
    plug, old = home.ward.circuits.get(), {"reason": "The plug switched itself off on overload"}

    run_on_old_words(plug, old, "devices.migrations.0005_tripped_plugs", "mark_tripped")

    assert plug.memory == {"amps": 0, "tripped": True}
