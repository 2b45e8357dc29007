from typing import Any

from django.contrib.auth.models import AbstractUser
from django.db import models


class Role(models.TextChoices):
    CAREGIVER = "caregiver"
    MANAGER = "manager"
    TECHNICIAN = "technician"
    INTEGRATION = "integration"
    ADMINISTRATOR = "administrator"
    STATION = "station", "Wall display"


class User(AbstractUser):
    role = models.CharField(max_length=20, choices=Role, default=Role.CAREGIVER)

    def __str__(self) -> str:
        return self.get_full_name() or self.username

    def save(self, *args: Any, **kwargs: Any) -> None:
        if self.is_superuser and self._state.adding:
            self.role = Role.ADMINISTRATOR
        # The role is the one source of rights; Django admin reads these two.
        self.is_staff = self.is_superuser = self.role == Role.ADMINISTRATOR
        super().save(*args, **kwargs)
