"""Posting the event feed to other systems. Its tables are in `integrations`."""
