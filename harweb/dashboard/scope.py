"""Scope first, then look up. Another ward's things give 404, so nobody learns that they exist."""

from typing import Any, TypeVar

from django.db.models import Model, QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from devices.models import Ward
from harweb.access.rights import Right, wards_for
from harweb.accounts.models import User
from harweb.alerts.models.alerts import Alert, AlertQuerySet
from recognition.models import Resident

M = TypeVar("M", bound=Model)


class Request(HttpRequest):
    user: User
    ward: Ward
    """The ward that the page is about, once something of it has been looked up."""
    subject: Model
    """What was looked up, for the audit log."""


def find_ward(request: Request, ward_id: int, right: Right) -> Ward:
    request.ward = get_object_or_404(wards_for(request.user, right), pk=ward_id)
    request.subject = request.ward
    return request.ward


def find(request: Request, things: QuerySet[M], pk: int, right: Right) -> M:
    scoped: Any = things
    thing: M = get_object_or_404(scoped.in_wards(wards_for(request.user, right)), pk=pk)
    owner: Any = thing
    for step in getattr(thing, "ward_path", "ward").split("__"):
        owner = getattr(owner, step)
    request.ward, request.subject = owner, thing
    return thing


def find_alert(request: Request, alerts: AlertQuerySet, alert_id: int, right: Right) -> Alert:
    """After a move several wards can open an alert. Its page stays in one of the viewer's own."""
    wards = wards_for(request.user, right).in_bulk()
    alert = get_object_or_404(alerts.shown_to(list(wards.values())), pk=alert_id)
    ward_ids = (owner.ward_id for owner in (alert, alert.room, alert.resident) if owner)
    request.ward, request.subject = next(wards[pk] for pk in ward_ids if pk in wards), alert
    return alert


def find_resident(request: Request, resident_id: int, right: Right) -> Resident:
    return find(request, Resident.objects.all(), resident_id, right)
