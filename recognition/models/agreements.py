from datetime import date

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from devices.scoping import WardQuerySet
from recognition.models.residents import NOW, Resident


class Agreement(models.Model):
    """What was decided about monitoring a resident. A new decision ends the one before."""

    class Basis(models.TextChoices):
        RESIDENT = "resident", gettext_lazy("The resident")
        REPRESENTATIVE = "representative", gettext_lazy("Their legal representative")
        BEST_INTERESTS = "best_interests", gettext_lazy("A best-interests decision")

    resident = models.ForeignKey(Resident, models.CASCADE, related_name="agreements")
    monitoring = models.BooleanField()
    training = models.BooleanField(default=False, help_text="Their data may train models.")
    reason = models.TextField(max_length=2000)
    basis = models.CharField(max_length=20, choices=Basis)
    decided_by = models.CharField(max_length=200, help_text="Who agreed or decided.")
    review_on = models.DateField()
    recorded_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"
    )
    started_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True)

    objects = WardQuerySet.as_manager()
    ward_path = "resident__ward"

    class Meta:
        ordering = ["-pk"]
        constraints = [
            models.UniqueConstraint(fields=["resident"], condition=NOW, name="one_agreement_now")
        ]
        indexes = [
            models.Index(fields=["ended_at"], condition=Q(monitoring=False), name="refusals")
        ]

    def __str__(self) -> str:
        if not self.monitoring:
            return _("Monitoring refused or withdrawn")
        if self.training:
            return _("Monitoring agreed, and training")
        return _("Monitoring agreed, but not training")

    def is_due(self, today: date) -> bool:
        return self.review_on <= today

    @classmethod
    def withdrawn(cls) -> models.QuerySet["Agreement"]:
        """Return the refusals that are in force."""
        return cls.objects.filter(NOW, monitoring=False)

    @classmethod
    def allowing_training(cls) -> models.QuerySet["Agreement"]:
        return cls.objects.filter(NOW, training=True)
