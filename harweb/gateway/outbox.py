"""What an edge keeps on disk: batches that the server has yet to take, and where it had got to."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Lock

import msgspec

from harweb.gateway.client import Batch
from harweb.gateway.turning_points import turning_points

MOST_BATCHES, PRESENT_BATCHES = 500, 20
MOST_BYTES = 6 * 2**20
# Clips are a convenience. They must never fill the disk that decisions need.
MOST_CLIP_BYTES = 512 * 2**20
_IN_TURN = "SELECT id, batch FROM waiting WHERE clip = 0 ORDER BY id"

Request = dict[int, msgspec.Raw]
"""Batches by their numbers."""


class Outbox:
    def __init__(self, path: Path) -> None:
        self._lock, self._db = Lock(), sqlite3.connect(path, check_same_thread=False)
        self._db.executescript(
            """PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL;
            CREATE TABLE IF NOT EXISTS waiting (id INTEGER PRIMARY KEY AUTOINCREMENT, clip, batch);
            CREATE INDEX IF NOT EXISTS in_turn ON waiting (clip, id);
            CREATE TABLE IF NOT EXISTS overtaken (id INTEGER PRIMARY KEY, batch);
            CREATE TABLE IF NOT EXISTS kept (name PRIMARY KEY, value);"""
        )
        self._db.create_function("is_fault", 1, _is_fault)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._db:
            yield self._db

    def put(self, batches: Sequence[Batch], keep: Mapping[str, bytes]) -> None:
        """Store both or neither, so that a crash never loses a decision or makes one twice."""
        rows = [("clip" in batch, msgspec.msgpack.encode(batch)) for batch in batches]
        with self._transaction() as db:
            db.executemany("INSERT INTO waiting (clip, batch) VALUES (?, ?)", rows)
            db.executemany("INSERT OR REPLACE INTO kept VALUES (?, ?)", keep.items())

    def kept(self, name: str) -> bytes:
        with self._transaction() as db:
            row = db.execute("SELECT value FROM kept WHERE name = ?", [name]).fetchone()
        return bytes(row[0]) if row else b""

    def has_room_for_clips(self) -> bool:
        with self._transaction() as db:
            [used] = db.execute("SELECT total(length(batch)) FROM waiting WHERE clip").fetchone()
        return bool(used < MOST_CLIP_BYTES)

    def is_empty(self) -> bool:
        with self._transaction() as db:
            query = "SELECT 1 FROM waiting UNION ALL SELECT 1 FROM overtaken"
            return not db.execute(query).fetchone()

    def next_request(self) -> Request:
        """Return decisions, in order and up to the present, however long the backlog is."""
        with self._transaction() as db:
            if db.execute(f"{_IN_TURN} LIMIT 1 OFFSET ?", [MOST_BATCHES]).fetchone():
                _overtake(db)
            return _one_request(db, _IN_TURN)

    def next_of_the_past(self) -> Request:
        """Return what can wait: the decisions that were overtaken, and after them clips."""
        with self._transaction() as db:
            overtaken = _one_request(db, "SELECT id, batch FROM overtaken ORDER BY id")
            clips = "SELECT id, batch FROM waiting WHERE clip = 1 ORDER BY id"
            return overtaken or _one_request(db, clips)

    def remove(self, numbers: Sequence[int]) -> None:
        with self._transaction() as db:
            for table in ("waiting", "overtaken"):
                db.executemany(f"DELETE FROM {table} WHERE id = ?", [[own] for own in numbers])


def _one_request(db: sqlite3.Connection, query: str) -> Request:
    chosen: Request = {}
    size = 0
    for number, batch in db.execute(f"{query} LIMIT ?", [MOST_BATCHES]):
        if (size := size + len(batch)) > MOST_BYTES and chosen:
            break
        chosen[number] = msgspec.Raw(batch)
    return chosen


def _overtake(db: sqlite3.Connection) -> None:
    """Leave in turn only the present, and what the server must know to understand it."""
    present, _ = db.execute(f"{_IN_TURN} DESC LIMIT 1 OFFSET ?", [PRESENT_BATCHES - 1]).fetchone()
    before = "SELECT id, batch FROM waiting WHERE clip = 0 AND id < ? ORDER BY id"
    ahead = turning_points(db.execute(before, [present]), most=MOST_BATCHES - PRESENT_BATCHES)
    behind = f"FROM waiting WHERE clip = 0 AND id < ? AND id NOT IN ({','.join(map(str, ahead))})"
    # The server takes the word of a fault to be about now, so one that is long over is dropped.
    db.execute(
        f"INSERT INTO overtaken SELECT id, batch {behind} AND NOT is_fault(batch)", [present]
    )
    db.execute(f"DELETE {behind}", [present])


def _is_fault(batch: bytes) -> bool:
    return "fault" in msgspec.msgpack.decode(batch)
