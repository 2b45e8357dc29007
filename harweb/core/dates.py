"""The years that a date may have, wherever it is given. Any other is a slip of the finger."""

from datetime import date

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

FIRST_YEAR, LAST_YEAR = 1970, 2199


def check_year(moment: date) -> None:
    """A validator for dates and for times, in forms and in the API."""
    if not FIRST_YEAR <= moment.year <= LAST_YEAR:
        raise ValidationError(
            _("Check the year: %(year)s cannot be right.") % {"year": f"{moment.year:04}"}, "year"
        )
