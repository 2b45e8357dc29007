"""The record of alerts."""

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from harweb.access.rights import Right
from harweb.alerts.models import Alert
from harweb.board.cards import FAULTY
from harweb.dashboard.alert_filters import AlertFilters
from harweb.dashboard.scope import Request, find_ward

ALERTS = Alert.objects.select_related("resident", "room", "claimed_by", "resolved_by", *FAULTY)


@require_GET
def history(request: Request, ward_id: int) -> HttpResponse:
    ward = find_ward(request, ward_id, Right.VIEW_RESIDENTS)
    form = AlertFilters(request.GET)
    alerts = form.apply(ALERTS.answered_for_by([ward])).order_by("-occurred_at", "-pk")
    page = Paginator(alerts, 50).get_page(request.GET.get("page"))
    return render(request, "alerts/list.html", {"page": page, "form": form})
