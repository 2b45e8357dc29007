"""A rule's setting as a sentence, such as: Low alarm when they leave the bed, day and night."""

from django.utils.formats import time_format
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from harweb.alerts.rules.base import HOURS, MINUTES, Priority, Rule, Setting

ALARMS = {
    Priority.HIGH: gettext_lazy("High alarm"),
    Priority.MEDIUM: gettext_lazy("Medium alarm"),
    Priority.LOW: gettext_lazy("Low alarm"),
    Priority.LOG: gettext_lazy("Silent log entry"),
}


def sentence(rule: Rule, setting: Setting) -> str:
    if setting.priority == Priority.OFF:
        return _("Turned off.")
    pattern = rule.sentence if setting.delay_s else rule.sentence_at_once
    return str(pattern or rule.sentence or rule.sentence_at_once) % {
        "alarm": ALARMS[setting.priority],
        "delay": _exactly(setting.delay_s),
        "hours": _hours(setting),
    }


def _exactly(seconds: int) -> str:
    if seconds % MINUTES or not seconds:
        return ngettext("%(count)d second", "%(count)d seconds", seconds) % {"count": seconds}
    if seconds % HOURS:
        minutes = seconds // MINUTES
        return ngettext("%(count)d minute", "%(count)d minutes", minutes) % {"count": minutes}
    hours = seconds // HOURS
    return ngettext("%(count)d hour", "%(count)d hours", hours) % {"count": hours}


def _hours(setting: Setting) -> str:
    if setting.start == setting.end:
        return _("day and night")
    start, end = (time_format(moment, "H:i") for moment in (setting.start, setting.end))
    return _("from %(start)s to %(end)s") % {"start": start, "end": end}
