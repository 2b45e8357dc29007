from django.urls import path, re_path
from drf_spectacular.views import SpectacularAPIView
from rest_framework.routers import SimpleRouter

from harweb.api import alerts, devices, edge, faults, ingest, places, power, registry, residents

router = SimpleRouter()
router.register("residents", residents.ResidentViewSet)
router.register("episodes", residents.EpisodeViewSet)
router.register("rooms", places.RoomViewSet)
router.register("listeners", devices.ListenerViewSet)
router.register("circuits", devices.CircuitViewSet)
router.register("gateways", devices.GatewayViewSet)
router.register("sensors", devices.SensorViewSet)
router.register("faults", faults.FaultViewSet)
router.register("maintenance", faults.MaintenanceViewSet)
router.register("drills", faults.DrillViewSet)
router.register("device-log", faults.LogViewSet)
router.register("models", registry.ModelViewSet)
router.register("alerts", alerts.AlertViewSet)

app_name = "api"
urlpatterns = [
    path("ingest/", ingest.IngestView.as_view(), name="ingest"),
    path("power/", power.PowerView.as_view(), name="power"),
    re_path(r"^edge/(?P<serial>[\w.:-]+)/$", edge.OrdersView.as_view(), name="edge"),
    re_path(
        r"^edge/(?P<serial>[\w.:-]+)/models/(?P<version_id>[0-9]{1,18})/$",
        edge.BundleView.as_view(),
        name="edge_bundle",
    ),
    path("schema/", SpectacularAPIView.as_view(), name="schema"),
    *router.urls,
]
