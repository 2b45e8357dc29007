from django.core.management import call_command
from django.db import connection
from django.db.models.signals import pre_migrate

from harweb.records import sequences


def test_a_migration_that_loses_a_tables_last_id_has_it_put_back(home):
    deleted_id = home.room().pk
    home.ward.rooms.all().delete()
    # This is what SQLite does when a migration rebuilds the table.
    forget = {
        "sqlite": "DELETE FROM sqlite_sequence WHERE name = 'devices_room'",
        "postgresql": "SELECT setval('devices_room_id_seq', 1, false)",
    }

    def rebuild(sender, **signal):
        if sender.label == "integrations":
            connection.cursor().execute(forget[connection.vendor])
            assert "devices_room" not in sequences.last_ids()

    pre_migrate.connect(rebuild)  # Weakly, so only for this test.
    call_command("migrate", verbosity=0, skip_checks=True)

    assert home.room().pk == deleted_id + 1
