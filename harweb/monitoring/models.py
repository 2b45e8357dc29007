from django.db import models


class Uptime(models.Model):
    """An unbroken run of sweeps. The newest row is the heartbeat; gaps between rows are outages."""

    started_at = models.DateTimeField()
    seen_at = models.DateTimeField()
    set_back = models.DurationField(null=True, help_text="If it began with the clock going back.")

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"Up from {self.started_at}"
