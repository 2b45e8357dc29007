"""The subcommands of ``harweb``."""
