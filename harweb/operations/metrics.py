"""Prometheus metrics. They are read from the database, so any web process gives the same."""

from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from django.views.decorators.http import require_GET
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.registry import Collector

from devices.models import Fault, ReadingBatch, Ward
from harweb.alerts.models import Alert, Delivery, Screen, Spell
from harweb.alerts.rules.watching import UNMONITORED
from harweb.alerts.states import UNRESOLVED
from harweb.monitoring import health
from recognition.models import Stay


class Installation(Collector):
    def collect(self) -> Iterator[Gauge]:
        now, wards = timezone.now(), Ward.objects.all()
        running = bool(health.up_since(now=now))
        delay_s = health.delay(wards, now=now).total_seconds()
        yield Gauge("harweb_sweep_running", "1 while the sweep is fresh", running)
        yield Gauge("harweb_delay_seconds", "Age of the oldest unrecognised batch", delay_s)
        unseen = Spell.objects.filter(kind=UNMONITORED, ended_at=None)
        unheard = wards.exclude(pk__in=Screen.live(now).filter(sound_on=True).values("ward"))
        counted: list[tuple[str, str, QuerySet[Any]]] = [
            ("pending_batches", "Batches waiting", ReadingBatch.objects.filter(pending=True)),
            ("residents", "Residents staying", Stay.objects.filter(ended_at=None)),
            ("residents_unseen", "Of those, not seen for 30 s", unseen),
            ("device_faults", "Faults that have not ended", Fault.objects.filter(ended_at=None)),
            ("unsent_messages", "Messages still to deliver", Delivery.objects.exclude(try_at=None)),
            ("wards_unheard", "Wards with no screen that has sound on", unheard),
        ]
        for name, meaning, rows in counted:
            yield Gauge(f"harweb_{name}", meaning, rows.count())
        alerts = Gauge("harweb_alerts", "Unresolved alerts", labels=["state", "priority"])
        groups = Alert.objects.filter(state__in=UNRESOLVED).values_list("state", "priority")
        for *labels, count in groups.order_by().annotate(Count("pk")):
            alerts.add_metric(labels, count)
        yield alerts


@login_not_required
@require_GET
def metrics(request: HttpRequest) -> HttpResponse:
    given, token = request.headers.get("Authorization", ""), settings.METRICS_TOKEN
    if not token or not constant_time_compare(given, f"Bearer {token}"):
        return HttpResponse("Send HARWEB_METRICS_TOKEN as a bearer token.\n", "text/plain", 401)
    return HttpResponse(generate_latest(Installation()), CONTENT_TYPE_LATEST)
