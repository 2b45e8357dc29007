from datetime import datetime, timedelta
from typing import Self

from django.db import models
from django.db.models import Q

from devices.models import Room, Ward
from devices.scoping import WardQuerySet
from harweb.access.rights import Right, held_in_ward
from harweb.accounts.models import User
from harweb.alerts.models.pushes import Subscription

# Twelve hours and a handover. A shift that nobody ended must not follow its nurse home for good.
LONGEST_SHIFT = timedelta(hours=13)


class ShiftQuerySet(WardQuerySet["Shift"]):
    def going_on(self, now: datetime) -> Self:
        """Return the shifts of those who are on now, and who still have the ward."""
        begun = self.filter(ended_at=None, started_at__gt=now - LONGEST_SHIFT)
        return begun.filter(held_in_ward(Right.GIVE_CARE, now))

    def reachable(self, now: datetime) -> Self:
        """Return those going on whose owner has a phone that takes pushes."""
        return self.going_on(now).filter(user__in=Subscription.objects.working(now).values("user"))

    def room_ids_of(self, user: User, *, now: datetime) -> set[int]:
        """Return the rooms that someone has taken: none if they are off shift, or took none."""
        taken = self.going_on(now).filter(user=user, rooms__isnull=False)
        return set(taken.values_list("rooms", flat=True))


class Shift(models.Model):
    """A time during which a ward's alerts go to someone's phone, and their rooms' go first."""

    user = models.ForeignKey(User, models.PROTECT, related_name="shifts")
    ward = models.ForeignKey(Ward, models.CASCADE, related_name="shifts")
    rooms = models.ManyToManyField(Room, blank=True, related_name="+")
    started_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True)

    objects = ShiftQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["user", "ward"], condition=Q(ended_at=None), name="on_shift_once"
            )
        ]

    def __str__(self) -> str:
        return str(self.user)

    @property
    def ends_by(self) -> datetime:
        return self.started_at + LONGEST_SHIFT
