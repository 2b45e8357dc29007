"""FHIR R4, read-only. It has its own description at fhir/metadata, and its own error shape."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from django.db.models import Prefetch, Q, QuerySet
from django.http import QueryDict
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework.exceptions import NotFound
from rest_framework.parsers import FormParser
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from devices.models import Sensor
from harweb.alerts.models import Alert
from harweb.alerts.rules.falls import POSSIBLE_FALL
from harweb.api.base import Guarded
from harweb.integrations import fhir, fhir_search
from harweb.integrations.fhir_search import EVERYTHING, MOST_VALUES
from harweb.reports import fhir as fhir_measures
from pipeline.errors import InputError
from recognition.models import Assignment, Episode, Resident

SEARCHES = {
    "Patient": {"_id": "token", "identifier": "token"},
    "Device": {"_id": "token", "patient": "reference"},
    "Observation": {
        "_id": "token",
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
    codings: Sequence[tuple[dict[str, str], Q]] = ()
    """For a search by ``code``: each coding, with the rows that have it."""
    period: tuple[str, str] = ("", "")
    """For a search by ``date``: the fields that hold a row's start and end."""


def _number(text: str) -> int:
    if (number := fhir_search.row_number(text)) is None:
        raise InputError(f"{text[:40]!r} is not a number.")
    return number


@extend_schema(exclude=True)
class FhirViewSet(Guarded):
    renderer_classes = [FhirRenderer, JSONRenderer]
    parser_classes = [FormParser]
    only_reads = True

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
        falls = Alert.objects.falls().filter(resident__in=residents)
        # A possible fall is no observation until someone has been to look.
        falls = falls.exclude(kind=POSSIBLE_FALL.name, outcome="")
        # A system that has read a fall must be able to learn that it is void.
        falls = falls.for_reports() | falls.filter(voided=True)
        return [
            Source(
                "fall-",
                falls.select_related("spell", "resident", "fall_record"),
                fhir.fall,
                [(fhir.FALL, EVERYTHING)],
                ("occurred_at", "occurred_at"),
            ),
            *(
                Source(
                    f"{kind.name}-",
                    self.scoped(kind.rows).select_related("resident"),
                    kind.resource,
                    [(coding, EVERYTHING) for coding in kind.codings],
                    ("started_at", "ended_at"),
                )
                for kind in fhir_measures.KINDS
            ),
            Source(
                "episode-",
                self.scoped(Episode.objects).select_related("sensor"),
                fhir.activity,
                [(fhir.ACTIVITY, EVERYTHING), (fhir.BODY_POSITION, Q(activity__in=fhir.POSITIONS))],
                ("started_at", "ended_at"),
            ),
        ]

    def read(self, request: Request, kind: str, name: str) -> Response:
        for source in self._sources(kind):
            if number := fhir_search.row_number(name, source.prefix):
                row = self.about(get_object_or_404(source.rows, pk=number))
                return Response(source.resource(row))
        raise NotFound

    def _resident(self, reference: str) -> int | None:
        path = reverse("api:fhir_metadata").removesuffix("metadata")
        return fhir_search.reference(reference, "Patient", self.request.build_absolute_uri(path))

    def _condition(self, source: Source, name: str, text: str) -> Q:
        if name == "date":
            return fhir_search.when(text, *source.period)
        if name == "_id":
            return Q(pk=fhir_search.row_number(text, source.prefix) or 0)
        if name == "identifier":
            return fhir_search.identifier(text, fhir.EXTERNAL_ID, "external_id")
        if name == "code":
            return fhir_search.code(text, source.codings)
        resident_id = self._resident(text) or 0
        if source.rows.model is Sensor:
            worn = Assignment.objects.filter(resident=resident_id, ended_at=None)
            return Q(pk__in=worn.values("sensor"))
        return Q(resident=resident_id)

    def _parameters(self, kind: str) -> QueryDict:
        """Return what was asked, in the address and in the form of a POST together."""
        asked = QueryDict(mutable=True)
        for given in (self.request.query_params, self.request.POST):
            for name, texts in given.lists():
                asked.setlistdefault(name.removesuffix(":Patient")).extend(texts)
        # Ignoring a filter would hand over more residents than were asked for.
        if unknown := asked.keys() - {*SEARCHES[kind], "_count", "_after", "_format", "_pretty"}:
            raise InputError(f"{kind} cannot be searched by {min(unknown)[:40]}.")
        values = ",".join(text for name in asked for text in asked.getlist(name))
        if "\0" in values:
            raise InputError("A search cannot hold a null character.")
        if values.count(",") > MOST_VALUES or len(values) > 100 * MOST_VALUES:
            raise InputError(f"A search can hold {MOST_VALUES} short values at most.")
        return asked

    def search(self, request: Request, kind: str) -> Response:
        """Each source in turn, in the order of its rows. ``_after`` is the last id served."""
        sources, asked = self._sources(kind), self._parameters(kind)
        count = min(_number(asked.get("_count", str(PAGE))), LARGEST_PAGE)
        after, found, total = asked.get("_after"), list[fhir.Resource](), 0
        for source in sources:
            rows = source.rows.order_by("pk")
            if after is not None:
                if not after.startswith(source.prefix):
                    continue
                rows, after = rows.filter(pk__gt=_number(after.removeprefix(source.prefix))), None
            for name in SEARCHES[kind]:
                condition = partial(self._condition, source, name)
                # R4 ignores an empty value. Where it should say who, that would find anybody.
                texts = [t for t in asked.getlist(name) if t or name not in ("code", "date")]
                rows = rows.filter(*(fhir_search.any_of(text, condition) for text in texts))
            if count:
                found += map(source.resource, rows[: count + 1 - len(found)])
            else:
                total += rows.count()
        about = self._resident(asked.get("patient") or asked.get("subject", ""))
        self.note_reading(str(about or ""))
        path = request.build_absolute_uri(reverse("api:fhir_search", args=[kind]))
        here = f"{path}?{asked.urlencode()}".removesuffix("?")
        bundle = self._bundle(found[:count], here, more=len(found) > count)
        return Response(bundle if count else bundle | {"total": total})

    def _bundle(self, resources: list[fhir.Resource], here: str, *, more: bool) -> fhir.Resource:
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
