from django.urls import path

from harweb.dashboard.views import audit, heartbeat, importing, privacy, reports, staff, webhooks

urlpatterns = [
    path("residents/<int:resident_id>/agreement/", privacy.agreement, name="agreement"),
    path("residents/<int:resident_id>/rename/", privacy.rename, name="rename"),
    path("residents/<int:resident_id>/export/", privacy.export, name="export_resident"),
    path("residents/<int:resident_id>/erase/", privacy.erase, name="erase_resident"),
    path("residents/<int:resident_id>/pack/", reports.pack, name="pack"),
    path("alerts/<int:alert_id>/", reports.alert_detail, name="alert"),
    path("wards/<int:ward_id>/reports/", reports.ward_report, name="reports"),
    path("wards/<int:ward_id>/import/", importing.page, name="import_list"),
    path("wards/<int:ward_id>/webhooks/", webhooks.page, name="webhooks"),
    path("wards/<int:ward_id>/webhooks/new/", webhooks.add, name="add_webhook"),
    path("webhooks/<int:webhook_id>/test/", webhooks.test, name="test_webhook"),
    path("webhooks/<int:webhook_id>/remove/", webhooks.remove, name="remove_webhook"),
    path("heartbeat/", heartbeat.page, name="heartbeat"),
    path("retention/", privacy.retention_page, name="retention"),
    path("audit/", audit.page, name="audit"),
    path("wards/<int:ward_id>/staff/", staff.page, name="staff"),
    path("wards/<int:ward_id>/staff/invite/", staff.invite, name="invite"),
    path("wards/<int:ward_id>/staff/grant/", staff.grant, name="grant"),
    path("staff/<int:membership_id>/", staff.change, name="change_member"),
    path("tokens/", staff.tokens, name="tokens"),
    path("tokens/<int:token_id>/revoke/", staff.revoke_token, name="revoke_token"),
]
