import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

START = "from harweb.core import startup; startup.set_up_django(); startup.migrate()"


def made_by(folder, *words):
    """Return the columns, keys, indexes and triggers of a new database, and its counts of rows."""
    env = os.environ | {"HARWEB_DATA_DIR": str(folder), "DATABASE_URL": ""}
    env["DJANGO_SETTINGS_MODULE"] = "harweb.settings"
    subprocess.run([sys.executable, *words], env=env, check=True)
    with closing(sqlite3.connect(folder / "harweb.sqlite3")) as db:
        found = set(db.execute("SELECT name, sql FROM sqlite_master WHERE type != 'table'"))
        tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
        for (table,) in db.execute(tables).fetchall():
            found |= {(table, *row[1:]) for row in db.execute(f"PRAGMA table_info({table})")}
            found |= {(table, *row[2:]) for row in db.execute(f"PRAGMA foreign_key_list({table})")}
            found.add((table, *db.execute(f"SELECT count(*) FROM {table}").fetchone()))
    return found


@pytest.mark.long
def test_a_new_database_is_what_every_migration_in_turn_would_have_made(tmp_path):
    at_once = made_by(tmp_path / "at-once", "-c", START)

    assert at_once == made_by(tmp_path / "in-turn", "-m", "harweb", "migrate")
    assert "audit_no_delete" in {name for name, *_ in at_once}
