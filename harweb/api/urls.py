from django.urls import path
from drf_spectacular.views import SpectacularAPIView
from rest_framework.routers import SimpleRouter

from harweb.api import alerts, ingest, places, registry, residents

router = SimpleRouter()
router.register("residents", residents.ResidentViewSet)
router.register("episodes", residents.EpisodeViewSet)
router.register("rooms", places.RoomViewSet)
router.register("sensors", places.SensorViewSet)
router.register("models", registry.ModelViewSet)
router.register("alerts", alerts.AlertViewSet)

app_name = "api"
urlpatterns = [
    path("ingest/", ingest.IngestView.as_view(), name="ingest"),
    path("schema/", SpectacularAPIView.as_view(), name="schema"),
    *router.urls,
]
