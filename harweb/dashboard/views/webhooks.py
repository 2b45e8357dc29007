"""A ward's webhooks, and their delivery log."""

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from harweb.access.rights import Right
from harweb.dashboard.forms import form_page, refusals_on
from harweb.dashboard.scope import Request, find, find_ward
from harweb.forms.asking import ask_first
from harweb.integrations.models import EVENT_TYPES, Webhook, WebhookDelivery
from harweb.webhooks import sending


class WebhookForm(forms.Form):
    name = forms.CharField(max_length=100)
    url = forms.CharField(label="URL", max_length=500)
    types = forms.MultipleChoiceField(
        label="Events",
        choices=[(name, name) for name in EVENT_TYPES],
        widget=forms.CheckboxSelectMultiple,
        required=False,
        help_text="With none ticked, it gets them all.",
    )


@require_GET
def page(request: Request, ward_id: int) -> HttpResponse:
    ward = find_ward(request, ward_id, Right.MANAGE_WARD)
    log = WebhookDelivery.objects.in_wards([ward]).select_related("webhook")
    context = {
        "webhooks": ward.webhooks.all(),
        "page": Paginator(log, 30).get_page(request.GET.get("page")),
    }
    return render(request, "integrations/webhooks.html", context)


@require_http_methods(["GET", "POST"])
def add(request: Request, ward_id: int) -> HttpResponse:
    ward, form = find_ward(request, ward_id, Right.MANAGE_WARD), WebhookForm(request.POST or None)
    if form.is_valid():
        with refusals_on(form):
            webhook = Webhook(ward=ward, **form.cleaned_data)
            sending.add(webhook, by=request.user, now=timezone.now())
            shown = {
                "title": f"Signing secret: {webhook}",
                "secret": webhook.secret,
                "note": "The receiver checks each delivery with it. It is not shown again.",
                "back": reverse("webhooks", args=[ward.pk]),
            }
            return render(request, "access/secret.html", shown)
    lead = "An event names the room and the resident's number, never their name."
    return form_page(request, form, "Add a webhook", lead, "Add")


@require_POST
def test(request: Request, webhook_id: int) -> HttpResponse:
    webhook = find(request, Webhook.objects.all(), webhook_id, Right.MANAGE_WARD)
    sending.queue_test(webhook, by=request.user, now=timezone.now())
    messages.success(request, "A test is on its way. The log shows how it went.")
    return redirect("webhooks", webhook.ward_id)


@require_POST
def remove(request: Request, webhook_id: int) -> HttpResponse:
    webhook = find(request, Webhook.objects.all(), webhook_id, Right.MANAGE_WARD)
    back = reverse("webhooks", args=[webhook.ward_id])
    loss = f"{webhook.host} no longer hears of any alert, and the signing secret is lost."
    if question := ask_first(request, f"Remove the webhook {webhook}?", loss, "Remove", back=back):
        return question
    sending.remove(webhook, by=request.user, now=timezone.now())
    return redirect(back)
