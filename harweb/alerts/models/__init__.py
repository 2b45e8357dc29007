"""The tables of spells, alerts, care plans, shifts, contacts, phones and messages."""

from harweb.alerts.models.alerts import Alert, AlertEvent, Spell
from harweb.alerts.models.care_plans import CarePlan, Pause, PlanChange
from harweb.alerts.models.escalation import Contact, Delivery, Screen
from harweb.alerts.models.pushes import Push, PushKey, Subscription
from harweb.alerts.models.shifts import Shift

__all__ = [
    "Alert",
    "AlertEvent",
    "CarePlan",
    "Contact",
    "Delivery",
    "Pause",
    "PlanChange",
    "Push",
    "PushKey",
    "Screen",
    "Shift",
    "Spell",
    "Subscription",
]
