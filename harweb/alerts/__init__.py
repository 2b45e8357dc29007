"""Each resident's spells, care plans, the life of an alert, escalation and delivery."""
