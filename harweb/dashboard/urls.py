from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path

from harweb.dashboard.views import alerts, board, care, days, devices, reach, stays, timeline

urlpatterns = [
    path("", board.home, name="home"),
    path("login/", LoginView.as_view(), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("pair/", reach.pair, name="pair"),
    path("wards/<int:ward_id>/", board.board, name="board"),
    path("wards/<int:ward_id>/residents/", stays.residents, name="residents"),
    path("wards/<int:ward_id>/admit/", stays.admit, name="admit"),
    path("wards/<int:ward_id>/alerts/", alerts.history, name="alerts"),
    path("wards/<int:ward_id>/handover/", alerts.handover, name="handover"),
    path("wards/<int:ward_id>/devices/", devices.page, name="devices"),
    path("wards/<int:ward_id>/escalation/", reach.page, name="reach"),
    path("wards/<int:ward_id>/contacts/new/", reach.add_contact, name="add_contact"),
    path("wards/<int:ward_id>/stations/new/", reach.add_station, name="add_station"),
    path("contacts/<int:contact_id>/test/", reach.test_contact, name="test_contact"),
    path("contacts/<int:contact_id>/remove/", reach.remove_contact, name="remove_contact"),
    path("stations/<int:station_id>/remove/", reach.remove_station, name="remove_station"),
    path("alerts/<int:alert_id>/", alerts.detail, name="alert"),
    path("residents/<int:resident_id>/", timeline.page, name="resident"),
    path("residents/<int:resident_id>/timeline/", timeline.data, name="timeline"),
    path("residents/<int:resident_id>/missed-fall/", timeline.missed_fall, name="missed_fall"),
    path("residents/<int:resident_id>/days/", days.page, name="days"),
    path("residents/<int:resident_id>/plan/", care.plan, name="care_plan"),
    path("residents/<int:resident_id>/with-them/", care.with_them, name="with_them"),
    path("residents/<int:resident_id>/away/", care.away, name="away"),
    path("residents/<int:resident_id>/resume/", care.resume, name="resume"),
    path("residents/<int:resident_id>/stay/", stays.stay, name="stay"),
    path("residents/<int:resident_id>/move/", stays.move, name="move"),
    path("residents/<int:resident_id>/discharge/", stays.discharge, name="discharge"),
    path("assignments/<int:assignment_id>/end/", stays.take_back, name="take_back"),
]
