"""Readers of power meters' recordings."""
