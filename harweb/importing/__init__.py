"""Bringing in a home's list of residents, rooms and sensors."""
