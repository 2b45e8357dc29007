"""A request that fails gets a page in plain words, with a way back."""

from collections.abc import Callable
from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from harweb.core.middleware import is_for_a_page
from harweb.forms.asking import send_again


def problem(request: HttpRequest, status: int, title: str, lead: str) -> HttpResponse:
    context = {"title": title, "lead": lead, "back": _page_before(request)}
    return render(request, "problem.html", context, status=status)


def _is_ours(request: HttpRequest, url: str) -> bool:
    own = (request.build_absolute_uri("/"), f"{settings.PUBLIC_URL}/")
    return bool(url) and f"{url}/".startswith(tuple(site for site in own if urlsplit(site).netloc))


def _page_before(request: HttpRequest) -> str:
    before = request.headers.get("Referer", "")
    return before if _is_ours(request, before) else "/"


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    """Signing in makes every page that was open before it stale."""
    title = _("This page was out of date")
    lead = _(
        "Someone has signed in on this browser since it was opened, or its cookies were cleared."
    )
    # Only what one of our own pages sent is offered again: another site could fill in anything.
    is_ours = _is_ours(request, request.headers.get("Origin", ""))
    is_private = request.FILES or any("password" in name for name in request.POST)
    if not (is_ours and request.user.is_authenticated) or is_private:
        return problem(
            request, 403, title, lead + " " + _("Nothing was done: go back, and try again.")
        )
    lead += " " + _("Nothing has been done yet.")
    button = _("Send as %(user)s") % {"user": request.user}
    page = send_again(request, title, lead, button, back=_page_before(request))
    page.status_code = 403
    return page


class WrongMethodMiddleware:
    """Django's 405 is a blank page. It is where signing in leads after a tap on a stale button."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self.get_response(request)
        if response.status_code != 405 or not is_for_a_page(request.path):
            return response
        lead = _("If you had to sign in after tapping a button, go back and tap it again.")
        page = problem(request, 405, _("Nothing was done"), lead)
        page["Allow"] = response["Allow"]
        return page
