"""Never give a number twice: the audit log and other systems still know what was erased by it."""

from collections.abc import Mapping
from typing import Any

from django.db import connection, connections

from harweb.records.models import AuditEntry
from recognition.models import Resident

_before_migrating: dict[str, int] = {}
LAST_IDS = {
    "sqlite": "SELECT name, seq FROM sqlite_sequence",
    "postgresql": """
        SELECT refobjid::regclass::text, pg_sequence_last_value(objid)
        FROM pg_depend JOIN pg_sequence ON seqrelid = objid
        WHERE classid = 'pg_class'::regclass AND deptype = 'i'""",
}


def last_ids(alias: str = "default") -> dict[str, int]:
    """Return the highest id that each table has ever given."""
    if not connections[alias].introspection.table_names():
        return {}
    with connections[alias].cursor() as cursor:
        cursor.execute(LAST_IDS[connection.vendor])
        return {table: last for table, last in cursor.fetchall() if last}


def reserve(wanted: Mapping[str, int]) -> None:
    """Have each table give only ids above these from now on."""
    given, tables = last_ids(), connection.introspection.table_names()
    with connection.cursor() as cursor:
        for table, last in wanted.items():
            if table not in tables or last <= given.get(table, 0):
                continue
            if connection.vendor == "sqlite":
                cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
                cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [table, last])
            else:
                cursor.execute("SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)", [table, last])


def note(**signal: Any) -> None:
    """Run before migrations, since SQLite forgets a table's last id when one rebuilds it."""
    _before_migrating.clear()
    _before_migrating.update(last_ids())


def keep(**signal: Any) -> None:
    """Run after them. The first backups held no last ids, but their log has erased residents'."""
    reserve(_before_migrating)
    if (log := AuditEntry._meta.db_table) in connection.introspection.table_names():
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT max(resident_id) FROM {log}")
            reserve({Resident._meta.db_table: cursor.fetchone()[0] or 0})
