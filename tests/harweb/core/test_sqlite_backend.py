"""Embedded mode's database, on a file of its own."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from django.db import OperationalError
from django.db.utils import ConnectionHandler

from harweb.sqlite import base


@pytest.fixture
def connect(tmp_path, django_db_blocker):
    options = {"init_command": "PRAGMA journal_mode=WAL", "transaction_mode": "IMMEDIATE"}
    settings = {"ENGINE": "harweb.sqlite", "NAME": tmp_path / "db", "OPTIONS": options}
    handler, made = ConnectionHandler({"default": settings}), []

    def another():
        made.append(handler.create_connection("default"))
        made[-1].inc_thread_sharing()
        return made[-1]

    with django_db_blocker.unblock():
        ask(another(), "CREATE TABLE notes (said TEXT, at datetime)")
        yield another
        for own in [*made, *base._idle.pop(settings["NAME"], [])]:
            own.close()


def ask(database, sql, *params):
    with database.cursor() as cursor:
        return cursor.execute(sql, params).fetchall()


def test_a_writer_that_waits_goes_before_one_that_comes_back_for_more(connect):
    busy = connect()
    ask(busy, "BEGIN IMMEDIATE")
    with ThreadPoolExecutor() as threads:
        waiting = connect()
        waiting.ensure_connection()
        threads.submit(ask, waiting, "INSERT INTO notes (said) VALUES ('waited')")
        while not base._next_writer.locked():
            time.sleep(0.01)
        busy.commit()
        ask(busy, "INSERT INTO notes (said) VALUES ('came back')")

    assert ask(busy, "SELECT said FROM notes") == [("waited",), ("came back",)]


def test_a_writer_that_fails_or_goes_away_holds_nobody_up(connect):
    gone, other = connect(), connect()
    with pytest.raises(OperationalError):
        ask(gone, "INSERT INTO nowhere VALUES (1)")
    ask(gone, "BEGIN IMMEDIATE")
    gone.close()

    ask(other, "INSERT INTO notes (said) VALUES ('stored')")
    assert ask(other, "SELECT said FROM notes") == [("stored",)]


def test_a_connection_is_used_again_and_then_sees_the_present(connect):
    writer, first, second = connect(), connect(), connect()
    ask(writer, "INSERT INTO notes (said) VALUES ('a'), ('b'), ('c')")
    half_read = first.cursor().execute("SELECT said FROM notes")
    assert half_read.fetchone() == ("a",)
    used = first.connection
    first.close_if_unusable_or_obsolete()
    ask(writer, "DELETE FROM notes")

    assert ask(second, "SELECT count(*) FROM notes") == [(0,)]
    assert second.connection is used


@pytest.mark.parametrize("microsecond", [0, 250_001])
def test_a_time_is_read_as_it_was_written(connect, microsecond):
    database, at = connect(), datetime(2024, 10, 27, 0, 30, 0, microsecond, UTC)
    ask(database, "INSERT INTO notes (at) VALUES (%s)", database.ops.adapt_datetimefield_value(at))

    [row] = ask(database, "SELECT at, max(at) FROM notes")
    assert [database.ops.convert_datetimefield_value(own, None, database) for own in row] == [
        at
    ] * 2
