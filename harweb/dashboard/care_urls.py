from django.urls import path

from harweb.dashboard.views import falls, handover, notes, rounds

RECORD = "fall-records/<int:fallrecord_id>"

urlpatterns = [
    path("wards/<int:ward_id>/rounds/", rounds.page, name="rounds"),
    path("checks/<int:check_id>/void/", rounds.void, name="void_check"),
    path("residents/<int:resident_id>/notes/", notes.page, name="notes"),
    path("notes/<int:note_id>/correct/", notes.correct, name="correct_note"),
    path("wards/<int:ward_id>/handover/", handover.page, name="handover"),
    path("alerts/<int:fall_id>/record/", falls.record, name="fall_record"),
    path(f"{RECORD}/actions/new/", falls.add_action, name="add_fall_action"),
    path("fall-actions/<int:fallaction_id>/done/", falls.complete_action, name="complete_action"),
    path(f"{RECORD}/observe/", falls.start_observations, name="start_observations"),
    path(f"{RECORD}/stop-observing/", falls.stop_observations, name="stop_observations"),
    path("wards/<int:ward_id>/observations/", falls.observation_plan, name="observation_plan"),
]
