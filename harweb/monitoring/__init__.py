"""Ingest, recognise and sweep: the transactions that span apps."""
