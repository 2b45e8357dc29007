"""Looking after an installation: checks, metrics, backup and restore."""
