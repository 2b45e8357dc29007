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
        heartbeat.set_address("", by=request.user, now=timezone.now())
        return redirect("heartbeat")
    form = HeartbeatForm(request.POST or None)
    if form.is_valid():
        with refusals_on(form):
            heartbeat.set_address(form.cleaned_data["url"], by=request.user, now=timezone.now())
            messages.success(request, "Saved. Check that the other service hears it.")
            return redirect("heartbeat")
    context = {"form": form, "heartbeat": Heartbeat.objects.first()}
    return render(request, "records/heartbeat.html", context)
