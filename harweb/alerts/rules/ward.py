"""The ward's business, which no care plan changes."""

from django.utils.translation import gettext_lazy as _

from harweb.alerts.rules.base import Rule

GATEWAY_OFFLINE = Rule(
    "gateway_offline", _("Gateway offline"), over=_("Back online"), latched=False
)
POWER_FAULT = Rule("power_fault", _("Power fault"), over=_("Power is normal again"), latched=False)
DEVICE_FAULT = Rule("device_fault", _("Device fault"), over=_("Working again"), latched=False)
ROUTINE_CHANGE = Rule("routine_change", _("Change of routine"), quiet=True)
UNUSUAL_NIGHT = Rule("unusual_night", _("Unusual night"), quiet=True)
SEEN_WHILE_AWAY = Rule("seen_while_away", _("Seen while marked as away"))
COLLEAGUE_NEEDED = Rule("colleague_needed", _("Colleague needed"), emergency=True)
