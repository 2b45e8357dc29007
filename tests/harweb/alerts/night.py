"""A ward at night, whose staff carry the phones of the tests' own push service."""

import time_machine
from django.db import transaction

from harweb.alerts import contacts, escalation, shifts
from harweb.alerts.lifecycle import open_alert
from harweb.alerts.models import Alert, Delivery
from harweb.alerts.notifications import paging, replies
from harweb.board.on_shift import shift_state
from tests.home import NIGHT, Home, later


class Night(Home):
    def __init__(self, service, name="Linden"):
        super().__init__(name)
        self.service = service
        self.maria = self.resident("Maria Secret", signal=None)

    def on_shift(self, name, rooms=(), language=""):
        """Return the phone of someone who came on before the night. Its ``owner`` is they."""
        user = self.staff("caregiver", name)
        phone = self.service.phone(user, later(-60), language)
        phone.owner, phone.is_online = user, True
        phone.shift = shifts.start_shift(self.ward, rooms, by=user, now=later(-60))
        self.at(-60)
        return phone

    def alert(self, kind="fall", priority="high", at=NIGHT, resident=None):
        resident = resident or self.maria
        about = {"ward": resident.ward, "room": resident.stay.room, "resident": resident}
        times = {"occurred_at": at, "raised_at": at}
        alert = Alert(kind=kind, priority=priority, state="open", **about, **times)
        with transaction.atomic():
            open_alert(alert, now=at)
        return alert

    def at(self, *seconds):
        """Sweep at these times, and let the phones that are online say what they showed."""
        for now in map(later, seconds):
            before = {phone: len(phone.got) for phone in self.service.phones.values()}
            with time_machine.travel(now, tick=False):
                shifts.end_lapsed(now=now)
                contacts.follow_hours(now=now)
                escalation.escalate_due(now=now)
                for sender in paging.page(now=now):
                    sender.join()
            for phone, count in before.items():
                for push in phone.got[count:] if getattr(phone, "is_online", True) else ():
                    replies.note_shown(push.token, now=now)

    def contact(self, name="On call", after_s=120, **more):
        return self.ward.contacts.create(
            name=name, address="a@example.org", after_s=after_s, **more
        )

    def told(self):
        return list(Delivery.objects.order_by("pk").values_list("to", flat=True))

    def board(self, seconds):
        return shift_state(self.ward.pk, now=later(seconds))
