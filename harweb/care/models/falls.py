from datetime import datetime, timedelta

from django.db import models
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from devices.models import Ward
from devices.scoping import WardQuerySet
from harweb.accounts.models import User
from harweb.alerts.models import Alert
from recognition.models import Resident


class Place(models.TextChoices):
    BEDROOM = "bedroom", _("Bedroom")
    BATHROOM = "bathroom", _("Bathroom")
    CORRIDOR = "corridor", _("Corridor")
    DAY_ROOM = "day_room", _("Day room or dining room")
    STAIRS = "stairs", _("Stairs")
    OUTSIDE = "outside", _("Outside")
    OTHER = "other", _("Somewhere else")


class Injury(models.TextChoices):
    NONE = "none", _("No injury")
    MINOR = "minor", _("Minor injury")
    MODERATE = "moderate", _("Moderate injury")
    SEVERE = "severe", _("Severe injury")
    FATAL = "fatal", _("Fatal injury")


class Answer(models.TextChoices):
    YES = "yes", _("Yes")
    NO = "no", _("No")
    UNKNOWN = "unknown", _("Not known")


class Told(models.TextChoices):
    NURSE = "nurse", _("Nurse in charge")
    DOCTOR = "doctor", _("Doctor")
    AMBULANCE = "ambulance", _("Emergency services")
    FAMILY = "family", _("Family or representative")
    MANAGER = "manager", pgettext_lazy("of the home", "Manager")
    AUTHORITY = "authority", _("Regulator or authority")


class Cause(models.TextChoices):
    BALANCE = "balance", _("Lost balance, or legs gave way")
    DIZZY = "dizzy", _("Dizzy or faint")
    TOILET = "toilet", _("On the way to the toilet")
    CONFUSED = "confused", _("Confused or agitated")
    UNWELL = "unwell", _("Unwell")
    MEDICINES = "medicines", _("Medicines")
    NO_AID = "no_aid", _("Walking aid not used")
    FOOTWEAR = "footwear", _("Footwear")
    FLOOR = "floor", _("Wet floor or obstacle")
    SIGHT = "sight", _("Poor light or eyesight")
    FURNITURE = "furniture", _("Bed, chair or equipment")


class FallRecord(models.Model):
    """What staff found out about a fall. The alert has its time, and whether it stands."""

    alert = models.OneToOneField(Alert, models.CASCADE, related_name="fall_record")
    resident = models.ForeignKey(Resident, models.CASCADE, related_name="fall_records")
    place = models.CharField(_("Where they fell"), max_length=10, choices=Place, blank=True)
    witnessed = models.CharField(
        _("Someone saw them fall"), max_length=10, choices=Answer, blank=True
    )
    head_struck = models.CharField(
        _("They struck their head"), max_length=10, choices=Answer, blank=True
    )
    injury = models.CharField(_("Injury"), max_length=10, choices=Injury, blank=True)
    injury_details = models.TextField(_("What the injury is"), max_length=2000, blank=True)
    floor_minutes = models.PositiveSmallIntegerField(
        _("Minutes on the floor"), null=True, blank=True
    )
    account = models.TextField(_("What happened, and what was done"), max_length=4000, blank=True)
    told = models.JSONField(_("Who was told"), default=list, blank=True)
    told_details = models.TextField(_("Their names, and when"), max_length=2000, blank=True)
    causes = models.JSONField(_("Likely causes"), default=list, blank=True)
    finished_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    finished_at = models.DateTimeField(null=True)

    ANSWERS = (
        "place", "witnessed", "head_struck", "injury", "injury_details", "floor_minutes",
        "account", "told", "told_details", "causes",
    )  # fmt: skip
    NEEDED = ("place", "witnessed", "head_struck", "injury")
    """A record is not finished without these."""

    objects = WardQuerySet.as_manager()
    ward_path = "resident__ward"

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"Fall record {self.pk}"

    @property
    def calls_for_observations(self) -> bool:
        """A blow to the head can't be ruled out."""
        unseen = self.witnessed in (Answer.NO, Answer.UNKNOWN)
        return unseen or self.head_struck in (Answer.YES, Answer.UNKNOWN)


class FallRevision(models.Model):
    """One saving of a fall record, so that no earlier answer is lost."""

    record = models.ForeignKey(FallRecord, models.CASCADE, related_name="revisions")
    resident = models.ForeignKey(Resident, models.CASCADE, related_name="+")
    changes = models.JSONField(help_text="By field, its value before and after.")
    reason = models.TextField(blank=True, help_text="Given when the record was finished already.")
    by = models.ForeignKey(User, models.PROTECT, related_name="+")
    at = models.DateTimeField()

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"Revision {self.pk}"


class FallAction(models.Model):
    record = models.ForeignKey(FallRecord, models.CASCADE, related_name="actions")
    resident = models.ForeignKey(Resident, models.CASCADE, related_name="fall_actions")
    text = models.CharField(_("What will be done"), max_length=300)
    owner = models.CharField(_("Who will do it"), max_length=100)
    due_on = models.DateField(_("By when"), null=True, blank=True)
    by = models.ForeignKey(User, models.PROTECT, related_name="+")
    at = models.DateTimeField()
    done_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    done_at = models.DateTimeField(null=True)

    objects = WardQuerySet.as_manager()
    ward_path = "resident__ward"

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"Action {self.pk}"


def usual_steps() -> list[dict[str, int]]:
    return [
        {"every_minutes": 30, "until_hours": 2},
        {"every_minutes": 60, "until_hours": 6},
        {"every_minutes": 120, "until_hours": 24},
    ]


class ObservationPlan(models.Model):
    """How often a ward observes someone after a fall. Without a row, the usual steps hold."""

    ward = models.OneToOneField(Ward, models.CASCADE, primary_key=True, related_name="+")
    steps = models.JSONField(default=usual_steps)

    def __str__(self) -> str:
        return f"Observation plan {self.pk}"

    @classmethod
    def of(cls, ward_id: int) -> "ObservationPlan":
        return cls.objects.filter(ward=ward_id).first() or cls(ward_id=ward_id)

    def times_after(self, fall: datetime) -> list[datetime]:
        minutes = [0]
        for step in self.steps:
            every, until = step["every_minutes"], 60 * step["until_hours"]
            minutes += [*range(minutes[-1] + every, until, every), until]
        return [fall + timedelta(minutes=count) for count in minutes[1:]]


class ObservationSeries(models.Model):
    """Timed observations after one fall. A later change to the ward's plan leaves them be."""

    record = models.ForeignKey(FallRecord, models.CASCADE, related_name="series")
    resident = models.ForeignKey(Resident, models.CASCADE, related_name="+")
    offsets_s = models.JSONField(help_text="When each is due, from started_at.")
    started_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    started_at = models.DateTimeField()
    ends_at = models.DateTimeField(db_index=True, help_text="When the last is due.")
    stopped_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    stopped_at = models.DateTimeField(null=True)
    stop_reason = models.TextField(blank=True)

    class Meta:
        ordering = ["pk"]
        verbose_name_plural = "observation series"

    def __str__(self) -> str:
        return f"Observations {self.pk}"

    @property
    def times(self) -> list[datetime]:
        return [self.started_at + timedelta(seconds=offset_s) for offset_s in self.offsets_s]
