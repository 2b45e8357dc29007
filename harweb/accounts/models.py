from typing import Any

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext_lazy as _

from harweb.core.languages import language_choices


class Role(models.TextChoices):
    CAREGIVER = "caregiver", _("Caregiver")
    MANAGER = "manager", _("Manager")
    TECHNICIAN = "technician", _("Technician")
    INTEGRATION = "integration", _("Integration")
    ADMINISTRATOR = "administrator", _("Administrator")
    STATION = "station", _("Wall display")


class User(AbstractUser):
    role = models.CharField(max_length=20, choices=Role, default=Role.CAREGIVER)
    oidc_subject = models.CharField(
        "OIDC subject",
        max_length=255,
        blank=True,
        help_text="The identity provider's id for this person, if they sign in through it.",
    )
    language = models.CharField(
        max_length=15, blank=True, choices=language_choices, help_text="Empty means the browser's."
    )

    closings = models.PositiveIntegerField(
        default=0, editable=False, help_text="Closing it ends its links and sessions for good."
    )

    scopes: list[str] | None = None
    """While a token acts as this user, the rights that it is limited to."""

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["oidc_subject"], condition=~models.Q(oidc_subject=""), name="one_identity"
            )
        ]

    def __str__(self) -> str:
        return self.get_full_name() or self.username

    def save(self, *args: Any, **kwargs: Any) -> None:
        if self.is_superuser and self._state.adding:
            self.role = Role.ADMINISTRATOR
        # The role is the one source of rights; Django admin reads these two.
        self.is_staff = self.is_superuser = self.role == Role.ADMINISTRATOR
        super().save(*args, **kwargs)
        if not self.is_active:
            self.closings += 1
            super().save(update_fields=["closings"])

    @classmethod
    def named(cls, typed: str) -> "User | None":
        """Find an account in any letter case. Where two differ only in that, it must be exact."""
        typed = cls.normalize_username(typed)
        # Compared here, because SQLite knows the cases of ASCII letters only.
        names = cls.objects.values_list("username", flat=True)
        alike = [name for name in names if name.casefold() == typed.casefold()]
        return cls.objects.filter(username=alike[0] if len(alike) == 1 else typed).first()

    def _get_session_auth_hash(self, secret: str | None = None) -> str:
        usual: str = super()._get_session_auth_hash(secret)  # type: ignore[misc]
        return (
            salted_hmac(usual, str(self.closings), secret).hexdigest() if self.closings else usual
        )


class Attempt(models.Model):
    """A recent try at a password that has not turned out right."""

    digest = models.CharField(max_length=64, db_index=True, help_text="Of the name typed.")
    address = models.CharField(max_length=45)
    at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return f"Attempt {self.pk}"
