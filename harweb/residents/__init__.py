"""Admitting, moving and discharging residents, and their agreements."""
