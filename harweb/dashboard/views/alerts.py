"""The record of alerts."""

from typing import Any

from django.core.paginator import Page, Paginator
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
    newest_first = ("-occurred_at", "-pk")
    alerts = form.apply(Alert.objects.answered_for_by([ward])).order_by(*newest_first)
    # Ids are sorted first, so that only one page's rows are joined to all that they show.
    ids: Any = alerts.values_list("pk", flat=True)
    page: Page[Any] = Paginator(ids, 50).get_page(request.GET.get("page"))
    page.object_list = ALERTS.filter(pk__in=list(page)).order_by(*newest_first)
    return render(request, "alerts/list.html", {"page": page, "form": form})
