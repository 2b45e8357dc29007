"""Audit every look at a resident, and every change that did not write an entry of its own."""

from collections.abc import Callable
from typing import Any

from django.contrib.auth.base_user import AbstractBaseUser
from django.db import connection, transaction
from django.http import HttpRequest, HttpResponse
from django.urls import Resolver404, resolve
from django.utils import timezone
from rest_framework.permissions import SAFE_METHODS

from harweb.records import audit
from harweb.records.audit import Kind
from harweb.records.changes import KINDS, WORDS


class _Writes:
    """Notices whether a request stored anything. Its status cannot tell: refusals redirect too."""

    seen = False

    def __call__(
        self, execute: Callable[..., Any], sql: str, params: Any, many: bool, context: Any
    ) -> Any:
        result = execute(sql, params, many, context)
        changed = sql.startswith(("UPDATE", "DELETE")) and context["cursor"].rowcount > 0
        if (changed or sql.startswith("INSERT")) and "django_session" not in sql[:40]:
            self.seen = True
        return result


class AuditMiddleware:
    """Views leave what they looked up in ``request.subject``."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if not _is_listed_change(request):
            return self._audited(request)
        with transaction.atomic():
            response = self._audited(request)
            # By now an error is a response, and no longer an exception.
            if response.status_code >= 400:
                transaction.set_rollback(True)
            return response

    def _audited(self, request: HttpRequest) -> HttpResponse:
        visit, writes = audit.Visit(request.META.get("REMOTE_ADDR", "")[:45]), _Writes()
        token = audit.visit.set(visit)
        try:
            with connection.execute_wrapper(writes):
                response = self.get_response(request)
            if not visit.recorded and response.status_code < 400:
                if "attachment" in response.get("Content-Disposition", ""):
                    _record(request, Kind.EXPORT, f"Downloaded: {_route_words(request)}")
                elif request.method == "GET":
                    _record_look(request)
                elif writes.seen and not visit.undone:
                    _record_change(request)
            return response
        finally:
            audit.visit.reset(token)


def _is_listed_change(request: HttpRequest) -> bool:
    try:
        return request.method not in SAFE_METHODS and resolve(request.path_info).view_name in WORDS
    except Resolver404:
        return False


def _route(request: HttpRequest) -> str:
    return request.resolver_match.view_name if request.resolver_match else ""


def _route_words(request: HttpRequest) -> str:
    return _route(request).rpartition(":")[2].replace("_", " ").replace("-", " ")


def _record(request: HttpRequest, kind: Kind, text: str) -> None:
    if isinstance(request.user, AbstractBaseUser):
        about = getattr(request, "subject", None)
        audit.record(kind, text, about, by=request.user, now=timezone.now())


def _record_change(request: HttpRequest) -> None:
    text = WORDS.get(_route(request)) or _route_words(request).capitalize()
    if _route(request) == "model" and "shadow" in request.POST:
        text = "Ran a model in shadow"
    elif _route(request).startswith("admin:"):
        text = f"Setup: {request.path.removeprefix('/admin/').replace('/', ' ').strip()}"
    elif text.endswith((" list", " detail")):
        verb = {"POST": "Added", "DELETE": "Removed"}.get(request.method or "", "Changed")
        text = f"{verb}: {text.rpartition(' ')[0].lower()}"
    _record(request, KINDS.get(text, Kind.CHANGE), text)


def _record_look(request: HttpRequest) -> None:
    resident_id = audit.resident_id(getattr(request, "subject", None))
    if not (resident_id or hasattr(request, "lists_residents")):
        return
    text = "Viewed a resident" if resident_id else f"Read through the API: {_route_words(request)}"
    if isinstance(request.user, AbstractBaseUser):
        audit.record_view(text, getattr(request, "subject", None), by=request.user)
