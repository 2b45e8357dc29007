from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, JsonResponse
from django.utils import timezone

from harweb.core.limits import DATABASE_DOWN, RETRY_AFTER
from harweb.monitoring import health


@login_not_required
def healthz(request: HttpRequest) -> JsonResponse:
    try:
        status = health.stoppage(now=timezone.now()) or "ok"
    except DATABASE_DOWN:
        status = "the database is unreachable"
    if status == "ok":
        return JsonResponse({"status": status})
    return JsonResponse({"status": status}, status=503, headers=RETRY_AFTER)
