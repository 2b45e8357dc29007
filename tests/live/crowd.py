"""A full ward whose names are as long as a real one's."""

from datetime import timedelta
from itertools import islice, product

from django.utils import timezone

from harweb.alerts import actions
from harweb.alerts.rules.base import Reason
from tests.home import decided
from tests.live.acting import raise_alert

GIVEN = ["Wilhelmina", "Hans-Joachim", "Maria da Conceição", "Özgür", "Maximiliane", "Bartholomew"]
FAMILY = [
    *("Featherstonehaugh", "Müller-Lüdenscheidt", "von Hohenberg", "Papadopoulos", "Wiśniewska"),
    *("Venkataraghavan", "O'Shaughnessy", "Schwarzenberger", "van der Westhuizen", "Nguyen"),
]
DOING = ["lying", "sitting_on_bed", "lying", "sitting", "lying"]


def crowd(home, count=60):
    """Admit them, with some alerts, pauses and residents whom nothing sees."""
    names = islice(product(FAMILY, GIVEN), count)
    residents = [home.resident(f"{given} {family}", taught=False) for family, given in names]
    now = timezone.now()
    batches = [
        decided(resident.sensor, [(DOING[n % 5], 6)], now - timedelta(seconds=6))
        for n, resident in enumerate(residents)
        if n % 13 != 4
    ]
    home.deliver(*batches, now=now)
    for resident in residents[1::9]:
        raise_alert(resident)
    raise_alert(residents[-3], "still_down", "high")
    for resident in residents[1::14]:
        hour = timedelta(hours=1)
        actions.pause_alerts(resident, Reason.AWAY, hour, "Eye clinic", by=home.nurse, now=now)
    return residents
