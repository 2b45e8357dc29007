from django.urls import path

from harweb.dashboard.views import audit, privacy, staff

urlpatterns = [
    path("residents/<int:resident_id>/agreement/", privacy.agreement, name="agreement"),
    path("audit/", audit.page, name="audit"),
    path("wards/<int:ward_id>/staff/", staff.page, name="staff"),
    path("wards/<int:ward_id>/staff/invite/", staff.invite, name="invite"),
    path("wards/<int:ward_id>/staff/grant/", staff.grant, name="grant"),
    path("staff/<int:membership_id>/", staff.change, name="change_member"),
    path("tokens/", staff.tokens, name="tokens"),
    path("tokens/<int:token_id>/revoke/", staff.revoke_token, name="revoke_token"),
]
