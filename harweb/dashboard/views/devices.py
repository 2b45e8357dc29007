from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from devices.models import Sensor
from harweb.access.rights import Right
from harweb.dashboard.scope import Request, find_ward


@require_GET
def page(request: Request, ward_id: int) -> HttpResponse:
    ward = find_ward(request, ward_id, Right.VIEW_DEVICES)
    sensors = Sensor.objects.in_wards([ward]).select_related("gateway", "track__room")
    context = {"gateways": ward.gateways.all(), "sensors": sensors.defer("track__state")}
    return render(request, "wards/devices.html", context)
