"""Audit every look at a resident, and every download. Each verb audits its own change."""

from collections.abc import Callable

from django.contrib.auth.base_user import AbstractBaseUser
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from harweb.records import audit


class AuditMiddleware:
    """Views leave what they looked up in ``request.subject``."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        visit = audit.Visit(request.META.get("REMOTE_ADDR", "")[:45])
        token = audit.visit.set(visit)
        try:
            response = self.get_response(request)
            if not visit.recorded and response.status_code < 400:
                if "attachment" in response.get("Content-Disposition", ""):
                    _record_download(request)
                elif request.method == "GET" or hasattr(request, "lists_residents"):
                    _record_look(request)
            return response
        finally:
            audit.visit.reset(token)


def _route_words(request: HttpRequest) -> str:
    route = request.resolver_match.view_name if request.resolver_match else ""
    return route.rpartition(":")[2].replace("_", " ").replace("-", " ")


def _record_download(request: HttpRequest) -> None:
    if isinstance(request.user, AbstractBaseUser):
        text, about = f"Downloaded: {_route_words(request)}", getattr(request, "subject", None)
        audit.record(audit.Kind.EXPORT, text, about, by=request.user, now=timezone.now())


def _record_look(request: HttpRequest) -> None:
    resident_id = audit.resident_id(getattr(request, "subject", None))
    if not (resident_id or hasattr(request, "lists_residents")):
        return
    text = "Viewed a resident" if resident_id else f"Read through the API: {_route_words(request)}"
    if isinstance(request.user, AbstractBaseUser):
        audit.record_view(text, getattr(request, "subject", None), by=request.user)
