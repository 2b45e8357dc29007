import pytest

from harweb.operations.backup import back_up
from pipeline.errors import InputError
from pipeline.recogniser import quietly


def test_a_backup_is_not_written_over_a_database(tmp_path):
    (database := tmp_path / "harweb.sqlite3").write_bytes(b"SQLite format 3\0")

    with pytest.raises(InputError, match="is not a backup"):
        back_up(database, quietly)

    assert database.read_bytes() == b"SQLite format 3\0"
