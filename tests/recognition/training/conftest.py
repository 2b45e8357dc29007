import pytest
import time_machine

from tests.home import later


@pytest.fixture
def manager(client, home):
    with time_machine.travel(later(hours=1)):
        client.force_login(home.staff("manager"))
        yield client
