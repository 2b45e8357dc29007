"""The demo's simulated staff: contacts with hours, and a nurse who is always on shift."""

from datetime import datetime, time

from devices.models import Ward
from harweb.accounts.models import User
from harweb.alerts import shifts
from harweb.core import words

NURSE = "simulated-nurse"
CONTACTS = [
    ("Simulated charge nurse", 120, time(7), time(22)),
    ("Simulated night nurse", 120, time(22), time(7)),
    ("Simulated manager", 300, None, None),
]


def add_contacts(ward: Ward) -> None:
    for name, after_s, begin, end in CONTACTS:
        ward.contacts.create(
            name=name,
            address="demo@example.org",
            after_s=after_s,
            hours_from=begin,
            hours_until=end,
        )


def keep_on_shift(ward: Ward, *, now: datetime) -> None:
    """They take the far half of the corridor, and have no password and no phone."""
    if ward.shifts.going_on(now).filter(user__username=NURSE).exists():
        return
    nurse, _ = User.objects.get_or_create(
        username=NURSE, defaults={"first_name": "Simulated nurse", "password": "!"}
    )
    nurse.memberships.get_or_create(ward=ward)
    if nurse.is_active:
        rooms = sorted(ward.rooms.all(), key=lambda room: words.naturally(room.name))
        shifts.start_shift(ward, rooms[len(rooms) // 2 :], by=nurse, now=now)
