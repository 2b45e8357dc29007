import pytest

from tests.harweb.alerts.night import Night
from tests.push_service import PushService


@pytest.fixture
def night(transactional_db):
    with PushService() as service:
        yield Night(service)
