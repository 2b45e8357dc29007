"""Rules, the life of an alert, escalation and delivery."""
