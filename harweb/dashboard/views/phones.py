"""Enrol a phone as a wearable, and show where it is to send."""

from urllib.parse import urlsplit

import segno
from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_http_methods

from devices.models import Phone
from harweb.access.rights import Right
from harweb.dashboard.forms import form_page
from harweb.dashboard.scope import Request, find_ward
from harweb.inventory import enrolment
from harweb.monitoring import phones

THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


@require_http_methods(["GET", "POST"])
def add(request: Request, ward_id: int) -> HttpResponse:
    ward = find_ward(request, ward_id, Right.MANAGE_DEVICES)
    if request.method == "POST":
        phone, key = enrolment.add_phone(ward, by=request.user, now=timezone.now())
        return show_address(request, phone, key)
    lead = (
        "An iPhone or an Android phone with the Sensor Logger app can stand in for a wearable. "
        "It is for trying harweb with real movement, and not for watching a resident."
    )
    return form_page(request, forms.Form(), "Add a phone", lead, "Add a phone")


def show_address(request: Request, phone: Phone, key: str) -> HttpResponse:
    address = phones.address(request, key)
    context = {
        "sensor": phone.sensor,
        "address": address,
        "code": segno.make_qr(address).svg_data_uri(scale=5, light="white"),
        "out_of_reach": urlsplit(address).hostname in THIS_MACHINE,
    }
    return render(request, "devices/phone.html", context)
