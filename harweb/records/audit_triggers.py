"""Have the database itself refuse to change or delete an audit entry."""

from typing import Any

from django.db import connection

from harweb.records.models import AuditEntry

TABLE = AuditEntry._meta.db_table
REFUSAL = "The audit log is only ever added to"
TRIGGERS = {
    "sqlite": [
        f"CREATE TRIGGER IF NOT EXISTS audit_no_{verb} BEFORE {verb} ON {TABLE} "
        f"BEGIN SELECT RAISE(ABORT, '{REFUSAL}'); END"
        for verb in ("update", "delete")
    ],
    "postgresql": [
        "CREATE OR REPLACE FUNCTION refuse_audit_change() RETURNS trigger LANGUAGE plpgsql AS "
        f"$$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = '{REFUSAL}'; END $$",
        f"CREATE OR REPLACE TRIGGER audit_sealed BEFORE UPDATE OR DELETE ON {TABLE} "
        "FOR EACH ROW EXECUTE FUNCTION refuse_audit_change()",
    ],
}


def seal(**signal: Any) -> None:
    """Run after every migration, since SQLite loses a table's triggers when one rebuilds it."""
    if TABLE in connection.introspection.table_names():
        with connection.cursor() as cursor:
            for statement in TRIGGERS[connection.vendor]:
                cursor.execute(statement)
