"""FHIR R4, read-only. It has its own description at fhir/metadata, and its own error shape."""

import re
from collections.abc import Callable
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Prefetch, Q, QuerySet
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework.exceptions import NotFound
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from devices.clock import MICROSECOND
from devices.models import Sensor
from harweb.alerts.models import Alert
from harweb.api.base import Guarded
from harweb.core.spans import day_bounds
from harweb.integrations import fhir
from pipeline.errors import InputError
from recognition.models import Assignment, Episode, Resident

SEARCHES = {
    "Patient": {"_id": "token", "identifier": "token"},
    "Device": {"_id": "token", "patient": "reference"},
    "Observation": {
        "patient": "reference",
        "subject": "reference",
        "code": "token",
        "date": "date",
    },
}
ISSUES = {401: "login", 403: "forbidden", 404: "not-found", 405: "not-supported", 429: "throttled"}
PAGE, LARGEST_PAGE = 100, 1000


class FhirRenderer(JSONRenderer):
    media_type = "application/fhir+json"


class Source(NamedTuple):
    """Rows that become resources whose ids are ``prefix`` and the row's number."""

    prefix: str
    rows: QuerySet[Any]
    resource: Callable[[Any], fhir.Resource]


def _number(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", text):
        raise InputError(f"{text[:40]!r} is not a number.")
    return int(text)


def _when(text: str, begins: str, ends: str) -> Q:
    prefix, value = (text[:2], text[2:]) if text[:2].isalpha() else ("eq", text)
    try:
        if len(value) == 10:
            start, end = day_bounds(date.fromisoformat(value))
        else:
            # An unescaped + in a query arrives as a space.
            start = datetime.fromisoformat(value.replace(" ", "+"))
            start = start if start.tzinfo else timezone.make_aware(start)
            end = start + timedelta(seconds=1)
        if not 1970 < start.year < 3000:
            raise ValueError
        after, before = Q(**{f"{ends}__gte": start}), Q(**{f"{begins}__lt": end})
        return {
            "eq": after & before,
            "ge": after,
            "le": before,
            "gt": Q(**{f"{ends}__gte": end}),
            "lt": Q(**{f"{begins}__lte": start - MICROSECOND}),
        }[prefix]
    except (ValueError, KeyError, OverflowError):
        raise InputError("Give date as eq, ge, gt, le or lt and a whole date or moment.") from None


def _condition(source: Source, name: str, text: str) -> Q:
    model, value = source.rows.model, text.rpartition("|")[2]
    if name == "date":
        return _when(
            text, *(("started_at", "ended_at") if model is Episode else ["occurred_at"] * 2)
        )
    if name == "_id":
        return Q(pk__in=list(map(_number, text.split(","))))
    if name == "identifier":
        return Q(external_id=value) & ~Q(external_id="")
    if name == "code":
        codes = {code.rpartition("|")[2] for code in text.split(",")}
        if (
            fhir.BODY_POSITION["code"] in codes
            and fhir.ACTIVITY["code"] not in codes
            and model is Episode
        ):
            return Q(activity__in=list(fhir.POSITIONS))
        return (
            Q()
            if (fhir.ACTIVITY if model is Episode else fhir.FALL)["code"] in codes
            else Q(pk=None)
        )
    resident_id = _number(text.removeprefix("Patient/"))
    if model is Sensor:
        worn = Assignment.objects.filter(resident=resident_id, ended_at=None)
        return Q(pk__in=worn.values("sensor"))
    return Q(resident=resident_id)


@extend_schema(exclude=True)
class FhirViewSet(Guarded):
    renderer_classes = [FhirRenderer, JSONRenderer]

    def handle_exception(self, exc: Exception) -> Response:
        response = super().handle_exception(exc)
        code = ISSUES.get(
            response.status_code, "invalid" if response.status_code < 500 else "transient"
        )
        issue = {"severity": "error", "code": code, "diagnostics": response.data["detail"]}
        response.data = {"resourceType": "OperationOutcome", "issue": [issue]}
        return response

    def _sources(self, kind: str) -> list[Source]:
        residents = self.scoped(Resident.objects)
        if kind == "Patient":
            return [Source("", residents.prefetch_related("stays"), fhir.patient)]
        if kind == "Device":
            # An observation may name a sensor that was left behind in another ward.
            had = Assignment.objects.filter(resident__in=residents)
            visible = Q(pk__in=self.scoped(Sensor.objects)) | Q(pk__in=had.values("sensor"))
            sensors = Sensor.objects.filter(visible).prefetch_related(Prefetch("assignments", had))
            return [Source("", sensors, fhir.device)]
        if kind != "Observation":
            raise NotFound(f"The resource types are {', '.join(SEARCHES)}.")
        falls = Alert.objects.filter(resident__in=residents, kind="fall")
        # A system that has read a fall must be able to learn that it is void.
        falls = falls.for_reports() | falls.filter(voided=True)
        return [
            Source("fall-", falls.select_related("spell", "resident"), fhir.fall),
            Source(
                "episode-", self.scoped(Episode.objects).select_related("sensor"), fhir.activity
            ),
        ]

    def read(self, request: Request, kind: str, name: str) -> Response:
        for source in self._sources(kind):
            if found := re.fullmatch(source.prefix + "([0-9]{1,18})", name):
                row = self.about(get_object_or_404(source.rows, pk=found[1]))
                return Response(source.resource(row))
        raise NotFound

    def search(self, request: Request, kind: str) -> Response:
        """Each source in turn, in the order of its rows. ``_after`` is the last id served."""
        asked, sources = request.query_params, self._sources(kind)
        # Ignoring a filter would hand over more residents than were asked for.
        if unknown := asked.keys() - {*SEARCHES[kind], "_count", "_after", "_format"}:
            raise InputError(f"{kind} cannot be searched by {min(unknown)[:40]}.")
        if "\0" in "".join(text for name in asked for text in asked.getlist(name)):
            raise InputError("A search cannot hold a null character.")
        count = min(max(_number(asked.get("_count", str(PAGE))), 1), LARGEST_PAGE)
        after, found = asked.get("_after"), list[fhir.Resource]()
        for source in sources:
            rows = source.rows.order_by("pk")
            if after is not None:
                if not after.startswith(source.prefix):
                    continue
                rows, after = rows.filter(pk__gt=_number(after.removeprefix(source.prefix))), None
            for name in SEARCHES[kind]:
                rows = rows.filter(
                    *(_condition(source, name, text) for text in asked.getlist(name))
                )
            found += map(source.resource, rows[: count + 1 - len(found)])
        self.note_reading(
            (asked.get("patient") or asked.get("subject", "")).removeprefix("Patient/")
        )
        return Response(self._bundle(found[:count], more=len(found) > count))

    def _bundle(self, resources: list[fhir.Resource], *, more: bool) -> fhir.Resource:
        here = self.request.build_absolute_uri()
        links = [{"relation": "self", "url": here}]
        if more:
            following = replace_query_param(here, "_after", resources[-1]["id"])
            links.append({"relation": "next", "url": following})
        entries = [
            {
                "fullUrl": self.request.build_absolute_uri(
                    reverse("api:fhir_read", args=[resource["resourceType"], resource["id"]])
                ),
                "resource": resource,
                "search": {"mode": "match"},
            }
            for resource in resources
        ]
        bundle = {"resourceType": "Bundle", "type": "searchset", "link": links}
        return bundle | ({"entry": entries} if entries else {})

    def metadata(self, request: Request) -> Response:
        resources = [
            {
                "type": kind,
                "interaction": [{"code": "read"}, {"code": "search-type"}],
                "searchParam": [{"name": name, "type": type_} for name, type_ in params.items()],
            }
            for kind, params in SEARCHES.items()
        ]
        statement = {
            "resourceType": "CapabilityStatement",
            "status": "active",
            "date": str(timezone.localdate()),
            "kind": "instance",
            "implementation": {"description": "harweb"},
            "fhirVersion": "4.0.1",
            "format": ["json"],
            "rest": [{"mode": "server", "resource": resources}],
        }
        return Response(statement)
