"""Prometheus metrics. They are read from the database, so any web process gives the same."""

from collections.abc import Iterator

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from django.views.decorators.http import require_GET
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from devices.models import Fault, ReadingBatch, Ward
from harweb.alerts.models import Alert, Delivery, Screen, Spell
from harweb.alerts.rules import UNMONITORED
from harweb.alerts.states import UNRESOLVED
from harweb.monitoring import health
from recognition.models import Stay


class Installation(Collector):
    def collect(self) -> Iterator[GaugeMetricFamily]:
        now, wards = timezone.now(), list(Ward.objects.values_list("pk", flat=True))
        gauges = {
            "sweep_running": ("1 while the sweep is fresh", bool(health.up_since(now=now))),
            "delay_seconds": (
                "Age of the oldest unrecognised batch",
                health.delay(wards, now=now).total_seconds(),
            ),
            "pending_batches": (
                "Batches not yet recognised",
                ReadingBatch.objects.filter(pending=True).count(),
            ),
            "residents": ("Residents staying", Stay.objects.filter(ended_at=None).count()),
            "residents_unseen": (
                "Of those, not seen for 30 s",
                Spell.objects.filter(kind=UNMONITORED, ended_at=None).count(),
            ),
            "device_faults": (
                "Faults that have not ended",
                Fault.objects.filter(ended_at=None).count(),
            ),
            "unsent_messages": (
                "Messages still to deliver",
                Delivery.objects.filter(try_at__isnull=False).count(),
            ),
            "wards_unheard": (
                "Wards with no screen that has sound on",
                len(
                    set(wards)
                    - set(Screen.live(now).filter(sound_on=True).values_list("ward", flat=True))
                ),
            ),
        }
        for name, (meaning, value) in gauges.items():
            yield GaugeMetricFamily(f"harweb_{name}", meaning, value)
        alerts = GaugeMetricFamily(
            "harweb_alerts", "Unresolved alerts", labels=["state", "priority"]
        )
        unresolved = Alert.objects.filter(state__in=UNRESOLVED).order_by()
        for state, priority, count in unresolved.values_list("state", "priority").annotate(
            Count("pk")
        ):
            alerts.add_metric([state, priority], count)
        yield alerts


@login_not_required
@require_GET
def metrics(request: HttpRequest) -> HttpResponse:
    given = request.headers.get("Authorization", "")
    if not settings.METRICS_TOKEN or not constant_time_compare(
        given, f"Bearer {settings.METRICS_TOKEN}"
    ):
        return HttpResponse("Send HARWEB_METRICS_TOKEN as a bearer token.\n", "text/plain", 401)
    return HttpResponse(generate_latest(Installation()), CONTENT_TYPE_LATEST)
