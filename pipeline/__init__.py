"""Arrays in, values out: no Django, no clock, no database."""
