from datetime import datetime

from django.utils import timezone
from django.utils.formats import date_format

from pipeline.errors import InputError

# With what was changed, it must fit an alert's step.
LONGEST_REASON = 180


def check_reason(reason: str) -> None:
    if not 0 < len(reason.strip()) <= LONGEST_REASON:
        raise InputError(f"Say why, in {LONGEST_REASON} letters at most.")


def when(moment: datetime) -> str:
    return date_format(timezone.localtime(moment), "j M Y, H:i")
