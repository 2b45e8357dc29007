"""Exporting, erasing and expiring residents' data."""
