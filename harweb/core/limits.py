"""Limits and failures that several ways in share."""

from django.db import InterfaceError, OperationalError

DATABASE_DOWN = (OperationalError, InterfaceError)
RETRY_AFTER = {"Retry-After": "2"}
MAX_BODY_BYTES = 8 * 2**20
