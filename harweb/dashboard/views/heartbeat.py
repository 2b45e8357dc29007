"""Where the heartbeat goes."""

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_http_methods

from harweb.access.rights import Right, rights_of
from harweb.dashboard.forms import refusals_on
from harweb.dashboard.scope import Request
from harweb.forms.asking import ask_first
from harweb.forms.stale import replacing
from harweb.integrations.models import Heartbeat
from harweb.monitoring import heartbeat


class HeartbeatForm(forms.Form):
    url = forms.CharField(
        label="Address to call",
        max_length=500,
        help_text="The ping URL from healthchecks, or the push URL from Uptime Kuma.",
    )


@require_http_methods(["GET", "POST"])
def page(request: Request) -> HttpResponse:
    if Right.ADMINISTER not in rights_of(request.user):
        raise PermissionDenied
    if "stop" in request.POST:
        loss = "Its address is forgotten, and nobody is told if the server goes down."
        if question := ask_first(request, "Stop the heartbeat?", loss, "Stop", back=request.path):
            return question
        heartbeat.set_address("", by=request.user, now=timezone.now())
        return redirect("heartbeat")
    current, form = Heartbeat.objects.first(), HeartbeatForm(request.POST or None)
    replacing(form, current and current.url, f"It calls {current.host if current else 'nobody'}.")
    if form.is_valid():
        with refusals_on(form):
            heartbeat.set_address(form.cleaned_data["url"], by=request.user, now=timezone.now())
            messages.success(request, "Saved. Check that the other service hears it.")
            return redirect("heartbeat")
    context = {"form": form, "heartbeat": current}
    return render(request, "integrations/heartbeat.html", context)
