from django.db import models

from devices.models import Ward
from devices.scoping import WardQuerySet
from recognition.models import Resident

# With less than this, a day's figures say more about the sensor than about the resident.
WELL_WATCHED = 0.8


class Day(models.Model):
    """One resident's finished day, summed up from the timeline."""

    resident = models.ForeignKey(Resident, models.CASCADE, related_name="days", db_index=False)
    date = models.DateField()
    ward = models.ForeignKey(
        Ward,
        models.PROTECT,
        null=True,
        related_name="+",
        db_index=False,
        help_text="Where they were, if in one ward.",
    )
    by_ward = models.JSONField(default=dict, help_text="On the day of a move, the hours in each.")
    staying_hours = models.FloatField()
    monitored_hours = models.FloatField()
    gap_hours = models.JSONField(help_text="By cause.")
    in_bed_hours = models.FloatField()
    night_risings = models.PositiveSmallIntegerField(help_text="In the night that ended that day.")
    active_minutes = models.FloatField(null=True, help_text="Empty with room sensors alone.")
    unplaced_hours = models.FloatField(
        default=0, help_text="Monitored, but by a sensor that cannot tell where they are."
    )

    objects = WardQuerySet.as_manager()
    ward_path = "resident__ward"

    class Meta:
        ordering = ["date"]
        constraints = [models.UniqueConstraint(fields=["resident", "date"], name="one_row_a_day")]
        indexes = [models.Index(fields=["ward", "date"])]

    def __str__(self) -> str:
        return str(self.date)

    @property
    def monitored_share(self) -> float | None:
        present = self.staying_hours - self.gap_hours.get("away", 0)
        return float(self.monitored_hours / present) if present > 0.01 else None

    @property
    def well_watched(self) -> bool:
        return self.monitored_hours - self.unplaced_hours >= 24 * WELL_WATCHED


class Night(models.Model):
    """One resident's night, from noon to noon. A figure that the sensors can't give is empty."""

    resident = models.ForeignKey(Resident, models.CASCADE, related_name="nights", db_index=False)
    date = models.DateField(help_text="The day on which it ended.")
    started_at = models.DateTimeField()
    ended_at = models.DateTimeField()
    summed_at = models.DateTimeField()
    monitored_share = models.FloatField(help_text="Of 22:00 to 06:00. Figures need 0.8.")
    to_bed_at = models.DateTimeField(null=True)
    up_at = models.DateTimeField(null=True)
    in_bed_hours = models.FloatField(null=True, help_text="It is not sleep.")
    longest_rest_hours = models.FloatField(null=True)
    restless_minutes = models.FloatField(null=True, help_text="Sitting up or out of bed.")
    risings = models.PositiveSmallIntegerField(null=True, help_text="Not the morning's.")
    bathroom_visits = models.PositiveSmallIntegerField(null=True, help_text="23:00 to 06:00.")

    objects = WardQuerySet.as_manager()
    ward_path = "resident__ward"

    class Meta:
        ordering = ["date"]
        constraints = [models.UniqueConstraint(fields=["resident", "date"], name="one_row_a_night")]
        indexes = [models.Index(fields=["date"])]

    def __str__(self) -> str:
        return str(self.date)

    @property
    def is_finished(self) -> bool:
        """Until noon, its figures are those so far."""
        return self.summed_at >= self.ended_at


class MonitoredShare(models.Model):
    """How much of the 24 hours up to ``at`` a resident was monitored, worked out for the board."""

    resident = models.OneToOneField(Resident, models.CASCADE, primary_key=True, related_name="+")
    share = models.FloatField(null=True)
    at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Monitored share {self.pk}"
