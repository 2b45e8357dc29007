import pytest
from django.db import connection

from harweb.training import actions
from pipeline.errors import InputError
from recognition.training import uploads
from tests.home import NIGHT


def test_recordings_are_read_outside_a_transaction_which_would_hold_up_ingest(home, monkeypatch):
    outside, depths = len(connection.atomic_blocks), []

    def read(*_):
        depths.append(len(connection.atomic_blocks))
        raise InputError("It is damaged.")

    monkeypatch.setattr(uploads, "store_file", read)
    with pytest.raises(InputError):
        actions.add_recordings([None], "imu-csv", {}, home.ward, None, by=None, now=NIGHT)

    assert depths == [outside]
