from django.contrib import admin
from django.urls import include, path

from harweb.demo.views import cue
from harweb.monitoring.views import healthz
from harweb.operations.metrics import metrics

urlpatterns = [
    path("healthz", healthz, name="healthz"),
    path("metrics", metrics, name="metrics"),
    path("api/v1/", include("harweb.api.urls")),
    path("", include("harweb.accounts.urls")),
    path("", include("harweb.dashboard.urls")),
    path("", include("harweb.dashboard.record_urls")),
    path("wards/<int:ward_id>/demo/<slug:name>/", cue, name="demo_cue"),
    path("admin/", admin.site.urls),
]

handler400 = "harweb.api.errors.bad_request"
handler404 = "harweb.api.errors.not_found"
handler500 = "harweb.api.errors.server_error"
