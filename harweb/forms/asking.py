"""Ask before what cannot be undone. The server asks, so no browser can skip the question."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

CONFIRMED = "confirmed"


def ask_first(
    request: HttpRequest, question: str, consequence: str, button: str, *, back: str
) -> HttpResponse | None:
    """Return a page that asks, and sends the same form again. Once they have said yes, None."""
    if CONFIRMED in request.POST:
        return None
    return send_again(request, question, consequence, button, back=back, confirms=True)


def send_again(
    request: HttpRequest, title: str, lead: str, button: str, *, back: str, confirms: bool = False
) -> HttpResponse:
    sent = [
        (name, value)
        for name, values in request.POST.lists()
        for value in values
        if name != "csrfmiddlewaretoken"
    ]
    context = {"title": title, "lead": lead, "button": button, "back": back}
    sent += [(CONFIRMED, "")] * confirms
    return render(request, "forms/ask.html", context | {"sent": sent})
