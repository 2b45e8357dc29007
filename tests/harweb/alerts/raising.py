from harweb.alerts.models import Alert
from tests.home import NIGHT


def open_alerts(home, kind, priority, count=1, at=NIGHT, **fields):
    """Store alerts that are due to be escalated, all in one new room."""
    fields |= {"ward": home.ward, "room": home.room(), "kind": kind, "priority": priority}
    times = dict.fromkeys(["occurred_at", "raised_at", "escalate_at"], at)
    return Alert.objects.bulk_create(Alert(state="open", **fields, **times) for _ in range(count))
