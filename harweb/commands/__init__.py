"""The subcommands of ``harweb``."""

REFUSED_A_FILE = "harweb.refused_a_file"
"""Set in the context's ``meta`` by a command that went on without one of its files."""
