"""The tables of spells, alerts, care plans, contacts and their messages."""

from harweb.alerts.models.alerts import Alert, AlertEvent, Spell
from harweb.alerts.models.care_plans import CarePlan, Pause
from harweb.alerts.models.escalation import Contact, Delivery, Screen

__all__ = ["Alert", "AlertEvent", "CarePlan", "Contact", "Delivery", "Pause", "Screen", "Spell"]
