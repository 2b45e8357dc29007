"""Readers of radar captures."""
