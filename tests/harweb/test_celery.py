from pkgutil import resolve_name

import pytest

from harweb.celery import SCHEDULE


@pytest.mark.parametrize("name", [name for name, _, _ in SCHEDULE])
def test_a_worker_and_the_embedded_threads_both_find_each_scheduled_task(name):
    assert resolve_name(name).name == name
