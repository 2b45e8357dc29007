"""The tables of spells, alerts, care plans, shifts, contacts and their messages."""

from harweb.alerts.models.alerts import Alert, AlertEvent, Spell
from harweb.alerts.models.care_plans import CarePlan, Pause
from harweb.alerts.models.escalation import Contact, Delivery, Screen
from harweb.alerts.models.shifts import Shift

__all__ = [
    "Alert",
    "AlertEvent",
    "CarePlan",
    "Contact",
    "Delivery",
    "Pause",
    "Screen",
    "Shift",
    "Spell",
]
