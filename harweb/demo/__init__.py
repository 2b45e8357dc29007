"""A ward to look at before there is a real one."""
