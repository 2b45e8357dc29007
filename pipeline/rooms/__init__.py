"""Sensors that only report changes: mats, motion, doors and the like."""
