import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from harweb.core import turns
from harweb.core.turns import give_way, in_turn


@pytest.fixture(autouse=True)
def database(monkeypatch):
    database = SimpleNamespace(vendor="sqlite", in_atomic_block=False)
    monkeypatch.setattr(turns, "connection", database)
    monkeypatch.setattr(turns, "LONGEST_WAIT_S", 60)
    monkeypatch.setattr(turns, "GIVES_WAY_FOR_S", 60)
    return database


def test_a_thread_that_waits_goes_before_one_that_comes_back_for_more():
    done = []
    with ThreadPoolExecutor() as threads:
        with in_turn():
            threads.submit(in_turn()(done.append), "waited")
            while not turns._next.locked():
                time.sleep(0.01)
        in_turn()(done.append)("came back")

    assert done == ["waited", "came back"]


def test_a_thread_that_hangs_in_its_turn_stops_no_other(monkeypatch):
    monkeypatch.setattr(turns, "LONGEST_WAIT_S", 0.01)
    monkeypatch.setattr(turns, "GIVES_WAY_FOR_S", 0.01)
    with in_turn():
        assert in_turn()(str)("stored") == "stored"
        assert give_way(str, "summed up") == "summed up"
        assert turns._turn.locked()


def test_a_slower_job_waits_for_a_lull_unless_it_holds_a_transaction(database):
    done = []
    with ThreadPoolExecutor() as threads, in_turn():
        database.in_atomic_block = True
        give_way(done.append, "in a transaction")
        database.in_atomic_block = False
        threads.submit(give_way, done.append, "slower")
        time.sleep(0.05)
        done.append("live")

    assert done == ["in a transaction", "live", "slower"]
