"""Start Django, and bring its database up to date."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from pipeline.errors import InputError

MIGRATION_LOCK = 0x68617277


def set_up_django() -> None:
    import django
    from django.core.exceptions import ImproperlyConfigured

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "harweb.settings")
    # The database holds residents' records, whatever the folder's own permissions.
    os.umask(0o077)
    # Live work is many small arrays, on which a pool of threads only spins.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        django.setup()
    except (ImproperlyConfigured, ValueError) as error:
        raise InputError(f"A setting is wrong: {error}") from error


@contextmanager
def database_errors() -> Iterator[None]:
    from django.db import OperationalError

    try:
        yield
    except OperationalError as error:
        raise InputError(f"The database cannot be used: {error}.") from error


def migrate() -> None:
    """Bring the database up to date, one process at a time."""
    from django.core.management import call_command
    from django.db import connection
    from django.db.migrations.executor import MigrationExecutor

    from harweb.core.new_database import create_if_new
    from harweb.core.sqlite import allow_shrinking

    with database_errors(), connection.cursor() as cursor:
        allow_shrinking()
        if is_shared := connection.vendor == "postgresql":
            if not connection.keeps_its_session():  # type: ignore[attr-defined]
                raise InputError(
                    "DATABASE_URL leads to a pooler that shares sessions, and harweb's locks and "
                    "time limits need their own. Give PgBouncer pool_mode = session."
                )
            cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
        executor = MigrationExecutor(connection)
        if executor.migration_plan(newest := executor.loader.graph.leaf_nodes()):
            create_if_new(newest)
            call_command("migrate", verbosity=0, skip_checks=True)
        if is_shared:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [MIGRATION_LOCK])
    connection.close()
