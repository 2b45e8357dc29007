"""Every table in one zip, which restores into either kind of database and any later version."""

import sqlite3
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec
from django.apps.registry import Apps
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connection, connections, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.models import (
    BooleanField,
    CharField,
    DateTimeField,
    FloatField,
    ForeignKey,
    IntegerField,
    Model,
    TextField,
)

from harweb.core.new_database import create_if_new
from harweb.core.sqlite import allow_shrinking, widen_cache
from harweb.records import sequences
from pipeline.errors import InputError
from pipeline.recogniser import Progress

FORMAT_VERSION = 1
PART_BYTES = 4 * 2**20
SNAPSHOT = "snapshot"
# Django fills these in any new database.
PREFILLED = ("auth.permission", "contenttypes.contenttype")
# Its keys are the very cookies of those who are signed in.
SESSIONS = "sessions.session"
STORED_AS_GIVEN = (BooleanField, CharField, FloatField, ForeignKey, IntegerField, TextField)


class Manifest(msgspec.Struct):
    format_version: int
    migrations: list[tuple[str, str]]
    rows: dict[str, int]
    last_ids: dict[str, int] = {}


def _models(apps: Apps) -> dict[str, type[Model]]:
    return {model._meta.label_lower: model for model in apps.get_models(include_auto_created=True)}


def _columns(model: type[Model]) -> list[str]:
    return sorted(field.attname for field in model._meta.concrete_fields)


def back_up(path: Path, progress: Progress) -> int:
    """Write the database as it stands at one instant, while the ward runs on. Return its rows."""
    if path.is_file() and path.stat().st_size and not zipfile.is_zipfile(path):
        raise InputError(f"{path} is not a backup, and would be lost. Name a new file to write.")
    loader = MigrationExecutor(connection).loader
    if not (applied := sorted(loader.applied_migrations)):
        raise InputError("There is no harweb database here; check --data-dir or DATABASE_URL.")
    if not set(applied) <= set(loader.graph.nodes):
        raise InputError("The database is from a newer harweb; back it up with that one.")
    models, counts = _models(loader.project_state(applied).apps), {}
    models.pop(SESSIONS, None)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        (draft := Path(scratch) / "backup").touch(mode=0o600)
        with (
            _snapshot(Path(scratch)) as alias,
            zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        ):
            for done, (label, model) in enumerate(models.items()):
                progress(label, done / len(models))
                counts[label] = _write(archive, label, model, alias)
            manifest = Manifest(FORMAT_VERSION, applied, counts, sequences.last_ids(alias))
            archive.writestr("manifest.json", msgspec.json.encode(manifest))
        draft.replace(path)
    return sum(counts.values())


@contextmanager
def _snapshot(scratch: Path) -> Iterator[str]:
    """Yield the name of a connection that sees the database frozen, and blocks no writer."""
    if connection.vendor == "postgresql":
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
            yield connection.alias
        return
    connection.ensure_connection()
    with closing(sqlite3.connect(scratch / "copy")) as copy:
        connection.connection.backup(copy)
    frozen = connections[SNAPSHOT] = connection.copy(SNAPSHOT)
    frozen.settings_dict["NAME"] = scratch / "copy"
    with closing(frozen):
        yield SNAPSHOT


def _write(archive: zipfile.ZipFile, label: str, model: type[Model], alias: str) -> int:
    rows = model._base_manager.using(alias).order_by("pk").values_list(*_columns(model))
    part: list[msgspec.Raw] = []
    count = size = 0
    for count, row in enumerate(rows.iterator(chunk_size=100), 1):
        part.append(msgspec.Raw(msgspec.msgpack.encode(row)))
        if (size := size + len(part[-1])) > PART_BYTES:
            archive.writestr(f"{label}/{count:012}", msgspec.msgpack.encode(part))
            part, size = [], 0
    if part:
        archive.writestr(f"{label}/{count:012}", msgspec.msgpack.encode(part))
    return count


def restore(path: Path, progress: Progress) -> int:
    """Fill an empty database from a backup, all or nothing, and bring it up to date."""
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = msgspec.json.decode(archive.read("manifest.json"), type=Manifest)
            progress("Making the tables", 0)
            models = _prepare(manifest)
            widen_cache()
            with transaction.atomic():
                for label in PREFILLED:
                    models[label]._base_manager.all().delete()
                _load(archive, models, manifest, progress)
    except (zipfile.BadZipFile, zlib.error, KeyError, msgspec.DecodeError) as error:
        raise InputError(f"{path} is damaged, or is not a harweb backup ({error}).") from error
    progress("Bringing the tables up to date", 0.95)
    call_command("migrate", verbosity=0, skip_checks=True)
    return sum(manifest.rows.values())


def _prepare(manifest: Manifest) -> dict[str, type[Model]]:
    """Give the database the tables that the backup had."""
    executor = MigrationExecutor(connection)
    loader = executor.loader
    if manifest.format_version != FORMAT_VERSION or not set(manifest.migrations) <= set(
        loader.graph.nodes
    ):
        raise InputError("The backup is from a newer harweb; upgrade before restoring it.")
    applied = list(loader.applied_migrations)
    present = _models(loader.project_state(applied).apps) if applied else {}
    if any(
        model._base_manager.exists() for label, model in present.items() if label not in PREFILLED
    ):
        raise InputError(
            "This database is in use. Restore into a new one, before starting harweb on it."
        )
    allow_shrinking()
    # Backward first, in case a later harweb has already made its own, empty tables here.
    newest: dict[str, Any] = dict(manifest.migrations)
    ahead = {
        app for app, name in loader.applied_migrations if (app, name) not in manifest.migrations
    }
    if ahead:
        executor.migrate([(app, newest.get(app)) for app in sorted(ahead)])
    create_if_new(list(newest.items()))
    MigrationExecutor(connection).migrate(list(newest.items()))
    return _models(loader.project_state(manifest.migrations).apps)


def _load(
    archive: zipfile.ZipFile, models: dict[str, type[Model]], manifest: Manifest, progress: Progress
) -> None:
    parts = [name for name in archive.namelist() if "/" in name]
    for done, name in enumerate(parts):
        progress(label := name.partition("/")[0], 0.1 + 0.85 * done / len(parts))
        _insert(models[label], msgspec.msgpack.decode(archive.read(name)))
    for label, count in manifest.rows.items():
        if models[label]._base_manager.count() != count:
            raise InputError(f"The backup is incomplete: rows of {label} are missing.")
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), list(models.values())):
            cursor.execute(statement)
    sequences.reserve(manifest.last_ids)
    # The first backups held them.
    models[SESSIONS]._base_manager.all().delete()


def _insert(model: type[Model], rows: list[list[Any]]) -> None:
    """Making a model of each row would take far longer."""
    database = connections[connection.alias]
    by_name = {field.attname: field for field in model._meta.concrete_fields}
    fields = [by_name[name] for name in _columns(model)]
    columns: list[Sequence[Any]] = list(zip(*rows, strict=True))
    for place, field in enumerate(fields):
        if isinstance(field, DateTimeField):
            columns[place] = _as_stored(columns[place])
        elif not isinstance(field, STORED_AS_GIVEN):
            # A backup holds dates and durations as text.
            values = map(field.to_python, columns[place])
            columns[place] = [field.get_db_prep_save(value, database) for value in values]
    table, *names = map(
        database.ops.quote_name, [model._meta.db_table, *(str(field.column) for field in fields)]
    )
    sql = f"INSERT INTO {table} ({', '.join(names)}) VALUES ({', '.join(['%s'] * len(names))})"
    with database.cursor() as cursor:
        cursor.executemany(sql, list(zip(*columns, strict=True)))


def _as_stored(times: Sequence[datetime | None]) -> Sequence[datetime | str | None]:
    """Do as Django does, several times as fast. A backup's times are all in UTC."""
    if connection.vendor == "postgresql":
        return times
    return [time and time.isoformat(" ").removesuffix("+00:00") for time in times]
