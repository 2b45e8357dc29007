"""The gateway's side of ingest. Nothing here needs Django."""
