"""One shape for every error: ``code``, ``detail`` and, for a wrong field, ``errors``."""

import sys
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.views import defaults
from rest_framework.exceptions import ValidationError
from rest_framework.response import Response
from rest_framework.views import exception_handler

from harweb.access import stations
from harweb.alerts.states import WrongMoveError
from harweb.core.limits import DATABASE_DOWN, RETRY_AFTER
from pipeline.errors import InputError

UNAVAILABLE = {"code": "unavailable", "detail": "The database is unreachable. Send this again."}
MOST_ERRORS, LONGEST_ERROR = 20, 400


def handle(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, InputError):
        return Response({"code": "invalid", "detail": str(error)}, 400)
    if isinstance(error, RecursionError):
        return Response({"code": "invalid", "detail": "The body is nested too deeply."}, 400)
    if isinstance(error, WrongMoveError):
        return Response({"code": "conflict", "detail": str(error)}, 409)
    if isinstance(error, DATABASE_DOWN):
        return Response(UNAVAILABLE, 503, headers=RETRY_AFTER)
    if (response := exception_handler(error, context)) is None:
        return None
    if isinstance(error, ValidationError):
        # Both may quote what was sent.
        errors = [
            {"field": field[:LONGEST_ERROR], "detail": text[:LONGEST_ERROR]}
            for field, text in _flatten(error.detail)[:MOST_ERRORS]
        ]
        summary = " ".join(f"{e['field']}: {e['detail']}".removeprefix(": ") for e in errors)
        response.data = {"code": "invalid", "detail": summary, "errors": errors}
    else:
        detail = response.data["detail"]
        response.data = {
            "code": "not_found" if response.status_code == 404 else detail.code,
            "detail": str(detail),
        }
    return response


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse({"code": "invalid", "detail": "The request is malformed."}, status=400)
    # Without the request, which may have been refused before it had a user.
    return HttpResponse(render_to_string("400.html"), status=400)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse({"code": "not_found", "detail": "There is no such route."}, status=404)
    return defaults.page_not_found(request, exception)


def server_error(request: HttpRequest) -> HttpResponse:
    is_api = request.path.startswith("/api/")
    if isinstance(sys.exception(), DATABASE_DOWN):
        if is_api:
            return JsonResponse(UNAVAILABLE, status=503, headers=RETRY_AFTER)
        return HttpResponse(render_to_string("503.html"), status=503, headers=RETRY_AFTER)
    if is_api:
        return JsonResponse({"code": "error", "detail": "harweb failed; see its log."}, status=500)
    # A wall display that sat quietly on an error would look like a quiet ward.
    page = render_to_string("500.html", {"is_display": stations.COOKIE in request.COOKIES})
    return HttpResponse(page, status=500)


def _flatten(detail: Any, path: str = "") -> list[tuple[str, str]]:
    if isinstance(detail, dict):
        return [e for key in detail for e in _flatten(detail[key], f"{path}.{key}".lstrip("."))]
    if isinstance(detail, list):
        return [e for item in detail for e in _flatten(item, path)]
    return [(path, str(detail))]
