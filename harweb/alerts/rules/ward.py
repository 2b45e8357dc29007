"""The ward's business, which no care plan changes."""

from harweb.alerts.rules.base import Rule

GATEWAY_OFFLINE = Rule("gateway_offline", "Gateway offline", over="Back online", latched=False)
POWER_FAULT = Rule("power_fault", "Power fault", over="Power is normal again", latched=False)
DEVICE_FAULT = Rule("device_fault", "Device fault", over="Working again", latched=False)
ROUTINE_CHANGE = Rule("routine_change", "Change of routine", quiet=True)
SEEN_WHILE_AWAY = Rule("seen_while_away", "Seen while marked as away")
