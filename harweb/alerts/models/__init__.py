from harweb.alerts.models.alerts import Alert, AlertEvent, Spell
from harweb.alerts.models.care import CarePlan, Pause
from harweb.alerts.models.reach import Contact, Delivery, Screen

__all__ = ["Alert", "AlertEvent", "CarePlan", "Contact", "Delivery", "Pause", "Screen", "Spell"]
