from collections.abc import Iterable
from datetime import datetime, timedelta
from functools import cached_property
from typing import Self

from django.db import models
from django.db.models import Q
from django.utils.translation import gettext as _

from devices.models import Fault, Room, Sensor, Ward
from devices.scoping import WardQuerySet
from harweb.accounts.models import User
from harweb.alerts.details import detail_words, result_words
from harweb.alerts.rules import RULES
from harweb.alerts.rules.base import Priority
from harweb.alerts.rules.falls import FALLS, POSSIBLE_FALL
from harweb.alerts.rules.watching import UNMONITORED
from harweb.alerts.states import CONFIRMED, UNRESOLVED, VOID, Move, Outcome, State
from pipeline.conditions import DOUBTS
from recognition.models import ModelVersion, Resident


class Spell(models.Model):
    """A stretch of being in bed, down, unmonitored and so on. Rules are timers on spells.

    It is the resident's, and any of their sensors may end it. ``sensor`` saw it begin.
    Spells are kept whatever the care plan says, so that another plan can be tried on the past.
    """

    kind = models.CharField(max_length=20)
    ward = models.ForeignKey(Ward, models.PROTECT, related_name="+", db_index=False)
    room = models.ForeignKey(Room, models.PROTECT, null=True, related_name="+", db_index=False)
    resident = models.ForeignKey(
        Resident, models.CASCADE, null=True, related_name="spells", db_index=False
    )
    sensor = models.ForeignKey(Sensor, models.PROTECT, null=True, related_name="+", db_index=False)
    model = models.ForeignKey(
        ModelVersion, models.PROTECT, null=True, related_name="+", db_index=False
    )
    earliest_at = models.DateTimeField(help_text="It began after this, and by started_at.")
    started_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True)
    cut_short = models.BooleanField(
        default=False, help_text="It ended because watching did, and may have gone on."
    )
    stands_in = models.BooleanField(
        default=False, help_text="Sitting up, seen by a sensor that cannot see a bed exit."
    )
    possible = models.BooleanField(default=False, help_text="No sensor is sure of it.")
    leeway = models.DurationField(
        default=timedelta(), help_text="It may have begun this much earlier: its message waited."
    )
    settled = models.JSONField(default=list, help_text="The rules that are done with this spell.")
    review_at = models.DateTimeField(null=True, help_text="When the next rule falls due.")

    class Meta:
        indexes = [
            models.Index(fields=["resident", "started_at"]),
            models.Index(fields=["resident", "ended_at"]),
            models.Index(fields=["kind"], condition=Q(ended_at=None), name="spells_going_on"),
            models.Index(fields=["review_at"], condition=~Q(review_at=None), name="spell_timers"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["resident"],
                condition=Q(ended_at=None, kind=UNMONITORED),
                name="unmonitored_once",
            ),
        ]

    def __str__(self) -> str:
        return self.kind

    @property
    def timed_from(self) -> datetime:
        """A doubt carries on the timers of the spell that a guess ended."""
        return (self.earliest_at if self.kind in DOUBTS else self.started_at) - self.leeway


def rule_choices() -> list[tuple[str, str]]:
    return [(rule.name, str(rule.title)) for rule in RULES.values()]


class AlertQuerySet(WardQuerySet["Alert"]):
    """``in_wards`` gives those that are a ward's to answer, which follow a resident who moves."""

    def happened_in(self, ward: Ward) -> Self:
        # Naming every ward lets the database use its index by ward and time.
        anywhere = self.in_wards(list(Ward.objects.values_list("pk", flat=True)))
        return anywhere.filter(_happened_in([ward]))

    def answered_for_by(self, wards: Iterable[Ward]) -> Self:
        """Return those that happened in these wards, or were handed to them."""
        return self.filter(Q(ward__in=wards) | _happened_in(wards))

    def shown_to(self, wards: Iterable[Ward]) -> Self:
        """Return those that their staff may open: also the earlier ones of their residents."""
        theirs = Q(resident__in=Resident.objects.in_wards(wards).values("pk"))
        return self.filter(Q(ward__in=wards) | _happened_in(wards) | theirs)

    def for_reports(self) -> Self:
        """Leave out what is void, and drills. Someone may really fall during one."""
        return self.filter(Q(drill=False) | Q(kind__in=FALLS, outcome__in=CONFIRMED), voided=False)

    def falls(self) -> Self:
        """Return one alert for each fall: a possible one that became sure is left out."""
        gave_way = Q(state=State.RESOLVED, outcome="") | Q(spell__possible=False)
        return self.filter(kind__in=FALLS).exclude(gave_way, kind=POSSIBLE_FALL.name)


def _happened_in(wards: Iterable[Ward]) -> Q:
    return Q(room__in=Room.objects.in_wards(wards).values("pk")) | Q(room=None, ward__in=wards)


class Alert(models.Model):
    kind = models.CharField(max_length=30, choices=rule_choices)
    priority = models.CharField(max_length=10, choices=Priority)
    state = models.CharField(max_length=10, choices=State)
    ward = models.ForeignKey(Ward, models.PROTECT, related_name="alerts", db_index=False)
    room = models.ForeignKey(Room, models.PROTECT, null=True, related_name="+", db_index=False)
    resident = models.ForeignKey(
        Resident, models.CASCADE, null=True, related_name="alerts", db_index=False
    )
    spell = models.ForeignKey(
        Spell, models.SET_NULL, null=True, related_name="alerts", db_index=False
    )
    fault = models.ForeignKey(Fault, models.SET_NULL, null=True, related_name="alerts")
    incident = models.ForeignKey(
        "self",
        models.SET_NULL,
        null=True,
        related_name="+",
        help_text="The first alert of the incident that this one continues.",
    )
    reminder = models.BooleanField(default=False, help_text="Its cause outlasted an earlier alert.")
    drill = models.BooleanField(default=False, help_text="Raised during a commissioning drill.")
    setting = models.JSONField(null=True, help_text="The care plan's rule, as it stood.")
    topic = models.CharField(
        max_length=30, blank=True, help_text="Which of its rule's subjects it is about, as a code."
    )
    phrase = models.JSONField(default=str, blank=True, help_text="Its detail, as a code.")
    occurred_at = models.DateTimeField()
    occurred_by = models.DateTimeField(
        null=True, help_text="If its time is not known, it was between occurred_at and this."
    )
    raised_at = models.DateTimeField()
    late = models.BooleanField(default=False, help_text="Raised well after it occurred.")
    cause_ended_at = models.DateTimeField(null=True)
    called_by = models.ForeignKey(
        User, models.PROTECT, null=True, related_name="+", help_text="Who called for a colleague."
    )
    claimed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    claimed_at = models.DateTimeField(null=True)
    resolved_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    resolved_at = models.DateTimeField(null=True)
    outcome = models.CharField(max_length=10, choices=Outcome, blank=True)
    voided = models.BooleanField(default=False, help_text="Entered in error. No figure counts it.")
    note = models.TextField(blank=True)
    escalations = models.PositiveIntegerField(default=0)
    told_after_s = models.IntegerField(
        default=-1, help_text="Contacts with a delay up to this have been told."
    )
    escalate_at = models.DateTimeField(null=True)

    objects = AlertQuerySet.as_manager()

    class Meta:
        ordering = ["-pk"]
        indexes = [
            models.Index(fields=["ward", "occurred_at"]),
            models.Index(fields=["ward", "kind", "occurred_at"]),
            models.Index(fields=["resident", "occurred_at"]),
            models.Index(fields=["state", "ward"]),
        ]
        constraints = [
            models.UniqueConstraint(fields=["spell", "kind", "occurred_at"], name="raised_once")
        ]

    def __str__(self) -> str:
        title = str(RULES[self.kind].title)
        if not self.drill:
            return title
        is_real = self.is_fall and self.outcome in CONFIRMED
        words = _("%(alert)s (during a drill)") if is_real else _("%(alert)s (drill)")
        return words % {"alert": title}

    @property
    def detail(self) -> str:
        return detail_words(self.phrase)

    @property
    def result_code(self) -> str:
        return VOID if self.voided else self.outcome or self.state

    @property
    def result(self) -> str:
        """How it stands, in a word or two."""
        return result_words(self.result_code)

    @property
    def over(self) -> str:
        """What to say once its cause has ended, such as "Back online"."""
        return str(RULES[self.kind].over) if self.cause_ended_at else ""

    @property
    def is_fall(self) -> bool:
        return self.kind in FALLS

    @property
    def is_closed(self) -> bool:
        return self.state not in UNRESOLVED

    @cached_property
    def is_recorded(self) -> bool:
        """It is a fall that staff recorded, and no sensor raised."""
        return self.events.filter(move=Move.REPORT).exists()

    @property
    def calls_for_someone(self) -> bool:
        """Whether it sounds and escalates while nobody has claimed it."""
        return self.state in UNRESOLVED and RULES[self.kind].calls(over=bool(self.cause_ended_at))


class AlertEvent(models.Model):
    alert = models.ForeignKey(Alert, models.CASCADE, related_name="events")
    move = models.CharField(max_length=20, choices=Move)
    by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    at = models.DateTimeField()
    phrase = models.JSONField(default=str, blank=True, help_text="Its detail, as a code.")
    published = models.BooleanField(default=False, help_text="The event feed has it.")

    class Meta:
        ordering = ["pk"]
        indexes = [models.Index(fields=["id"], condition=Q(published=False), name="unpublished")]

    def __str__(self) -> str:
        return self.get_move_display()

    @property
    def detail(self) -> str:
        return detail_words(self.phrase)
