"""Django admin, for configuration only."""
