from django.urls import path, re_path
from drf_spectacular.views import SpectacularAPIView
from rest_framework.routers import SimpleRouter

from harweb.api import (
    alerts,
    care,
    connecting,
    devices,
    edge,
    escalation,
    fall_records,
    faults,
    fhir,
    ingest,
    integrations,
    model_versions,
    phones,
    places,
    power,
    pushes,
    records,
    residents,
    rounds,
    schema,
    shifts,
    staff,
    stays,
    trends,
)

router = SimpleRouter()
router.register("residents", residents.ResidentViewSet)
router.register("stays", stays.StayViewSet)
router.register("episodes", care.EpisodeViewSet)
router.register("days", care.DayViewSet)
router.register("nights", trends.NightViewSet)
router.register("mobility", trends.MobilityViewSet)
router.register("logger-files", trends.LoggerFileViewSet)
router.register("assignments", care.AssignmentViewSet)
router.register("pauses", care.PauseViewSet)
router.register("labels", care.CorrectionViewSet)
router.register("agreements", care.AgreementViewSet)
router.register("checks", rounds.CheckViewSet)
router.register("rounds", rounds.RoundViewSet)
router.register("notes", rounds.NoteViewSet)
router.register("fall-records", fall_records.FallRecordViewSet)
router.register("fall-actions", fall_records.FallActionViewSet)
router.register("wards", places.WardsViewSet)
router.register("rooms", places.RoomViewSet)
router.register("listeners", connecting.ListenerViewSet)
router.register("circuits", devices.CircuitViewSet)
router.register("gateways", devices.GatewayViewSet)
router.register("sensors", devices.SensorViewSet)
router.register("sources", connecting.SourceViewSet)
router.register("faults", faults.FaultViewSet)
router.register("maintenance", faults.MaintenanceViewSet)
router.register("drills", faults.DrillViewSet)
router.register("device-log", faults.LogViewSet)
router.register("models", model_versions.ModelViewSet)
router.register("deployments", model_versions.DeploymentViewSet)
router.register("training-runs", model_versions.RunViewSet)
router.register("recordings", model_versions.RecordingViewSet, "recording")
router.register("alerts", alerts.AlertViewSet)
router.register("contacts", escalation.ContactViewSet)
router.register("messages", escalation.MessageViewSet)
router.register("shifts", shifts.ShiftViewSet)
router.register("subscriptions", pushes.SubscriptionViewSet)
router.register("pushes", pushes.PushViewSet)
router.register("stations", escalation.StationViewSet)
router.register("webhooks", integrations.WebhookViewSet)
router.register("webhook-deliveries", integrations.WebhookDeliveryViewSet)
router.register("staff", staff.StaffViewSet)
router.register("tokens", staff.TokenViewSet, "token")
router.register("audit", records.AuditViewSet)

app_name = "api"
urlpatterns = [
    path("ingest/", ingest.IngestView.as_view(), name="ingest"),
    re_path(r"^phone/(?P<key>[\w-]+)/?$", phones.PhoneView.as_view(), name="phone"),
    path("power/", power.PowerView.as_view(), name="power"),
    re_path(r"^edge/(?P<serial>[\w.:-]+)/$", edge.OrdersView.as_view(), name="edge"),
    re_path(
        r"^edge/(?P<serial>[\w.:-]+)/models/(?P<version_id>[0-9]{1,18})/$",
        edge.BundleView.as_view(),
        name="edge_bundle",
    ),
    path("schema/", SpectacularAPIView.as_view(), name="schema"),
    path("docs/", schema.docs, name="docs"),
    path("events/", integrations.EventViewSet.as_view({"get": "read"}), name="events"),
    path(
        "retention/",
        records.RetentionViewSet.as_view({"get": "read", "post": "change"}),
        name="retention",
    ),
    path("fhir/metadata", fhir.FhirViewSet.as_view({"get": "metadata"}), name="fhir_metadata"),
    path("fhir/<kind>", fhir.FhirViewSet.as_view({"get": "search"}), name="fhir_search"),
    path("fhir/<kind>/_search", fhir.FhirViewSet.as_view({"post": "search"}), name="fhir_post"),
    path("fhir/<kind>/<name>", fhir.FhirViewSet.as_view({"get": "read"}), name="fhir_read"),
    *router.urls,
]
