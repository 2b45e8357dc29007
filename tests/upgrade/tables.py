"""Read a database with no help from any version's models."""

from django.db import connection


def every_row():
    """Return each table's rows, by primary key, as dicts of columns."""
    tables, inspect = {}, connection.introspection
    with connection.cursor() as cursor:
        for table in inspect.table_names():
            key = inspect.get_primary_key_column(cursor, table)
            cursor.execute(f"SELECT * FROM {table}")
            names = [column[0] for column in cursor.description]
            rows = [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]
            tables[table] = {row[key]: row for row in rows}
    return tables
