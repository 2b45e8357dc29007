"""Filters for rows that have a ``started_at``, and an ``ended_at`` once they are over."""

from datetime import datetime

from django.db.models import Q


def lasting_past(moment: datetime) -> Q:
    return Q(ended_at=None) | Q(ended_at__gt=moment)


def holding_at(moment: datetime) -> Q:
    return Q(started_at__lte=moment) & lasting_past(moment)


def during(start: datetime, end: datetime) -> Q:
    return Q(started_at__lt=end) & lasting_past(start)
