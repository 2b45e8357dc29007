"""Every route, and who may use it. A route that is not here fails the tests."""

from harweb.accounts.models import Role

# Each letter is a role. Lower case may only read.
LETTERS = {
    "C": Role.CAREGIVER,
    "M": Role.MANAGER,
    "T": Role.TECHNICIAN,
    "I": Role.INTEGRATION,
    "A": Role.ADMINISTRATOR,
    "S": Role.STATION,
}
WATCH, CARE, MANAGE, STAFF = "CMIA", "CMA", "MA", "CMTIA"

# They hold nothing of any ward, or have a key of their own.
PUBLIC = {"healthz", "login", "logout", "pair", "api:schema", "api:ingest"}

ROUTES = {
    "home": "CMTIAS",
    "board": "CMIAS",
    "demo_cue": CARE,
    # Residents and alerts
    "residents": WATCH,
    "admit": MANAGE,
    "alerts": WATCH,
    "alert": WATCH,
    "handover": WATCH,
    "resident": "CMiA",
    "timeline": WATCH,
    "days": WATCH,
    "missed_fall": CARE,
    "care_plan": CARE,
    "with_them": CARE,
    "away": CARE,
    "resume": CARE,
    "stay": "CMiA",
    "move": MANAGE,
    "discharge": MANAGE,
    "take_back": CARE,
    "api:resident-list": WATCH,
    "api:resident-detail": WATCH,
    "api:episode-list": WATCH,
    "api:episode-detail": WATCH,
    "api:alert-list": WATCH,
    "api:alert-detail": WATCH,
    "api:alert-claim": WATCH,
    "api:alert-resolve": WATCH,
    # Escalation
    "reach": MANAGE,
    "add_contact": MANAGE,
    "test_contact": MANAGE,
    "remove_contact": MANAGE,
    "add_station": MANAGE,
    "remove_station": MANAGE,
    # Models
    "models": MANAGE,
    "train_now": MANAGE,
    "train_method": MANAGE,
    "schedule": MANAGE,
    "upload_model": MANAGE,
    "recordings": MANAGE,
    "remove_recording": MANAGE,
    "model": MANAGE,
    "compare_models": MANAGE,
    "download_model": MANAGE,
    "roll_back": MANAGE,
    "teach_room": CARE,
    "teach": CARE,
    "api:modelversion-list": MANAGE,
    "api:modelversion-detail": MANAGE,
    # Devices
    "devices": STAFF,
    "api:room-list": STAFF,
    "api:room-detail": STAFF,
    "api:sensor-list": STAFF,
    "api:sensor-detail": STAFF,
}
