"""Residents, and what they are doing."""
