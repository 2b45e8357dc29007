"""Typing a date and time, even in the hour that comes twice when the clocks go back."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from django import forms
from django.utils import timezone
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

WHICH = [
    ("", gettext_lazy("Which one?")),
    ("0", gettext_lazy("Before the clocks went back")),
    ("1", gettext_lazy("After they went back")),
]


def _comes_twice(wall: datetime) -> bool:
    zone = timezone.get_current_timezone()
    first, second = (wall.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1))
    return first < second


def repeated(typed: Any) -> datetime | None:
    """Return the wall time that was typed, if it comes twice."""
    with suppress(ValueError, TypeError, OverflowError):
        wall = typed if isinstance(typed, datetime) else datetime.fromisoformat(typed)
        return wall if not wall.tzinfo and _comes_twice(wall) else None
    return None


def as_typed(moment: datetime) -> tuple[str, str]:
    """Return what a `MomentField`'s two inputs hold for ``moment``."""
    wall = timezone.make_naive(moment)
    return f"{wall:%Y-%m-%dT%H:%M:%S}", str(wall.fold) if _comes_twice(wall) else ""


class MomentInput(forms.DateTimeInput):
    """Beside the time is a choice of which one, shown only where there are two."""

    def value_from_datadict(self, data: Any, files: Any, name: str) -> Any:
        wall, fold = repeated(data.get(name)), data.get(f"{name}_fold")
        if wall and fold in ("0", "1"):
            # In UTC, since two times in one zone are compared by the clock on the wall.
            return timezone.make_aware(wall.replace(fold=int(fold))).astimezone(UTC)
        return data.get(name)

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        wall = repeated(value)
        fold = wall.fold if wall and isinstance(value, datetime) else ""
        choice = forms.Select({"aria-label": _("Which of the two"), "hidden": not wall}, WHICH)
        return super().render(name, value, attrs, renderer) + choice.render(f"{name}_fold", fold)
