"""What an edge keeps on disk: batches that the server has yet to take, and where it had got to."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Lock

import msgspec

from harweb.gateway.client import Batch

MOST_BATCHES = 500
MOST_BYTES = 6 * 2**20
# Clips are a convenience. They must never fill the disk that decisions need.
MOST_CLIP_BYTES = 512 * 2**20


class Outbox:
    def __init__(self, path: Path) -> None:
        self._lock, self._db = Lock(), sqlite3.connect(path, check_same_thread=False)
        self._db.executescript(
            """PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL;
            CREATE TABLE IF NOT EXISTS waiting (id INTEGER PRIMARY KEY AUTOINCREMENT, clip, batch);
            CREATE INDEX IF NOT EXISTS in_turn ON waiting (clip, id);
            CREATE TABLE IF NOT EXISTS kept (name PRIMARY KEY, value);"""
        )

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

    def next_request(self) -> dict[int, msgspec.Raw]:
        """Return the oldest batches that fit one request, decisions before any clip."""
        chosen: dict[int, msgspec.Raw] = {}
        size = 0
        with self._transaction() as db:
            query = "SELECT id, batch FROM waiting ORDER BY clip, id LIMIT ?"
            for number, batch in db.execute(query, [MOST_BATCHES]):
                if (size := size + len(batch)) > MOST_BYTES and chosen:
                    break
                chosen[number] = msgspec.Raw(batch)
        return chosen

    def remove(self, numbers: Sequence[int]) -> None:
        with self._transaction() as db:
            db.executemany("DELETE FROM waiting WHERE id = ?", [[number] for number in numbers])
