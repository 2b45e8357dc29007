"""Seeded residents and signals, for the demo and tests."""
