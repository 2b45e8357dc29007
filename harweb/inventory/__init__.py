"""Enrolling, swapping and retiring devices, and the drills that test them."""
