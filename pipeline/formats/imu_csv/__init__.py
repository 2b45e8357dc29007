"""Acceleration, and turning if there is any, as phone apps and loggers save them."""
