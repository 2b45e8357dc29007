"""Measure a method on recordings that it has not seen, per reading and as alarms."""
