from django.utils.translation import gettext as _

from pipeline.errors import InputError

LONGEST_REASON = 180


def check_reason(reason: str) -> None:
    if not 0 < len(reason.strip()) <= LONGEST_REASON:
        raise InputError(
            _("Say why, in %(longest_reason)s letters at most.")
            % {"longest_reason": LONGEST_REASON}
        )
